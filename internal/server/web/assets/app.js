// Draws the page that the address names, and keeps it up to date.

import { Problem, query } from './core/api.js';
import { h, morph } from './core/dom.js';
import { Heartbeat, sleep, visible } from './core/live.js';
import { read } from './core/reads.js';
import { route } from './core/route.js';
import { View } from './core/view.js';
import { drawPage, problemPage } from './pages/pages.js';
import { showMoment, showStatus } from './shell/asof.js';
import './shell/keyboard.js';
import { showNavigation } from './shell/navigation.js';
import { leavePlace } from './shell/place.js';
import { showSignOut, signInPage } from './shell/signin.js';
import './shell/theme.js';

// A new page waits this long for its slow parts before it shows placeholders.
const PLACEHOLDER_DELAY_MS = 200;
// Between updates the page rests, and longer where drawing is costly.
const MIN_REST_MS = 800;
const MAX_REST_MS = 15_000;
const REST_PER_DRAW = 4;
// Windows end, and partitions become missing, without any event.
const MAX_AGE_MS = 15_000;

const main = document.getElementById('main');
let following = new AbortController();

/** `arrive`, if given, sets the scrolling and the focus of a page that the user has gone to. */
async function follow(arrive) {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  showNavigation();
  showSignOut();
  main.ariaBusy = 'true';
  const heartbeat = new Heartbeat();
  let failure = null;
  heartbeat.run(signal, () => showStatus(heartbeat.problem ?? failure));
  for (let first = true; !signal.aborted; first = false) {
    const view = new View(route(), signal);
    const began = performance.now();
    const page = await draw(view);
    await (first && arrive ? Promise.race([view.settled(), sleep(PLACEHOLDER_DELAY_MS)]) : view.settled());
    if (signal.aborted) return;
    // Through an outage, the last good page is more use than an error.
    if (first || !view.isCutOff) show(page, { holdRows: !first });
    const heldRows = !first && rowsAreHeld();
    if (first) arrive?.shown();
    await view.settled();
    if (signal.aborted) return;
    if (first) arrive?.settled();
    showStatus(failure = view.failure);
    main.ariaBusy = 'false';
    if (failure?.status === 401) return following.abort();
    await sleep(failure ? MIN_REST_MS : Math.min(MAX_REST_MS, Math.max(MIN_REST_MS, REST_PER_DRAW * (performance.now() - began))));
    await outdated(view, heartbeat, heldRows);
  }
}

const rowsAreHeld = () => Boolean(main.querySelector('tbody :focus-visible'));

/** Resolves once a view should be drawn again. */
async function outdated(view, heartbeat, heldRows) {
  const drawn = performance.now();
  const hasMoved = () => heartbeat.head?.position > view.head.position || performance.now() - drawn > MAX_AGE_MS || heldRows && !rowsAreHeld();
  const isOutdated = () => heartbeat.problem ? heartbeat.problem.status === 401 : view.failure || !view.asOf && view.head && hasMoved();
  while (!view.signal.aborted && !isOutdated()) await heartbeat.next();
  await visible();
}

async function draw(view) {
  try {
    const [latest, caller] = await Promise.all([['head'], ['caller']].map(path => read(path, query(), view.signal)));
    view.caller = caller;
    view.head = view.asOf ? await view.get(['head']) : latest;
    showMoment(view, latest);
    return await drawPage(view);
  } catch (problem) {
    if (!(problem instanceof Problem) && problem.name !== 'AbortError') reportError(problem);
    if (problem.passing || problem.status === 401) view.failure = problem;
    view.isCutOff = Boolean(problem.passing);
    return problem.status === 401 ? signInPage(() => follow(leavePlace())) : problemPage(view, problem);
  }
}

function show(page, options) {
  const before = main.firstElementChild;
  morph(main, h('div', page), options);
  document.title = `${main.querySelector('h1').textContent} · partledger`;
  if (main.firstElementChild !== before) main.querySelector('[data-focus]')?.focus();
}

addEventListener('hashchange', () => follow(leavePlace()));
addEventListener('redraw', () => follow());
follow(leavePlace());
