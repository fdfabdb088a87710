// The list of runs, and one run.

import { cancelRun, retryRun } from '../actions/actions.js';
import { h } from '../core/dom.js';
import { ledgerctl, number, utc } from '../core/format.js';
import { here, href } from '../core/route.js';
import { folded, versionGroup } from '../parts/lineage.js';
import { runBadge, runTable, whyWaiting } from '../parts/runs.js';
import { partitionLink, windowText } from '../parts/versions.js';
import { badge, buttons, card, code, commands, fields, heading, linkTo, pager, pairs, tabs } from '../parts/widgets.js';

const STATES = ['waiting', 'running', 'failed', 'succeeded', 'superseded', 'cancelled'];

/** A card of runs, newest first, with a tab for each state. */
export function runsCard(view, filter) {
  const state = view.params.get('state') ?? '';
  return h('section.card', { 'data-key': 'runs' },
    tabs('States', 'state', state, [['', 'All'], ...STATES.map(name => [name, name[0].toUpperCase() + name.slice(1)])]),
    view.later(async () => {
      const { items, next } = await view.page(['runs'], filter, { state, order: 'desc' });
      return [runTable(view, items, state ? `No run is ${state}.` : 'No runs yet.'), pager(view, next)];
    }));
}

export function runsPage(view) {
  const trigger = view.params.get('trigger');
  const note = trigger ? ['Of ', linkTo('triggers', trigger), ' · ', h('a', { href: here({ trigger: null }) }, 'show every trigger')] : 'Of every trigger, newest first.';
  return [heading({ title: 'Runs', note }), runsCard(view, { trigger })];
}

export async function runPage(view, id) {
  const run = await view.get(['runs', id]);
  const isOpen = run.state === 'waiting' || run.state === 'running';
  const needsRetry = run.state === 'failed' && !run.mended;
  const cause = run.cause_position ?? run.position;
  const partition = partitions => h('li', run.output ? partitionLink(run.output, partitions) : pairs(partitions));
  return [
    heading({
      trail: [['Runs', href(['runs'])]], title: id, badges: runBadge(run),
      aside: buttons(isOpen && cancelRun(view, id), (needsRetry || run.state === 'cancelled') && retryRun(view, id)),
    }),
    card('Run',
      run.mended && h('p.notice', 'This run failed, but needs nobody now: its partitions have been built since, or are no longer wanted.'),
      run.no_output && h('p.notice', 'Nothing of its output had landed when it succeeded.'),
      run.state === 'waiting' && view.later(async () => {
        const [trigger, running] = await Promise.all([view.get(['triggers', run.trigger]), view.all(['runs'], { trigger: run.trigger, state: 'running' })]);
        return h('p.notice', h('strong', 'Why it waits'), whyWaiting(run, trigger, running, view.asOf ? Date.parse(view.head.time) : Date.now()));
      }),
      fields(
        ['Trigger', linkTo('triggers', run.trigger)],
        ['Makes', run.output && linkTo('artifacts', run.output)],
        [run.partitions.length > 1 ? 'Partitions' : 'Partition', run.partitions.length > 0 && folded(run.partitions.map(partition))],
        ['Window', windowText(run.window)],
        ['Attempts', `${run.attempt} of at most ${run.attempts}`],
        ['Caused by', [`${run.cause} at `, linkTo('history', cause, `#${number(cause)}`)]],
        ['Revision', run.revision && code(run.revision)],
        ['Handed over', run.handover && `attempt ${run.handover.attempt}, at ${utc(run.handover.since)}`],
        ['Job', /^https?:/i.test(run.url) && h('a', { href: run.url, rel: 'noreferrer' }, run.url)],
        ['Backfill', run.backfill && linkTo('backfills', run.backfill, code(run.backfill))],
        ['Updated', run.updated && utc(run.updated)],
        isNote(run) ? ['Note', run.error] : ['Error', run.error && h('pre.error', { tabindex: 0 }, run.error)],
        ['To try again', needsRetry && commands(ledgerctl('runs', 'retry', id))])),
    run.inputs?.length > 0 && card('Inputs', h('div.nodes', run.inputs.map(inputGroup))),
  ];
}

const isNote = run => run.state === 'cancelled' || run.state === 'superseded';

/** What a run reads of one input, and what it goes without. */
function inputGroup({ artifact, versions, next, ...input }) {
  const absent = state => input[`${state}_count`] > 0 && [
    h('div', badge(state, `${number(input[`${state}_count`])} ${state}`)),
    folded((input[state] ?? []).map(partitions => h('li', partitionLink(artifact, partitions)))),
  ];
  return versionGroup(artifact, versions, Boolean(next), absent('waived'), absent('missing'));
}
