// The home page: what needs a person now.

import { retryRun } from '../actions/actions.js';
import { h } from '../core/dom.js';
import { ledgerctl, plural } from '../core/format.js';
import { href } from '../core/route.js';
import { exactly } from '../core/selection.js';
import { concernBadge, concernCount, readConcerns } from '../parts/concerns.js';
import { badge, chooser, code, heading, linkTo, muted, paged, pairs, table, when } from '../parts/widgets.js';
import { guide } from './welcome.js';

const PAGE_SIZE = 20;

export async function statusPage(view) {
  const [concerns, firstSteps] = await Promise.all([readConcerns(view), guide(view)]);
  if (concerns.length === 0) return firstSteps ?? allIsWell(view);
  const owner = view.params.get('owner') ?? '';
  const owners = [...new Set([owner, ...concerns.map(concern => concern.owner)])].filter(Boolean).sort();
  const { shown, links } = paged(view, concerns.filter(concern => !owner || concern.owner === owner), PAGE_SIZE);
  const row = concern => ({
    key: [concern.kind, concern.artifact, concern.trigger].join(' '),
    cells: [
      concernBadge(concern),
      [
        h('strong', concern.artifact ? linkTo('artifacts', concern.artifact) : linkTo('triggers', concern.trigger)),
        concern.artifact && concern.trigger && h('div.keys', 'trigger ', linkTo('triggers', concern.trigger)),
      ],
      h('a', { href: listOf(concern) }, concernCount(concern)),
      concern.owner ?? muted('–'),
      when(view, concern.since),
      h('div.lead', view.later(() => lead(view, concern), h('span.loading', '…'))),
    ],
  });
  return [
    heading({
      title: 'Status',
      note: `${plural(concerns.length, 'thing')} to look at, worst first.`,
      aside: owners.length > 0 && chooser('Owner', 'owner', owner, [['', 'anyone'], ...owners.map(name => [name, name])]),
    }),
    h('section.card.concerns', table(['What', 'Where', 'How many', 'Owner', 'Since', 'Start here'], shown.map(row), `Nothing of ${owner} needs attention.`), links),
    firstSteps,
  ];
}

function allIsWell(view) {
  return [
    heading({ title: 'Status' }),
    h('section.card.well',
      h('div', badge('landed', 'All is well')),
      h('p', `Nothing ${view.asOf ? 'was' : 'is'} late, failed, stuck or flagged.`),
      h('p.row', h('a.button', { href: href(['graph']) }, 'See the pipeline'), h('a.button', { href: href(['artifacts']) }, 'All artifacts'))),
  ];
}

function listOf({ kind, artifact, trigger }) {
  if (kind === 'late' || kind === 'flagged') return href(['artifacts', artifact], { tab: kind });
  if (kind === 'broken') return href(['triggers', trigger]);
  return href(['runs'], { trigger, state: { failed: 'failed', no_worker: 'waiting', no_output: 'succeeded' }[kind] });
}

/** The oldest case of a concern, which leads to its cause or its mend. */
async function lead(view, { kind, artifact, trigger, detail }) {
  if (kind === 'no_worker') return code(`${ledgerctl('work', trigger)} -- COMMAND`);
  if (kind === 'late') {
    const { items: [oldest] } = await view.get(['artifacts', artifact, 'late'], { limit: 1 });
    return oldest && h('a', { href: href(['artifacts', artifact], exactly(oldest.partitions)) }, 'Why ', pairs(oldest.partitions));
  }
  if (kind !== 'failed' && kind !== 'no_output') return h('span.reason', detail);
  const run = await view.get(['runs', detail.replace(/^run /, '')]);
  return [linkTo('runs', run.id, h('span.reason', run.error_line ?? run.id)), kind === 'failed' && retryRun(view, run.id)];
}
