// Builds DOM from values. A string is always text, never markup.

const HANDLERS = ['onclick', 'onchange', 'oninput', 'onkeydown', 'onsubmit', 'onfocus', 'onpointerdown', 'onpointerup', 'onpointerover', 'onpointerleave'];
const SVG_TAGS = ['svg', 'path'];

/** h('a.big', {href}, 'text') makes an element. Attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value === true ? '' : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  if (tag === 'select') element.value = attributes.value;
  return element;
}

/** Flattens children and drops those that a condition left out. */
export function present(...children) {
  return children.flat(Infinity).filter(child => child != null && child !== false && child !== '');
}

const keyOf = node => node.getAttribute?.('data-key') ?? null;

/**
 * Makes the children of `shown` look like those of `wanted`, keeping every node
 * it can, so that focus, scrolling, selected text and typing outlive an update.
 * A node with data-key only ever becomes the node with the same key.
 * With holdRows, a table that the keyboard is in neither gains nor loses rows.
 */
export function morph(shown, wanted, options = {}) {
  let children = [...wanted.childNodes];
  if (options.holdRows && shown.matches('tbody:has(:focus-visible)')) {
    children = [...shown.children].map(row => children.find(child => keyOf(child) === keyOf(row)) ?? row);
  }
  const keys = new Set(children.map(keyOf));
  const keyed = new Map();
  for (const node of [...shown.children]) {
    const key = keyOf(node);
    if (key === null) continue;
    if (keys.has(key)) keyed.set(key, node);
    else node.remove();
  }
  let next = shown.firstChild;
  for (const child of children) {
    let match = keyed.get(keyOf(child));
    keyed.delete(keyOf(child));
    while (match && next !== match && keyOf(next) === null) next = drop(next);
    if (keyOf(child) === null && next?.nodeName === child.nodeName && keyOf(next) === null) match = next;
    if (match && match === next) next = next.nextSibling;
    else shown.insertBefore(match ?? child, next);
    if (match && match !== child) update(match, child, options);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(shown, wanted, options) {
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  const value = wanted.getAttribute('value');
  const valueChanged = value !== shown.getAttribute('value');
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== 'open') shown.removeAttribute(name);
  }
  for (const name of wanted.getAttributeNames()) {
    const text = wanted.getAttribute(name);
    if (shown.getAttribute(name) === text) continue;
    if (name === 'style') shown.style.cssText = text;
    else shown.setAttribute(name, text);
  }
  for (const name of HANDLERS) {
    if (shown[name] !== wanted[name]) shown[name] = wanted[name];
  }
  morph(shown, wanted, options);
  if (valueChanged && shown !== document.activeElement) shown.value = value ?? '';
}
