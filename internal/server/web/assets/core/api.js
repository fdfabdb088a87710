// Calls the ledger's HTTP API.

const TOKEN = 'partledger.token';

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

/** Sends a GET to /v1/ and the given path segments. */
export async function request(path, parameters, signal) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const address = `v1/${path.map(encodeURIComponent).join('/')}?${parameters}`;
  const response = await fetch(address, { headers, signal, cache: 'no-store' }).catch(unreachable);
  if (response.ok) return response;
  // A proxy in between may answer with something other than a problem document.
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `the server answered ${response.status}`);
}

/** Like request, and reads the answer as JSON. */
export async function read(path, parameters, signal) {
  return (await request(path, parameters, signal)).json().catch(unreachable);
}

function unreachable(error) {
  throw error.name === 'AbortError' ? error : new Problem(0, 'the ledger cannot be reached');
}
