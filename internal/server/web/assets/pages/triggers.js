// Triggers, and what each is waiting for.

import { pauseTrigger, resumeTrigger } from '../actions/actions.js';
import { on } from '../core/api.js';
import { h } from '../core/dom.js';
import { plural, utc } from '../core/format.js';
import { href } from '../core/route.js';
import { keysOf, readSelection, whereText } from '../core/selection.js';
import { selectionForm } from '../parts/filters.js';
import { explain, explainPartition, explanation, runTable, verdict } from '../parts/runs.js';
import { partitionLink } from '../parts/versions.js';
import { badge, buttons, card, code, fields, heading, linkTo, muted, nothing, pager, table, when } from '../parts/widgets.js';

const COUNTED_RUNS = 99;
const EXPLAINED_GAPS = 8;

const stateBadge = trigger => trigger.paused ? badge('paused') : badge('ready', 'active');

const outputOf = ({ output, on: cause }) => output ? linkTo('artifacts', output) : muted(`a run for each ${cause === 'late' ? 'missed deadline' : 'landing'}`);

export async function triggersPage(view) {
  const { items, next } = await view.page(['triggers']);
  const row = trigger => ({
    key: trigger.trigger,
    cells: [
      h('strong', linkTo('triggers', trigger.trigger)),
      stateBadge(trigger),
      trigger.inputs.length > 0 ? h('span.row', trigger.inputs.map(input => linkTo('artifacts', input.artifact))) : muted(trigger.on === 'ended' ? 'the clock' : 'backfills only'),
      outputOf(trigger),
      openRuns(view, trigger.trigger),
      view.later(async () => {
        const { items: [run] } = await view.get(['runs'], { trigger: trigger.trigger, order: 'desc', limit: 1 });
        return run ? when(view, run.updated) : muted('never');
      }, h('span.loading', '…')),
    ],
  });
  return [
    heading({ title: 'Triggers', note: 'A trigger makes a run when the inputs of a partition have landed.' }),
    h('section.card',
      table(['Trigger', 'State', 'Reads', 'Makes', 'Runs', 'Last run'], items.map(row), ['No triggers yet. ', code('ledgerctl trigger --help'), ' shows how to set one.']),
      pager(view, next)),
  ];
}

function openRuns(view, trigger) {
  return h('span.row', ['failed', 'running', 'waiting'].map(state => view.later(async () => {
    const { items, next } = await view.get(['runs'], { trigger, state, order: 'desc', limit: COUNTED_RUNS });
    const count = items.filter(run => !run.mended).length;
    return count > 0 && h('a.plain', { href: href(['runs'], { trigger, state }) }, badge(state, `${count}${next ? '+' : ''} ${state}`));
  }, h('span'))));
}

/** A trigger or, for one that has been removed, its last definition with the event of its `removal`. */
async function findTrigger(view, name) {
  try {
    return await view.get(['triggers', name]);
  } catch (problem) {
    if (problem.status !== 404) throw problem;
    const { items: [removal] } = await view.get(['events'], { trigger: name, type: 'trigger.remove', order: 'desc', limit: 1 }).catch(on([403, 404], { items: [] }));
    if (!removal) throw problem;
    return { ...removal.definition, removal };
  }
}

export async function triggerPage(view, name) {
  const trigger = await findTrigger(view, name);
  const { removal } = trigger;
  const input = ({ artifact, where, mapping, optional, wait_until: waitUntil }) => h('div.row',
    linkTo('artifacts', artifact), optional && muted('optional'), waitUntil && muted('waited for until due'), where && code(whereText(where)), mapping && code(JSON.stringify(mapping)));
  return [
    heading({
      trail: [['Triggers', href(['triggers'])]], title: name, badges: removal ? badge('deleted', 'removed') : [stateBadge(trigger), openRuns(view, name)],
      aside: !removal && buttons((trigger.paused ? resumeTrigger : pauseTrigger)(view, name)),
    }),
    card('Definition', fields(
      ['Removed', removal && `${utc(removal.time)} by ${removal.actor}. This is the trigger as it was.`],
      ['Runs when', { late: 'a deadline is missed', ended: 'a window ends' }[trigger.on]],
      ['Revision', trigger.revision && code(trigger.revision)],
      ['Delay', trigger.delay_seconds && `${trigger.delay_seconds} s`],
      ['Reads', trigger.inputs.map(input)],
      ['Makes', outputOf(trigger)],
      ['On a republish', { latest: 'run again, with the latest inputs', each: 'run once for each', ignore: 'do nothing' }[trigger.on_republish]],
      ['Limits', `${trigger.concurrency} at once, ${plural(trigger.attempts, 'attempt')}, a lease of ${trigger.lease_seconds} s`])),
    trigger.output && !removal && card('Why it waits', await waits(view, trigger)),
    card('Runs', view.later(async () => {
      const { items, next } = await view.page(['runs'], { trigger: name, order: 'desc' });
      return [runTable(view, items, 'It has not run yet.'), pager(view, next)];
    })),
  ];
}

async function waits(view, { trigger, output }) {
  const [keys, selection] = await Promise.all([view.get(['artifacts', output, 'schema']).then(keysOf), readSelection(view, output)]);
  return [
    keys.length > 0 && h('div.toolbar', selectionForm(view, { name: output, keys, selection }, 'Explain')),
    !selection.error && view.later(async () => {
      if (selection.one) return explanation(view, await explain(view, trigger, selection.query));
      const { items, next } = await view.get(['artifacts', output, 'missing'], selection.query, { order: 'desc', limit: EXPLAINED_GAPS });
      const row = async ({ partitions }) => ({
        key: JSON.stringify(partitions),
        cells: [partitionLink(output, partitions), verdict(await explainPartition(view, trigger, partitions))],
      });
      return [
        table([`Missing from ${output}`, 'Why'], await Promise.all(items.map(row)), `Nothing that is due is missing from ${output}.`),
        next && nothing(h('a', { href: href(['artifacts', output], selection.query, { tab: 'missing' }) }, 'All missing partitions')),
      ];
    }),
  ];
}
