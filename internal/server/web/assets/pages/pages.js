// Chooses the page for a route.

import { Problem } from '../core/api.js';
import { h } from '../core/dom.js';
import { href } from '../core/route.js';
import { artifactPage } from './artifact.js';
import { artifactsPage } from './artifacts.js';
import { backfillPage, backfillsPage } from './backfills.js';
import { graphPage } from './graph.js';
import { eventPage, historyPage } from './history.js';
import { runPage, runsPage } from './runs.js';
import { statusPage } from './status.js';
import { triggerPage, triggersPage } from './triggers.js';
import { versionPage } from './version.js';

// Every second segment of a path is a name, and an argument of its page.
const PAGES = new Map([
  ['status', statusPage],
  ['graph', graphPage],
  ['artifacts', artifactsPage],
  ['artifacts/*', artifactPage],
  ['artifacts/*/versions/*', versionPage],
  ['triggers', triggersPage],
  ['triggers/*', triggerPage],
  ['runs', runsPage],
  ['runs/*', runPage],
  ['backfills', backfillsPage],
  ['backfills/*', backfillPage],
  ['history', historyPage],
  ['history/*', eventPage],
]);

export async function drawPage(view) {
  const draw = PAGES.get(view.path.map((segment, i) => i % 2 ? '*' : segment).join('/'));
  if (!draw) throw new Problem(404, `there is no page at #/${view.path.join('/')}`);
  return h('div.page', { 'data-key': view.path.join('/') }, await draw(view, ...view.path.filter((_, i) => i % 2)));
}

export function problemPage(view, problem) {
  const absent = view.asOf ? 'Not there at this moment' : 'Not found';
  const title = { 0: 'No answer', 400: 'That cannot be shown', 403: 'Not allowed', 404: absent }[problem.status];
  return h('div.card.message', { 'data-key': 'problem', role: 'alert' },
    h('h1', title ?? 'Something went wrong'),
    h('p', problem.message),
    h('p.row',
      view.asOf && h('a.button', { href: href(view.path, view.params, { as_of: null, cursor: null }) }, 'Show it live'),
      h('a.button', { href: '#/artifacts' }, 'All artifacts')));
}
