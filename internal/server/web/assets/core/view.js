// A View is one drawing of one route: its reads, and the parts still loading.

import { Problem, on, query } from './api.js';
import { h, present } from './dom.js';
import { read } from './reads.js';

let placeholders = 0;

export class View {
  #pending = new Set();
  #triggers = null;

  constructor({ path, params }, signal) {
    this.path = path;
    this.params = params;
    this.signal = signal;
    this.asOf = params.get('as_of');
    /** The head of the log at the moment shown. */
    this.head = null;
    /** Who is looking, and what they may do. */
    this.caller = null;
    /** A failure that drawing again may mend, and whether it leaves too little to show. */
    this.failure = null;
    this.isCutOff = false;
  }

  /** Whether to offer a type of request. The past cannot be changed. */
  may(type) {
    return !this.asOf && this.caller.may.includes(type);
  }

  /** Every trigger that the token may see. */
  triggers() {
    return this.#triggers ??= this.all(['triggers']).catch(on([403], []));
  }

  /** Reads from the API at the moment shown. */
  get(path, ...parameters) {
    return read(path, query({ as_of: this.asOf }, ...parameters), this.signal);
  }

  /** Reads every page of a list. */
  async all(path, ...parameters) {
    const items = [];
    let cursor;
    do {
      const page = await this.get(path, ...parameters, { limit: 10000, cursor });
      items.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return items;
  }

  /** Reads the page of a list that the address names. */
  page(path, ...parameters) {
    return this.get(path, { limit: 25, cursor: this.params.get('cursor') }, ...parameters);
  }

  /** Stands in for a part that loads by itself, so that a slow or failing read holds up nothing else. */
  later(draw, placeholder = h('div.loading', 'Loading…')) {
    placeholder.dataset.key = `loading-${placeholders++}`;
    const done = draw().catch(error => this.#explain(error)).then(part => placeholder.replaceWith(...present(part)));
    this.#pending.add(done);
    return placeholder;
  }

  /** Resolves once every part has loaded, those that other parts began included. */
  async settled() {
    for (const done of this.#pending) await done;
  }

  #explain(error) {
    if (error.name === 'AbortError') return null;
    if (!(error instanceof Problem)) reportError(error);
    if (error.passing) this.failure = error;
    this.isCutOff ||= error.status === 0;
    return h('p.problem', error.message, error.passing && '; trying again');
  }
}
