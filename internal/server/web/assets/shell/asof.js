// The bar that says which moment the page shows, and rewinds it.

import { number, utc } from '../core/format.js';
import { go, here, replace, route } from '../core/route.js';

const DRAG_DELAY_MS = 100;

const [bar, status, slider, moment, text, goLive] =
  ['as-of', 'status', 'rewind', 'moment', 'as-of-text', 'go-live'].map(id => document.getElementById(id));
let dragTimer = null;

/** Shows where the view stands in a log that ends at `latest`. */
export function showMoment({ head, asOf }, latest) {
  if (dragTimer) return;
  slider.max = latest.position;
  slider.value = head.position;
  slider.ariaValueText = `position ${head.position} of ${latest.position}`;
  moment.textContent = asOf
    ? `#${number(head.position)} of ${number(latest.position)}${head.time ? ` · ${utc(head.time)}` : ''}`
    : `#${number(head.position)}${head.position > 0 ? ' · drag to rewind' : ''}`;
}

/** Says whether the page is live. */
export function showStatus(problem) {
  const asOf = route().params.get('as_of');
  let [state, label] = asOf ? ['past', 'Rewound'] : ['live', 'Live'];
  if (problem?.passing) [state, label] = ['offline', 'Offline, retrying'];
  if (problem?.status === 401) [state, label] = ['locked', 'Locked'];
  if (status.textContent !== label) status.textContent = label;
  status.dataset.state = bar.dataset.state = state;
  goLive.hidden = !asOf;
  if (text.defaultValue !== (asOf ?? '')) text.value = text.defaultValue = asOf ?? '';
}

/** Moves the page by some events; past the end it is live. */
export function step(events) {
  slider.valueAsNumber += events;
  rewindToSlider();
}

export function backToLive() {
  text.value = '';
  go(here({ as_of: null }));
}

function rewindToSlider() {
  dragTimer = null;
  // Leaving the present is one step of the browser's history; moving about the past is none.
  const move = route().params.has('as_of') ? replace : go;
  move(here({ as_of: slider.value === slider.max ? null : slider.value }));
}

/** Takes the punctuation out of a position such as #1,200. The server reads times. */
const readMoment = typed => /^#?[\d,]+$/.test(typed) ? typed.replace(/\D/g, '') : typed;

slider.oninput = () => {
  moment.textContent = `#${number(slider.valueAsNumber)} of ${number(Number(slider.max))}`;
  dragTimer ??= setTimeout(rewindToSlider, DRAG_DELAY_MS);
};
text.form.onsubmit = event => {
  event.preventDefault();
  go(here({ as_of: readMoment(text.value.trim()) }));
};
goLive.onclick = backToLive;
