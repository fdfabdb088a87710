// The form that selects partitions, with one box for each key. The server reads what is typed.

import { h } from '../core/dom.js';
import { redraw } from '../core/live.js';
import { go, here } from '../core/route.js';
import { narrowed, whereQuery } from '../core/selection.js';

// What the server said of a box, for as long as the address stays the same.
let refusal = null;
addEventListener('hashchange', () => { refusal = null; });

export function selectionForm(view, { name: artifact, keys, selection }, action) {
  const cleared = keys.map(({ name }) => narrowed(name));
  const onsubmit = async event => {
    event.preventDefault();
    const boxes = [...event.target.querySelectorAll('input')].filter(input => input.value !== '');
    // Each box is read alone, so that an error can be put beside its own.
    const readBox = ({ dataset: { selects: name }, value }) => view.get(['artifacts', artifact, 'selection'], { arg: `${name}=${value}` })
      .then(({ where }) => ({ where }), error => ({ name, error }));
    const answers = await Promise.all(boxes.map(readBox));
    if (view.signal.aborted) return;
    refusal = answers.find(answer => answer.error);
    const link = here(...cleared, ...answers.map(({ where }) => whereQuery(where)));
    if (refusal || link === location.hash) redraw();
    else go(link);
  };
  const box = key => {
    const value = selection.texts[key.name] ?? '';
    const isRefused = refusal?.name === key.name;
    return [
      h('label.control', { 'data-key': `box ${key.name}` }, h('span', key.name), h('input', {
        type: 'text', value, placeholder: key.isTime ? 'all, or from..to' : 'all, or a,b', size: Math.min(36, Math.max(14, value.length + 1)),
        autocomplete: 'off', spellcheck: 'false', 'data-selects': key.name, 'aria-invalid': isRefused && 'true', 'aria-describedby': isRefused && 'refusal',
      })),
      isRefused && h('p.problem', { id: 'refusal', role: 'alert', 'data-key': 'refusal' }, refusal.error.message),
    ];
  };
  return h('form.controls', { onsubmit, 'aria-label': 'Select partitions' },
    keys.map(box),
    h('button', { 'data-key': 'submit' }, action),
    selection.query.size > 0 && h('a.button.quiet', { href: here(...cleared, { by: null }) }, 'Clear'),
    selection.error && !refusal && h('p.problem', selection.error));
}
