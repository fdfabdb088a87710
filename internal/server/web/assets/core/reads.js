// Queues the page's reads. Those that have had to wait share one call, since a list makes several for each row.

import { LONGEST_TIMEOUT_MS, address, call, query, refusal } from './api.js';

const MOST_SHARING = 100;
// Proxies often refuse an address of 8 KiB.
const MOST_CHARACTERS = 7000;

// A browser opens six connections to a server. Reads leave two for the heartbeat and for actions.
let freeConnections = 4;
let queue = [];
// The time-out doubles whenever it is reached, so a read that is merely slow succeeds in the end.
let timeout = 8000;

/** Sends a GET when its turn comes. */
export function read(path, parameters, signal) {
  return new Promise((resolve, reject) => {
    queue.push({ path, parameters, signal, resolve, reject, address: `/${address(path, parameters)}` });
    if (freeConnections > 0) serveQueue();
  });
}

async function serveQueue() {
  freeConnections--;
  while (queue.length > 0) {
    const [reads, began, allowed] = [takeReads(), performance.now(), timeout];
    await send(reads).catch(problem => reads.forEach(({ reject }) => reject(problem)));
    if (performance.now() - began >= allowed) timeout = Math.min(2 * allowed, LONGEST_TIMEOUT_MS);
  }
  freeConnections++;
}

/** The oldest read, and those behind it that can go with it. */
function takeReads() {
  const [first] = queue;
  let characters = 0;
  const apart = queue.findIndex(({ address: own, signal }, i) => {
    characters += query({ path: own }).toString().length + 1;
    return i > 0 && (signal !== first.signal || i === MOST_SHARING || characters > MOST_CHARACTERS);
  });
  return queue.splice(0, apart < 0 ? queue.length : apart);
}

async function send(reads) {
  const [{ path, parameters, signal, resolve }] = reads;
  if (reads.length === 1) return resolve(await call(path, parameters, { signal, timeout }));
  const { items } = await call(['reads'], query({ path: reads.map(one => one.address) }), { signal, timeout });
  items.forEach(({ code, body }, i) => code === 200 ? reads[i].resolve(body) : reads[i].reject(refusal(code, body)));
  queue = [...reads.slice(items.length), ...queue];
}
