// What can be done from the page. Each function returns a button, or false where it is not on offer.

import { Problem, post, query } from '../core/api.js';
import { h } from '../core/dom.js';
import { ledgerctl, number, plural } from '../core/format.js';
import { read } from '../core/reads.js';
import { go, href } from '../core/route.js';
import { selectionFlags } from '../core/selection.js';
import { pairs, table } from '../parts/widgets.js';
import { actionButton } from './dialog.js';

const MOST_WAIVED = 1000;

/** Sends requests, all or none, and fails with the reason of the one that was refused. */
async function send(requests, parameters, key) {
  const answer = await post(['events', 'batch'], { atomic: requests.length > 1, ...parameters }, requests, key);
  const refused = answer.items.find(verdict => verdict.status === 'rejected' && verdict.code !== 424);
  if (refused) throw new Problem(refused.code, refused.reason);
  return answer;
}

/** Makes a dry run of `requests(values)`, whose effect is `summary()` and, if asked for, the ledger's count of its impact. */
async function planRequests(requests, summary, { impact = false } = {}) {
  const answer = await send(requests({ reason: 'a dry run' }), { dry_run: true, impact });
  if (answer.items.every(verdict => verdict.status === 'unchanged')) return { effect: () => h('p', 'That is so already; nothing would change.') };
  return {
    effect: () => [h('p', summary()), answer.impact && impactTable(answer.impact)],
    apply: (values, key) => send(requests(values), {}, key),
  };
}

function impactTable({ artifacts, warnings = [], partial }) {
  const signed = n => n > 0 ? `+${number(n)}` : number(n);
  const row = ({ artifact, missing, stale, runs }) => ({ key: artifact, cells: [artifact, signed(missing), signed(stale), number(runs)] });
  return [
    table(['Artifact', 'Missing', 'Stale', 'Runs started'], (artifacts ?? []).map(row), 'Nothing turns missing or stale, and no run starts.'),
    warnings.map(warning => h('p.problem', warning)),
    partial && h('p.muted', 'The count was cut short, so it may do more.'),
  ];
}

const reasonField = required => () => h('label.control', { 'data-key': 'reason' }, h('span', 'Reason'), h('input', { name: 'reason', type: 'text', required, autocomplete: 'off' }));

/** An action that is one request about a run, a trigger or a backfill. */
function simple(view, request, label, title, summary, words) {
  return actionButton(view, { type: request.type, label, title, command: () => ledgerctl(words), plan: () => planRequests(() => [request], () => summary) });
}

export const retryRun = (view, run) => simple(view, { type: 'run.retry', run }, 'Retry', `Retry run ${run}`,
  'The run goes back to waiting, with fresh attempts.', ['runs', 'retry', run]);

export const cancelRun = (view, run) => simple(view, { type: 'run.cancel', run }, 'Cancel run', `Cancel run ${run}`,
  'The run ends, and a worker that has it stops. What it has published stays.', ['runs', 'cancel', run]);

export const pauseTrigger = (view, trigger) => simple(view, { type: 'trigger.pause', trigger }, 'Pause', `Pause ${trigger}`,
  'Runs that are going finish. Others wait until you resume it.', ['trigger', 'pause', trigger]);

export const resumeTrigger = (view, trigger) => simple(view, { type: 'trigger.resume', trigger }, 'Resume', `Resume ${trigger}`,
  'Its waiting runs become free to start.', ['trigger', 'resume', trigger]);

export const cancelBackfill = (view, backfill) => simple(view, { type: 'backfill.cancel', backfill }, 'Cancel backfill', `Cancel backfill ${backfill}`,
  'Its waiting and running runs are cancelled.', ['backfill', 'cancel', backfill]);

export function deleteVersion(view, { artifact, version, partitions }) {
  const requests = ({ reason }) => [{ type: 'delete', artifact, version, reason }];
  return actionButton(view, {
    type: 'delete', label: 'Delete', title: `Delete version ${version} of ${artifact}`, fields: reasonField(false),
    command: ({ reason }) => ledgerctl('delete', artifact, version, reason && ['--reason', reason]),
    plan: () => planRequests(requests, () => ['The version of ', pairs(partitions), ' is withdrawn for good. Its data is not touched.'], { impact: true }),
  });
}

/** Waives the missing partitions of a selection that the server has read, or takes its waivers back. */
function changeWaivers(view, artifact, selection, { type, label, list, parameters, outcome, fields }) {
  return actionButton(view, {
    type, label, fields, title: `${label} partitions of ${artifact}`,
    command: ({ reason }) => ledgerctl(type, artifact, selectionFlags(selection), fields && ['--reason', reason || 'REASON']),
    async plan() {
      const { items, next } = await read(['artifacts', artifact, list], query(selection.query, parameters, { limit: MOST_WAIVED }));
      if (next) return { effect: () => h('p', `More than ${number(MOST_WAIVED)} partitions are ${list} here. Select fewer, or use the command.`) };
      if (items.length === 0) return { effect: () => h('p', `Nothing is ${list} here.`) };
      const requests = ({ reason }) => items.map(({ partitions }) => ({ type, artifact, partitions, reason }));
      return planRequests(requests, () => `${plural(items.length, 'partition')} ${outcome}.`, { impact: true });
    },
  });
}

export const waive = (view, artifact, selection) => changeWaivers(view, artifact, selection,
  { type: 'waive', label: 'Waive', list: 'missing', parameters: { ahead: true }, outcome: 'will no longer be waited for', fields: reasonField(true) });

export const unwaive = (view, artifact, selection) => changeWaivers(view, artifact, selection,
  { type: 'unwaive', label: 'Unwaive', list: 'waived', outcome: 'will be expected again' });

/** Runs one of some triggers over a selection that the server has read. */
export function backfill(view, triggers, selection, only = 'missing') {
  const choice = (label, name, value, choices) =>
    h('label.control', { 'data-key': name }, h('span', label), h('select', { name, value }, choices.map(text => h('option', text))));
  return triggers.length > 0 && actionButton(view, {
    type: 'backfill.start', label: 'Backfill', title: 'Backfill the selection',
    fields: () => [choice('Trigger', 'trigger', triggers[0], triggers), choice('Only', 'only', only, ['missing', 'stale', 'failed', 'all'])],
    command: values => ledgerctl('backfill', values.trigger, selectionFlags(selection), '--only', values.only),
    async plan(values) {
      const spec = { ...values, where: selection.where };
      const plan = await post(['backfills'], { dry_run: true }, spec);
      return {
        effect: () => [
          h('p', `${plural(plan.partitions, 'partition')} in ${plural(plan.runs, 'run')}.`),
          plan.not_ready > 0 && h('p', `${plural(plan.not_ready, 'partition')} left out for lack of inputs.`),
          plan.underway > 0 && h('p', `${plural(plan.underway, 'partition')} left to runs that are already open.`),
        ],
        apply: plan.runs > 0 && (async (_, key) => go(href(['backfills', (await post(['backfills'], {}, spec, key)).id]))),
      };
    },
  });
}
