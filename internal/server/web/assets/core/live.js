// Notices that the ledger has changed, or has stopped answering.

import { call } from './api.js';

const BEAT_MS = 500;
const BEAT_TIMEOUT_MS = 4000;

/**
 * Asks for the head of the log over and over. Unlike a stream of events, that shows a server
 * that hangs, sees what a confined token is not sent, and costs the same at any write rate.
 */
export class Heartbeat {
  /** The last head heard, and why the last beat failed if it did. */
  head = null;
  problem = null;
  #beat = Promise.withResolvers();

  async run(signal, onBeat) {
    while (!signal.aborted) {
      await sleep(BEAT_MS);
      await visible();
      try {
        this.head = await call(['head'], '', { signal, timeout: BEAT_TIMEOUT_MS });
        this.problem = null;
      } catch (problem) {
        this.problem = problem;
      }
      if (!signal.aborted) onBeat();
      this.#beat.resolve();
      this.#beat = Promise.withResolvers();
    }
  }

  next() {
    return this.#beat.promise;
  }
}

/** Has the page read and drawn again at once. */
export const redraw = () => dispatchEvent(new Event('redraw'));

export const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/** Resolves once the tab can be seen. */
export async function visible() {
  while (document.hidden) await new Promise(resolve => document.addEventListener('visibilitychange', resolve, { once: true }));
}
