// The form that selects partitions, with one box for each key.

import { h } from '../core/dom.js';
import { go, here } from '../core/route.js';
import { constraintText, narrowed, parseConstraint } from '../core/selection.js';

export function selectionForm(view, keys, action, placeholder = key => key.isTime ? 'all, or from..to' : 'all, or a,b') {
  const onsubmit = event => {
    event.preventDefault();
    const boxes = event.target.querySelectorAll('input');
    go(here(...keys.map(({ name }, i) => parseConstraint(name, boxes[i].value))));
  };
  const box = key => {
    const value = constraintText(view.params, key.name);
    return h('label.control', { 'data-key': key.name }, h('span', key.name), h('input', {
      type: 'text', value, placeholder: placeholder(key), size: Math.min(36, Math.max(14, value.length + 1)),
      autocomplete: 'off', spellcheck: 'false', 'data-selects': key.name,
    }));
  };
  const selects = keys.some(({ name }) => constraintText(view.params, name));
  return h('form.controls', { onsubmit, 'aria-label': 'Select partitions' },
    keys.map(box),
    h('button', action),
    selects && h('a.button.quiet', { href: here(...keys.map(({ name }) => narrowed(name)), { by: null }) }, 'Clear'));
}
