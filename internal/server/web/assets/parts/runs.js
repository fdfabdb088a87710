// Runs as rows, and why work waits.

import { h } from '../core/dom.js';
import { number, plural, utc } from '../core/format.js';
import { exactly } from '../core/selection.js';
import { folded } from './lineage.js';
import { partitionLink } from './versions.js';
import { badge, linkTo, muted, pairs, table, when } from './widgets.js';

export function runPartitions({ id, output, partitions: [first, ...rest] }) {
  return [output && first ? partitionLink(output, first) : pairs(first), rest.length > 0 && linkTo('runs', id, `and ${number(rest.length)} more`)];
}

export const runBadge = run => run.mended ? badge('superseded', 'failed, since mended') : badge(run.state);

export function runTable(view, runs, none) {
  return table(['State', 'Run', 'Trigger', 'Partition', 'Note', 'Updated'], runs.map(run => ({
    key: run.id,
    cells: [
      runBadge(run),
      linkTo('runs', run.id, h('span.id', run.id)),
      linkTo('triggers', run.trigger),
      runPartitions(run),
      [run.attempt > 1 && muted(`attempt ${run.attempt} `), run.error ? h('span.reason.clipped', run.error_line) : run.backfill && muted('backfill')],
      when(view, run.updated),
    ],
  })), none);
}

/** What holds up a waiting run, as far as the ledger can know. */
export function whyWaiting(run, trigger, running, now) {
  const key = partitions => JSON.stringify(partitions);
  const own = new Set(run.partitions.map(key));
  if (trigger.paused) return 'Its trigger is paused.';
  if (run.released) return 'Its worker could not start the job, and gave the run back.';
  if (Date.parse(run.not_before) > now && !run.attempt) return `Its trigger delays it until ${utc(run.not_before)}.`;
  if (Date.parse(run.not_before) > now) return `Attempt ${run.attempt} failed, and the next may start at ${utc(run.not_before)}.`;
  if (running.some(other => other.partitions.some(partitions => own.has(key(partitions))))) {
    return 'An earlier run of the same partition is still going.';
  }
  if (running.length >= trigger.concurrency) return `Its trigger allows ${plural(trigger.concurrency, 'run')} at once, and that many are going.`;
  if (run.chain_step > 1) return 'Its backfill builds the earlier windows first, or no worker is free.';
  if (run.backfill) return 'It belongs to a backfill, which yields to live runs and has its own limit, or no worker is free.';
  return `No worker has claimed it yet. One starts with: ledgerctl work ${trigger.trigger} -- COMMAND`;
}

export const explain = (view, trigger, selection) => view.get(['triggers', trigger, 'explain'], selection);

export const explainPartition = (view, trigger, partitions) => explain(view, trigger, exactly(partitions));

/** One line that says why an output partition waits, or how its newest run went. */
export function verdict({ ready, reason, runs }) {
  const state = ready ? badge(runs[0]?.state ?? 'ready') : badge('waiting', 'not ready');
  return h('span.verdict', state, h('span.reason', `${reason[0].toUpperCase()}${reason.slice(1)}.`));
}

/** The verdict, each input's gaps, and the runs so far. */
export function explanation(view, answer) {
  const input = ({ artifact, optional, missing, present_count: present, missing_count: lacking, waived_count: waived }) => h('div.node',
    h('div.row', h('span', h('strong', linkTo('artifacts', artifact)), optional && muted(' optional')),
      badge(lacking > 0 ? 'missing' : 'landed', `${number(present)} of ${number(present + lacking)}`)),
    waived > 0 && h('div', badge('waived', `${number(waived)} waived`)),
    lacking > 0 && [h('h3', 'Missing'), folded(missing.map(partitions => h('li', partitionLink(artifact, partitions))))],
    lacking > missing.length && muted(`and ${number(lacking - missing.length)} not listed`));
  return h('div.explanation',
    verdict(answer),
    h('div.nodes', answer.inputs.map(input)),
    answer.runs.length > 0 && runTable(view, answer.runs));
}
