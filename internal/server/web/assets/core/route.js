// The address after "#" is the whole state of the page, so any view can be shared.

import { query } from './api.js';

/** The present route: path segments and parameters. */
export function route() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  // Names hold only characters that need no escaping.
  const segments = path.split('/').filter(Boolean);
  return { path: segments.length ? segments : ['status'], params: new URLSearchParams(search) };
}

/** A link to a page, at the moment now shown. */
export function href(path, ...parameters) {
  const search = query({ as_of: route().params.get('as_of') }, ...parameters).toString();
  return `#/${path.join('/')}${search && '?'}${search}`;
}

/** A link to this page with some parameters changed, from the start of its list. */
export function here(...changes) {
  const { path, params } = route();
  return href(path, params, { cursor: null, page: null }, ...changes);
}

/** Goes to a link. */
export function go(link) {
  location.hash = link;
}

/** Goes to a link in place of this one, as while typing or dragging. */
export function replace(link) {
  location.replace(link);
}
