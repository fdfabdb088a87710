// Draws the page that the address names, and keeps it up to date.

import { Problem, query, read } from './core/api.js';
import { h, morph } from './core/dom.js';
import { nextEvent, sleep, visible } from './core/live.js';
import { route } from './core/route.js';
import { View } from './core/view.js';
import { drawPage, problemPage } from './pages/pages.js';
import { showMoment, showStatus } from './shell/asof.js';
import './shell/keyboard.js';
import { showNavigation } from './shell/navigation.js';
import { showSignOut, signInPage } from './shell/signin.js';
import './shell/theme.js';

// A new page waits this long for its slow parts before it shows placeholders.
const PATIENCE_MS = 200;
// Between updates the page rests, and longer where drawing is costly.
const MIN_REST_MS = 1000;
const MAX_REST_MS = 15_000;
const REST_PER_DRAW = 4;

const main = document.getElementById('main');
let following = new AbortController();

async function follow({ byUser }) {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  showNavigation();
  showSignOut();
  main.ariaBusy = 'true';
  for (let first = true; !signal.aborted; first = false) {
    const view = new View(route(), signal);
    const began = performance.now();
    const { page, problem } = await draw(view);
    await (first ? Promise.race([view.settled(), sleep(PATIENCE_MS)]) : view.settled());
    if (signal.aborted) return;
    showStatus(view, problem);
    // Through an outage, the last good page is more use than an error.
    if (first || !problem?.passing) show(page, first && byUser);
    await view.settled();
    if (signal.aborted) return;
    main.ariaBusy = 'false';
    if (problem?.status === 401 || view.asOf && !problem?.passing) return;
    await sleep(Math.min(MAX_REST_MS, Math.max(MIN_REST_MS, REST_PER_DRAW * (performance.now() - began))));
    if (view.head && !problem?.passing && !document.hidden) await nextEvent(view.head.position, signal);
    await visible();
  }
}

async function draw(view) {
  try {
    const latest = await read(['head'], query(), view.signal);
    view.head = view.asOf ? await view.get(['head']) : latest;
    showMoment(view, latest);
    return { page: await drawPage(view) };
  } catch (problem) {
    if (!(problem instanceof Problem) && problem.name !== 'AbortError') reportError(problem);
    return { problem, page: problem.status === 401 ? signInPage(() => follow({ byUser: true })) : problemPage(view, problem) };
  }
}

function show(page, byUser) {
  const before = main.firstElementChild;
  morph(main, h('div', page));
  document.title = `${main.querySelector('h1').textContent} · partledger`;
  const isNew = main.firstElementChild !== before;
  if (isNew) main.querySelector('[data-focus]')?.focus();
  if (!byUser) return;
  if (isNew) scrollTo(0, 0);
  // The link that was followed has gone; the next Tab should start from the content.
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

addEventListener('hashchange', () => follow({ byUser: true }));
follow({ byUser: false });
