// Shortcuts that work on every page.

import { go, href } from '../core/route.js';
import { backToLive, step } from './asof.js';
import { focusSearch } from './search.js';

const SECTIONS = { s: 'status', g: 'graph', a: 'artifacts', t: 'triggers', r: 'runs', b: 'backfills', h: 'history' };
const help = document.getElementById('keys');

const SHORTCUTS = {
  '/': focusSearch,
  Backspace: () => history.back(),
  '?': () => help.showModal(),
  '[': () => step(-1),
  ']': () => step(1),
  l: backToLive,
  m: () => document.querySelector('.heat')?.focus(),
};

let previousKey = '';

addEventListener('keydown', event => {
  const typing = event.target.matches('select, input:not([type=range], [type=checkbox])');
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
  if (typing || modified || document.querySelector('dialog[open]')) return;
  const section = previousKey === 'g' && SECTIONS[event.key];
  const action = section ? () => go(href([section])) : SHORTCUTS[event.key];
  previousKey = section ? '' : event.key;
  if (!action) return;
  event.preventDefault();
  action();
});

document.getElementById('show-keys').onclick = SHORTCUTS['?'];
