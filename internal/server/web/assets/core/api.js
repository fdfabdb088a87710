// Calls the ledger's HTTP API.

const TOKEN = 'partledger.token';
export const LONGEST_TIMEOUT_MS = 120_000;

/** The bearer token. It lives in the browser's storage, and never in an address. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN),
  set(value, remember) {
    token.forget();
    (remember ? localStorage : sessionStorage).setItem(TOKEN, value);
  },
  forget() {
    sessionStorage.removeItem(TOKEN);
    localStorage.removeItem(TOKEN);
  },
};

/** An answer that is not a success. Status 0 means that none came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** Whether asking again, unchanged, may work. */
  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Makes a query from objects and other queries. Later ones win, and an empty value removes a name. */
export function query(...sources) {
  const result = new URLSearchParams();
  for (const source of sources) {
    const entries = source instanceof URLSearchParams ? [...source] : Object.entries(source ?? {});
    for (const [name] of entries) result.delete(name);
    for (const [name, values] of entries) {
      for (const value of [values].flat()) if (value != null && value !== '') result.append(name, value);
    }
  }
  return result;
}

export const address = (path, parameters) => `v1/${path.map(encodeURIComponent).join('/')}?${parameters}`;

// A proxy in between may answer with something other than a problem document.
export const refusal = (status, problem) => new Problem(status, problem.detail ?? `the server answered ${status}`);

/** Calls /v1/ and the given path segments, and reads the answer as JSON. */
export async function call(path, parameters, { signal, timeout, headers, ...options }) {
  try {
    const response = await fetch(address(path, parameters), {
      ...options,
      cache: 'no-store',
      headers: { ...headers, ...token.get() && { Authorization: `Bearer ${token.get()}` } },
      signal: AbortSignal.any([signal, AbortSignal.timeout(timeout)].filter(Boolean)),
    });
    if (response.ok) return await response.json();
    throw refusal(response.status, await response.json().catch(() => ({})));
  } catch (error) {
    if (error instanceof Problem) throw error;
    signal?.throwIfAborted();
    throw new Problem(0, 'the ledger does not answer');
  }
}

/** Sends a POST. The ledger acts once on all calls that have the same key. */
export function post(path, parameters, body, key) {
  return call(path, query(parameters), {
    method: 'POST', body: JSON.stringify(body), timeout: LONGEST_TIMEOUT_MS,
    headers: { 'Content-Type': 'application/json', ...key && { 'Idempotency-Key': key } },
  });
}

/** For a promise's catch: answers some statuses with a fallback, and passes other failures on. */
export const on = (statuses, fallback) => problem => statuses.includes(problem.status) ? fallback : Promise.reject(problem);
