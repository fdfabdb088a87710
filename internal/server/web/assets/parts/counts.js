// What a tally of partitions means, and how it looks.

import { h } from '../core/dom.js';
import { number, percent } from '../core/format.js';
import { badge } from './widgets.js';

const LABELS = { landed: 'landed', missing: 'missing', late: 'late', waived: 'waived', stale: 'stale', running: 'running', failed: 'failed', open: 'not due' };
const BY_URGENCY = ['failed', 'running', 'late', 'stale', 'missing', 'waived', 'landed', 'open'];

/** Late partitions are among the missing ones, as stale ones are among those that have landed. */
export function countOf(counts, state) {
  return state === 'open' ? counts.defined - counts.landed - counts.missing - countOf(counts, 'waived') : counts[state] ?? 0;
}

/** The most urgent state among the partitions counted, or "none" without any. */
export const stateOf = counts => BY_URGENCY.find(state => countOf(counts, state) > 0) ?? 'none';

export const stateBadge = counts => stateOf(counts) !== 'none' && badge(stateOf(counts), LABELS[stateOf(counts)]);

export function describe(counts) {
  const found = Object.keys(LABELS).filter(state => countOf(counts, state) > 0);
  const amount = state => counts.defined === 1 ? '' : `${number(countOf(counts, state))} `;
  return found.map(state => amount(state) + (state === 'late' && counts.defined > 1 ? 'of them late' : LABELS[state])).join(', ') || 'not expected';
}

/** The share of what is due that has landed. */
export function completeness({ landed, missing }) {
  return landed + missing > 0 ? percent(landed, landed + missing) : '–';
}

/** The attributes that paint an element of class "cell". One gap in thousands still shows. */
export function paint(counts) {
  const { landed, defined } = counts;
  const state = stateOf(counts);
  const filled = Math.min(65, Math.max(15, Math.round(100 * landed / defined)));
  const isPartial = ['late', 'missing', 'waived', 'landed'].includes(state) && landed > 0 && landed < defined;
  return { 'data-state': state, style: isPartial && `--filled: ${filled}%` };
}

/** The totals, which are also the heat map's legend. */
export function totals(counts) {
  return h('dl.totals',
    h('div.total', h('dt', 'complete'), h('dd', completeness(counts))),
    Object.entries(LABELS).map(([state, label]) => h('div.total', { 'data-total': state, class: countOf(counts, state) === 0 && 'zero' },
      h('dt', h('span.cell', { 'data-state': state }), label), h('dd', number(countOf(counts, state))))));
}

/** Badges for whatever needs attention. */
export function troubles(counts) {
  return ['failed', 'late', 'missing', 'stale', 'running'].filter(state => counts[state] > 0)
    .map(state => badge(state, `${number(counts[state])} ${state}`));
}

/** One row of small cells, for a list. */
export function strip(coverage) {
  const bands = [coverage.columns, coverage.rows, [coverage]].find(candidates => candidates?.length > 0);
  return h('span.strip', { role: 'img', 'aria-label': describe(coverage) },
    bands.map(band => h('span.cell', { ...paint(band), title: [band.label, describe(band)].filter(Boolean).join(': ') })));
}
