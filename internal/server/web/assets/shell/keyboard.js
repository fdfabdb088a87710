// Shortcuts that work on every page.

import { go, href } from '../core/route.js';
import { backToLive, step } from './asof.js';

const SECTIONS = { a: 'artifacts', t: 'triggers', r: 'runs', b: 'backfills', h: 'history' };
const help = document.getElementById('keys');

const SHORTCUTS = {
  '/': search,
  '?': () => help.showModal(),
  '[': () => step(-1),
  ']': () => step(1),
  l: backToLive,
  m: () => document.querySelector('.heat')?.focus(),
};

function search() {
  const box = () => document.getElementById('search');
  if (box()) return box().focus();
  go(href(['artifacts']));
  new MutationObserver((_, observer) => {
    observer.disconnect();
    box()?.focus();
  }).observe(document.getElementById('main'), { childList: true });
}

let previousKey = '';

addEventListener('keydown', event => {
  const typing = event.target.matches('select, input:not([type=range], [type=checkbox])');
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
  if (typing || modified || help.open) return;
  const section = previousKey === 'g' && SECTIONS[event.key];
  const action = section ? () => go(href([section])) : SHORTCUTS[event.key];
  previousKey = event.key;
  if (!action) return;
  event.preventDefault();
  action();
});

document.getElementById('show-keys').onclick = SHORTCUTS['?'];
