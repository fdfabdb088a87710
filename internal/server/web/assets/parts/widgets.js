// The small pieces that pages are made of.

import { h, present } from '../core/dom.js';
import { ago, number, utc } from '../core/format.js';
import { go, here, href } from '../core/route.js';

/** A page's heading. `trail` is [text, link] pairs that lead to it. */
export function heading({ trail = [], title, badges, note, aside }) {
  return h('header.heading',
    h('div',
      trail.length > 0 && h('nav.trail', { 'aria-label': 'Breadcrumb' }, trail.map(([text, link]) => h('a', { href: link }, text))),
      h('div.title', h('h1', title), badges),
      note && h('div.note', note)),
    aside);
}

export function card(title, ...content) {
  return h('section.card', { 'data-key': title }, h('h2', title), content);
}

/** A table. Each row is {key, cells}; without rows it says `none`. */
export function table(headings, rows, none) {
  if (rows.length === 0) return nothing(none);
  return h('div.scroll', { tabindex: rows.some(row => present(row.cells).some(holdsLink)) ? null : 0 }, h('table',
    h('thead', h('tr', headings.map(text => h('th', { scope: 'col' }, text)))),
    h('tbody', rows.map(({ key, cells }) => h('tr', { 'data-key': key }, cells.map(cell => h('td', [cell])))))));
}

// The keyboard scrolls a wide table by its links or, without any, by the table itself.
const holdsLink = cell => cell.matches?.('a, :has(a)');

export const nothing = (...text) => h('p.nothing', text);

export const muted = (...text) => h('span.muted', text);

export const code = text => h('code', text);

/** Labelled values; those without a value are left out. */
export function fields(...pairs) {
  return h('dl.fields', pairs.filter(([, value]) => present(value).length > 0).map(([label, value]) => [h('dt', label), h('dd', [value])]));
}

/** A state's glyph. Each has its own shape as well as its own colour. */
export const mark = state => h('span.mark', { 'data-state': state, 'aria-hidden': 'true' });

export const badge = (state, text = state) => h('span.badge', { 'data-state': state }, mark(state), text);

/** A partition, or any other names with values. */
export function pairs(values, none = 'unpartitioned') {
  const entries = Object.entries(values ?? {});
  if (entries.length === 0) return muted(none);
  return h('span.pairs', entries.map(([name, value]) => [h('span.pair', h('span.name', `${name}=`), h('bdi', value)), ' ']));
}

/** A time: how long ago while live, and in full when rewound. */
export function when(view, time) {
  return time && h('time', { datetime: time, title: utc(time) }, view.asOf ? utc(time) : ago(time, Date.now()));
}

/** A position, as a link that rewinds the page to it. */
export function position(at) {
  return h('a.position', { href: here({ as_of: at }), title: 'Rewind the page to this event' }, `#${number(at)}`);
}

/** Links to the first and the next page of a list. */
export function pager(view, next) {
  const isLater = view.params.has('cursor');
  return (isLater || next) && h('nav.pager', { 'aria-label': 'Pages' },
    isLater && h('a.button', { href: here() }, 'First page'),
    next && h('a.button', { href: here({ cursor: next }), 'data-key': 'next' }, 'Next page'));
}

/** The page of a whole list that the address names, and links to its neighbours. */
export function paged(view, items, size) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(pages, Math.max(1, parseInt(view.params.get('page'), 10) || 1));
  return {
    shown: items.slice((page - 1) * size, page * size),
    links: pages > 1 && h('nav.pager', { 'aria-label': 'Pages' },
      muted(`Page ${number(page)} of ${number(pages)}`),
      page > 1 && h('a.button', { href: here({ page: page - 1 }), 'data-key': 'previous' }, 'Previous'),
      page < pages && h('a.button', { href: here({ page: page + 1 }), 'data-key': 'next' }, 'Next page')),
  };
}

/** Links that set one parameter. Each choice is [value, label]. */
export function tabs(label, parameter, current, choices) {
  return h('nav.tabs', { 'aria-label': label }, choices.map(([value, text]) =>
    h('a', { href: here({ [parameter]: value }), 'data-key': value, 'aria-current': value === current && 'true' }, text)));
}

/** A drop-down list that sets one parameter. Each choice is [value, label]. */
export function chooser(label, parameter, value, choices) {
  return h('label.control', h('span', label),
    h('select', { value, name: parameter, onchange: event => go(here({ [parameter]: event.target.value })) },
      choices.map(([choice, text]) => h('option', { value: choice }, text))));
}

/** Commands to copy into a terminal. */
export const commands = (...lines) => h('div.commands', h('pre', lines.join('\n')), copyButton('the command'));

/** A text that must be taken exactly, such as a location. */
export const copyable = (what, text) => h('span.copyable', code(text), copyButton(what));

/** Copies the text of the element before it. */
function copyButton(what) {
  const onclick = async ({ currentTarget: button }) => {
    const source = button.previousElementSibling;
    getSelection().selectAllChildren(source);
    // Over plain HTTP, browsers offer only the older way.
    const copied = await (navigator.clipboard?.writeText(source.textContent).then(() => true, () => false)) || document.execCommand('copy');
    button.textContent = copied ? 'Copied' : 'Selected';
  };
  return h('button.quiet.copy', { type: 'button', 'aria-label': `Copy ${what}`, onclick }, 'Copy');
}

/** The buttons of a page's actions, if it has any. */
export const buttons = (...offered) => present(offered).length > 0 && h('div.buttons', offered);

/** A link to the page of one artifact, trigger, run or backfill. */
export const linkTo = (section, name, text = name) => h('a', { href: href([section, name]) }, text);
