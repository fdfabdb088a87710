// Why a partition is missing, late or stale: the path to each root cause, and its mend.

import { backfill, resumeTrigger, retryRun, waive } from '../actions/actions.js';
import { query } from '../core/api.js';
import { h } from '../core/dom.js';
import { ledgerctl, utc } from '../core/format.js';
import { exactly, readSelection } from '../core/selection.js';
import { partitionLink, versionLink } from './versions.js';
import { badge, buttons, card, code, commands, linkTo, muted, nothing } from './widgets.js';

const UNFOLDED = 8;

// Each reason has the state that it is drawn as, a label and a sentence.
const REASONS = {
  late: ['late', 'late', 'It has not landed, and no trigger can build it.'],
  missing: ['missing', 'missing', 'It has not landed, and no trigger can build it.'],
  not_due: ['open', 'not due', 'Its window has not ended.'],
  run_failed: ['failed', 'run failed', 'Its run has failed.'],
  running: ['running', 'running', 'A run is making it.'],
  queued: ['waiting', 'queued', 'Its run waits for its turn.'],
  no_worker: ['missing', 'no worker', 'No worker claims its run.'],
  paused: ['paused', 'paused', 'Its trigger is paused.'],
  no_output: ['missing', 'no output', 'Its run succeeded and published nothing.'],
  needs_backfill: ['missing', 'needs a backfill', 'Its inputs are there, and it has no run.'],
  input_changed: ['stale', 'input changed', null],
  revision: ['stale', 'new revision', null],
};

/** `why` is the server's answer. Without causes there is no card. */
export function whyCard(view, why, triggers) {
  if (!why?.causes?.length) return null;
  const item = (cause, i) => h('li.cause', { 'data-key': i },
    h('div', path(why.artifact, cause, triggers), finding(cause)),
    i < UNFOLDED && view.later(() => mend(view, cause), h('span')));
  const items = why.causes.map(item);
  return card(`Why it is ${why.state.replace('_', ' ')}`,
    h('ul.causes', items.slice(0, UNFOLDED)),
    items.length > UNFOLDED && h('details', h('summary', `${items.length - UNFOLDED} more`), h('ul.causes', items.slice(UNFOLDED))),
    why.truncated && nothing('There may be more causes.'));
}

/** The artifacts on the shortest way upstream from `start` to `end`, without `end`. */
function stepsBetween(start, end, triggers) {
  const makers = Map.groupBy(triggers, trigger => trigger.output);
  const ways = new Map([[start, []]]);
  for (const [artifact, way] of ways) {
    if (artifact === end) return way;
    for (const input of (makers.get(artifact) ?? []).flatMap(trigger => trigger.inputs)) {
      if (!ways.has(input.artifact)) ways.set(input.artifact, [...way, artifact]);
    }
  }
  return [start];
}

function path(start, { artifact, partitions }, triggers) {
  return h('ol.path',
    stepsBetween(start, artifact, triggers).map(step => h('li', linkTo('artifacts', step))),
    h('li', h('strong', linkTo('artifacts', artifact)), ' ', partitionLink(artifact, partitions)));
}

function finding(cause) {
  const [state, label, sentence] = REASONS[cause.reason] ?? ['other', cause.reason, ''];
  return [
    h('p.row', badge(state, label), sentence ?? h('span', change(cause)),
      cause.reason === 'late' && muted(`Due ${utc(cause.due)}.`),
      cause.trigger && h('span', muted('trigger '), linkTo('triggers', cause.trigger)),
      cause.run && h('span', muted('run '), linkTo('runs', cause.run, h('span.id', cause.run)))),
    cause.error && h('pre.error', { tabindex: 0 }, cause.error),
  ];
}

function change({ reason, artifact, read, latest }) {
  if (reason === 'revision') return ['It was built under ', code(read ?? 'no revision'), ', and its trigger now has ', code(latest ?? 'none'), '.'];
  const link = version => versionLink({ artifact, version });
  return [read ? ['Was read as ', link(read)] : 'Was not read', latest ? [', and is now ', link(latest), '.'] : ', and has no live version.'];
}

async function mend(view, { reason, artifact, partitions, trigger, run }) {
  const selection = () => readSelection(view, artifact, query(exactly(partitions ?? {})));
  if (reason === 'no_worker') return commands(`${ledgerctl('work', trigger)} -- COMMAND`);
  if (reason === 'run_failed' && run) return buttons(retryRun(view, run));
  if (reason === 'paused') return buttons(resumeTrigger(view, trigger));
  if (reason === 'no_output' || reason === 'needs_backfill') return view.may('backfill.start') && buttons(backfill(view, [trigger], await selection()));
  if (reason !== 'late' && reason !== 'missing') return null;
  const [{ owner }, selected] = await Promise.all([view.get(['artifacts', artifact, 'schema']), selection()]);
  return buttons(owner && muted(`Ask ${owner}`), waive(view, artifact, selected));
}
