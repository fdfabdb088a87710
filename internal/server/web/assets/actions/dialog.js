// The dialog that shows what an action would do, and then does it once.

import { h, morph } from '../core/dom.js';
import { redraw } from '../core/live.js';
import { commands } from '../parts/widgets.js';

const dialog = document.getElementById('action');
let opened = null;

addEventListener('hashchange', () => dialog.close());

/**
 * A button for an action, if the view may send its `type` of request. An action has a `label` and a
 * `title`; `fields`, the controls whose values the rest are given; `command(values)`; and
 * `plan(values)`, a dry run. That returns `effect()` and, if there is something to do, `apply(values, key)`.
 */
export function actionButton(view, action) {
  return view.may(action.type) && h('button', { type: 'button', 'data-key': action.type, 'aria-haspopup': 'dialog', onclick: () => open(action) }, `${action.label}…`);
}

function open(action) {
  if (dialog.open) return;
  opened = { action, fields: action.fields ?? (() => null) };
  dialog.replaceChildren(h('form', opened.fields()));
  plan(opened);
  dialog.showModal();
}

const values = () => Object.fromEntries(new FormData(dialog.firstElementChild));

async function plan(state) {
  // The key names this plan, so that the ledger ignores a second sending of it.
  const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
  Object.assign(state, { key, plan: null, error: null });
  draw(state);
  const outcome = await state.action.plan(values()).then(found => ({ plan: found }), error => ({ error }));
  if (state.key === key) draw(Object.assign(state, outcome));
}

async function apply(state) {
  if (!state.plan?.apply || state.isSending) return;
  draw(Object.assign(state, { isSending: true, error: null }));
  try {
    await state.plan.apply(values(), state.key);
    if (state === opened) dialog.close();
  } catch (error) {
    draw(Object.assign(state, { isSending: false, error }));
  }
  redraw();
}

function draw(state) {
  if (state !== opened) return;
  const { action, plan: planned, error, isSending } = state;
  const onsubmit = event => {
    event.preventDefault();
    apply(state);
  };
  morph(dialog, h('div', h('form', { onsubmit, oninput: event => event.target.matches('select') ? plan(state) : draw(state) },
    h('h2', { id: 'action-title', 'data-key': 'title' }, action.title),
    state.fields(),
    h('div.effect', { role: 'status', 'data-key': 'effect' },
      planned ? planned.effect() : !error && h('p.muted', 'Making a dry run…'),
      error && h('p.problem', error.message)),
    h('div', { 'data-key': 'command' }, h('h3', 'The same from a terminal'), commands(action.command(values()))),
    h('div.buttons', { 'data-key': 'buttons' },
      h('button', { type: 'button', onclick: () => dialog.close() }, 'Close'),
      // The second half of a double click on the button that opened the dialog must not confirm it.
      h('button.primary', { disabled: !planned?.apply || isSending, onclick: event => event.detail < 2 }, action.label)))));
}
