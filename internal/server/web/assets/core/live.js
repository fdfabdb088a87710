// Waits for the ledger to change.

import { query, request } from './api.js';

// Windows end, and partitions become missing, without any event.
const LONGEST_WAIT_MS = 30_000;

/**
 * Resolves at the first event after a position. The stream is then dropped:
 * the page reads what it needs, so its work does not grow with the write rate.
 */
export async function nextEvent(position, signal) {
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), LONGEST_WAIT_MS);
  // A browser allows one server few connections, so a hidden tab gives its own up.
  document.addEventListener('visibilitychange', () => done.abort(), { signal: done.signal });
  try {
    const response = await request(['watch'], query({ after: position }), AbortSignal.any([signal, done.signal]));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done;) {
      if (chunk.value.includes('data:')) return;
    }
  } catch {
    // The redraw that follows meets the same fault, and shows it.
  } finally {
    clearTimeout(timer);
    done.abort();
  }
}

export const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/** Resolves once the tab can be seen. */
export async function visible() {
  while (document.hidden) await new Promise(resolve => document.addEventListener('visibilitychange', resolve, { once: true }));
}
