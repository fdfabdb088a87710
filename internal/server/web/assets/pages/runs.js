// The list of runs, and one run.

import { h } from '../core/dom.js';
import { number, utc } from '../core/format.js';
import { here, href } from '../core/route.js';
import { folded, versionGroup } from '../parts/lineage.js';
import { runPartitions, runTable, whyWaiting } from '../parts/runs.js';
import { partitionLink, windowText } from '../parts/versions.js';
import { badge, card, code, commands, fields, heading, linkTo, pager, position, tabs } from '../parts/widgets.js';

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
  return [
    heading({ trail: [['Runs', href(['runs'])]], title: id, badges: badge(run.state) }),
    card('Run',
      run.state === 'waiting' && view.later(async () => {
        const [trigger, running] = await Promise.all([view.get(['triggers', run.trigger]), view.all(['runs'], { trigger: run.trigger, state: 'running' })]);
        return h('p.notice', h('strong', 'Why it waits'), whyWaiting(run, trigger, running, view.asOf ? Date.parse(view.head.time) : Date.now()));
      }),
      fields(
        ['Trigger', linkTo('triggers', run.trigger)],
        ['Makes', run.output && linkTo('artifacts', run.output)],
        ['Partition', runPartitions(run)],
        ['Window', windowText(run.window)],
        ['Attempts', `${run.attempt} of at most ${run.attempts}`],
        ['Caused by', [`${run.cause} at `, position(run.cause_position ?? run.position)]],
        ['Revision', run.revision && code(run.revision)],
        ['Job', /^https?:/i.test(run.url) && h('a', { href: run.url, rel: 'noreferrer' }, run.url)],
        ['Backfill', run.backfill && linkTo('backfills', run.backfill, code(run.backfill))],
        ['Updated', run.updated && utc(run.updated)],
        ['Error', run.error && h('pre.error', run.error)],
        ['To try again', run.state === 'failed' && commands(`ledgerctl runs retry ${id}`)])),
    run.inputs?.length > 0 && card('Inputs', h('div.nodes', run.inputs.map(inputGroup))),
  ];
}

/** What a run reads of one input, and what it goes without. */
function inputGroup({ artifact, versions, next, ...input }) {
  const absent = state => input[`${state}_count`] > 0 && [
    h('div', badge(state, `${number(input[`${state}_count`])} ${state}`)),
    folded((input[state] ?? []).map(partitions => h('li', partitionLink(artifact, partitions)))),
  ];
  return versionGroup(artifact, versions, Boolean(next), absent('waived'), absent('missing'));
}
