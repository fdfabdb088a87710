// Events of the log as rows.

import { h } from '../core/dom.js';
import { number, plural, utc } from '../core/format.js';
import { href } from '../core/route.js';
import { keysOf } from '../core/selection.js';
import { runPartitions } from './runs.js';
import { partitionLink, partitionOf, versionLink, windowText } from './versions.js';
import { badge, linkTo, muted, pager, pairs, position, table } from './widgets.js';

const LISTED_KEYS = 8;

/** A page of history, newest first. */
export async function eventTable(view, ...filters) {
  const { items, next } = await view.page(['events'], { order: 'desc' }, ...filters);
  return [eventRows(items), pager(view, next)];
}

/** An auditor needs each event's exact time and whole reason, and can open the rest. */
export function eventRows(events) {
  return table(['Position', 'Event', 'Of', 'Detail', 'By', 'When'], events.map(event => ({
    key: event.position,
    cells: [
      position(event.position), kind(event), subject(event), h('span.row', detail(event)), muted(event.actor),
      h('a.plain', { href: href(['history', event.position]), title: 'Show the whole event' }, h('time', { datetime: event.time }, utc(event.time))),
    ],
  })), 'No events match.');
}

function kind(event) {
  if (event.type === 'publish') return badge(event.flagged ? 'flagged' : 'landed');
  if (event.type === 'delete') return badge('deleted');
  if (event.type === 'waive') return badge('waived');
  if (event.type === 'late') return badge('late');
  if (event.type === 'caught_up') return badge('landed', 'caught up');
  if (event.state) return badge(event.state.state, event.type);
  return badge('other', event.type);
}

function subject({ artifact, trigger, set }) {
  if (artifact) return linkTo('artifacts', artifact);
  return trigger ? linkTo('triggers', trigger) : set;
}

function detail(event) {
  const { state: run, backfill, keys } = event;
  const reason = text => text && h('span.reason', text);
  if (event.type === 'publish') return [partitionOf(event), versionLink(event), reason(event.reason)];
  if (event.type === 'delete') return [pairs(event.partitions), versionLink(event), reason(event.reason)];
  if (event.type.endsWith('waive')) return [partitionLink(event.artifact, event.partitions), reason(event.reason)];
  if (event.type.startsWith('artifact.')) return reason(event.reason);
  if (event.deadline) return [partitionLink(event.artifact, event.partitions), muted(`${number(event.deadline.count)} missing at ${utc(event.deadline.due)}`)];
  if (event.type === 'trigger.tick') return muted(windowText(event.window));
  if (event.through) return muted(`deadlines checked through ${utc(event.through)}`);
  if (event.schema) return keysOf(event.schema).map(({ name, kind }) => `${name} (${kind})`).join(', ') || muted('unpartitioned');
  // An event has no error_line, so an error of several lines is left to the run's page.
  if (run) return [runPartitions(run), linkTo('runs', run.id, run.state), run.state !== 'running' && !run.error?.includes('\n') && reason(run.error)];
  if (backfill) return [linkTo('backfills', backfill.id, backfill.state), muted(plural(backfill.runs, 'run'))];
  if (keys) return [keys.slice(0, LISTED_KEYS).join(', '), keys.length > LISTED_KEYS && muted(`and ${number(keys.length - LISTED_KEYS)} more`)];
  return null;
}
