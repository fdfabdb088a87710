// The links at the top.

import { href, route } from '../core/route.js';
import { showSearch } from './search.js';

document.getElementById('skip').onclick = () => document.getElementById('main').focus();

/** Marks the present section, and keeps the moment in each link. */
export function showNavigation() {
  showSearch();
  for (const link of document.querySelectorAll('[data-section]')) {
    link.href = href([link.dataset.section]);
    link.ariaCurrent = link.dataset.section === route().path[0] ? 'page' : null;
  }
}
