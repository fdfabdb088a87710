// The kinds of item in the ledger's status.

import { plural } from '../core/format.js';
import { badge } from './widgets.js';

// The worst comes first. Each has the state that it is drawn as, a label, and what it counts.
const KINDS = new Map([
  ['broken', ['failed', 'broken', 'trigger']],
  ['failed', ['failed', 'failed', 'run']],
  ['late', ['late', 'late', 'partition']],
  ['no_worker', ['missing', 'no worker', 'waiting run']],
  ['no_output', ['missing', 'no output', 'run']],
  ['flagged', ['flagged', 'flagged', 'version']],
]);
const ORDER = [...KINDS.keys()];

/** Reads the status: the worst kind first, and within a kind the oldest. */
export async function readConcerns(view) {
  return (await view.get(['status'])).items.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
}

export const concernState = ({ kind }) => KINDS.get(kind)[0];

export const concernLabel = ({ kind }) => KINDS.get(kind)[1];

export const concernBadge = concern => badge(concernState(concern), concernLabel(concern));

export const concernCount = ({ kind, count }) => plural(count, KINDS.get(kind)[2]);
