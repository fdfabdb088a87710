// An artifact's record: the deadlines that it has missed, and by how much.

import { h } from '../core/dom.js';
import { duration, number, plural, utc } from '../core/format.js';
import { partitionLink } from './versions.js';
import { badge, muted, nothing, table } from './widgets.js';

const DAYS = 30;
const MOST_EVENTS = 1000;
const LISTED = 50;

export async function punctuality(view, { name }) {
  const now = view.asOf ? Date.parse(view.head.time) : Date.now();
  const since = new Date(now - DAYS * 86_400_000).toISOString();
  const { items, next } = await view.get(['events'], { artifact: name, type: ['late', 'caught_up'], since, order: 'desc', limit: MOST_EVENTS });
  const windowOf = event => JSON.stringify(event.partitions);
  const caughtUp = new Map(items.filter(event => event.type === 'caught_up').map(event => [windowOf(event), event]));
  const misses = items.filter(event => event.type === 'late');
  const row = miss => {
    const end = caughtUp.get(windowOf(miss));
    const outcome = end ? badge('landed', `${duration(Date.parse(end.time) - Date.parse(miss.deadline.due))} late`) : badge('late', 'not caught up');
    return { key: miss.position, cells: [partitionLink(name, miss.partitions), muted(utc(miss.deadline.due)), number(miss.deadline.count), outcome] };
  };
  if (misses.length === 0) return nothing(`No missed deadline has been logged in the last ${DAYS} days.`);
  return [
    h('p.notice', `${next ? 'At least ' : ''}${plural(misses.length, 'deadline')} missed in the last ${DAYS} days.`, misses.length > LISTED && muted(`The newest ${LISTED} are listed.`)),
    table(['Window', 'Due', 'Missing then', 'Outcome'], misses.slice(0, LISTED).map(row)),
  ];
}
