// Triggers, and what each is waiting for.

import { h } from '../core/dom.js';
import { href } from '../core/route.js';
import { isPinned, keysOf, selectionOf, whereText } from '../core/selection.js';
import { selectionForm } from '../parts/filters.js';
import { explain, explainPartition, explanation, runTable, verdict } from '../parts/runs.js';
import { partitionLink } from '../parts/versions.js';
import { badge, card, code, fields, heading, linkTo, muted, nothing, pager, table, when } from '../parts/widgets.js';

const COUNTED_RUNS = 99;
const EXPLAINED_GAPS = 8;

const stateBadge = trigger => trigger.paused ? badge('paused') : badge('ready', 'active');

const outputOf = ({ output }) => output ? linkTo('artifacts', output) : muted('a run for each landing');

export async function triggersPage(view) {
  const { items, next } = await view.page(['triggers']);
  const row = trigger => ({
    key: trigger.trigger,
    cells: [
      h('strong', linkTo('triggers', trigger.trigger)),
      stateBadge(trigger),
      trigger.inputs.length > 0 ? h('span.row', trigger.inputs.map(input => linkTo('artifacts', input.artifact))) : muted('backfills only'),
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
    const { items, next } = await view.get(['runs'], { trigger, state, limit: COUNTED_RUNS });
    return items.length > 0 && h('a.plain', { href: href(['runs'], { trigger, state }) }, badge(state, `${items.length}${next ? '+' : ''} ${state}`));
  }, h('span'))));
}

export async function triggerPage(view, name) {
  const trigger = await view.get(['triggers', name]);
  const input = ({ artifact, where, mapping, optional }) => h('div.row',
    linkTo('artifacts', artifact), optional && muted('optional'), where && code(whereText(where)), mapping && code(JSON.stringify(mapping)));
  return [
    heading({ trail: [['Triggers', href(['triggers'])]], title: name, badges: [stateBadge(trigger), openRuns(view, name)] }),
    card('Definition', fields(
      ['Reads', trigger.inputs.map(input)],
      ['Makes', outputOf(trigger)],
      ['On a republish', { latest: 'run again, with the latest inputs', each: 'run once for each', ignore: 'do nothing' }[trigger.on_republish]],
      ['Limits', `${trigger.concurrency} at once, ${trigger.attempts} attempts, a lease of ${trigger.lease_seconds} s`])),
    trigger.output && card('Why it waits', await waits(view, trigger)),
    card('Runs', view.later(async () => {
      const { items, next } = await view.page(['runs'], { trigger: name, order: 'desc' });
      return [runTable(view, items, 'It has not run yet.'), pager(view, next)];
    })),
  ];
}

async function waits(view, { trigger, output }) {
  const keys = keysOf(await view.get(['artifacts', output, 'schema']));
  const selection = selectionOf(view.params);
  return [
    keys.length > 0 && h('div.toolbar', selectionForm(view, keys, 'Explain')),
    view.later(async () => {
      if (keys.every(key => isPinned(selection, key.name))) return explanation(view, await explain(view, trigger, selection));
      const { items, next } = await view.get(['artifacts', output, 'missing'], selection, { order: 'desc', limit: EXPLAINED_GAPS });
      const row = async ({ partitions }) => ({
        key: JSON.stringify(partitions),
        cells: [partitionLink(output, partitions), verdict(await explainPartition(view, trigger, partitions))],
      });
      return [
        table([`Missing from ${output}`, 'Why'], await Promise.all(items.map(row)), `Nothing that is due is missing from ${output}.`),
        next && nothing(h('a', { href: href(['artifacts', output], selection, { tab: 'missing' }) }, 'All missing partitions')),
      ];
    }),
  ];
}
