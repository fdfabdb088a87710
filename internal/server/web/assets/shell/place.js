// Keeps the scrolling and the focus of each entry of the browser's history.

import { route } from '../core/route.js';

const main = document.getElementById('main');
const places = new Map();
// The entry whose page is on show.
let shown = null;

history.scrollRestoration = 'manual';

const title = () => main.querySelector('h1')?.textContent;

function focusSelector() {
  const focused = document.activeElement;
  if (focused.closest('.heat')) return '.heat';
  return focused.matches('main a[href]') ? `a[href="${CSS.escape(focused.getAttribute('href'))}"]` : null;
}

/** Notes where the user was, and returns the steps that put them in the right place on the next page. */
export function leavePlace() {
  const [left, leftTitle] = [shown, title()];
  if (left) places.set(left.id, { top: scrollY, focus: focusSelector() });
  if (!history.state) history.replaceState({ id: Math.random() }, '');
  const { params } = route();
  const entry = { id: history.state.id, page: params.get('cursor') ?? params.get('page') };
  const known = places.get(entry.id);
  shown = null;
  return {
    shown() {
      shown = entry;
      if (!known && title() !== leftTitle) scrollTo(0, 0);
      // The link that was followed has gone; the next Tab should start from the content.
      if (leftTitle && document.activeElement === document.body) main.focus({ preventScroll: true });
    },
    settled() {
      if (known?.focus) main.querySelector(known.focus)?.focus({ preventScroll: true });
      if (known) scrollTo(0, known.top);
      else if (left && entry.page !== left.page && title() === leftTitle) main.querySelector('.pager')?.closest('.card').scrollIntoView();
    },
  };
}
