// The log, newest first.

import { Problem } from '../core/api.js';
import { h } from '../core/dom.js';
import { number } from '../core/format.js';
import { go, here, href } from '../core/route.js';
import { eventRows, eventTable } from '../parts/events.js';
import { card, heading, tabs } from '../parts/widgets.js';

const FILTERS = ['artifact', 'trigger', 'actor'];

const typesOf = (noun, verbs) => verbs.split(' ').map(verb => `${noun}.${verb}`);

const KINDS = new Map([
  ['', ['All', []]],
  ['publishes', ['Publishes', ['publish']]],
  ['deletes', ['Deletes', ['delete']]],
  ['keys', ['Keys', ['declare', ...typesOf('keys', 'add remove'), ...typesOf('artifact', 'retire revive')]]],
  ['waivers', ['Waivers', ['waive', 'unwaive']]],
  ['deadlines', ['Deadlines', ['late', 'caught_up']]],
  ['triggers', ['Triggers', typesOf('trigger', 'set remove pause resume tick')]],
  ['runs', ['Runs', typesOf('run', 'create claim handover release finish expire supersede cancel retry')]],
  ['backfills', ['Backfills', typesOf('backfill', 'start plan cancel')]],
]);

export function historyPage(view) {
  const kind = KINDS.has(view.params.get('kind')) ? view.params.get('kind') : '';
  const [, type] = KINDS.get(kind);
  const filter = Object.fromEntries(FILTERS.map(name => [name, view.params.get(name)]));
  const onsubmit = event => {
    event.preventDefault();
    go(here(Object.fromEntries(FILTERS.map(name => [name, event.target.elements[name].value.trim()]))));
  };
  return [
    heading({
      title: 'History',
      note: 'Every event, newest first. A position rewinds the page to it.',
      aside: h('form.controls', { onsubmit, 'aria-label': 'Filter events' },
        FILTERS.map(name => h('label.control', h('span', name), h('input', { name, type: 'text', size: 12, value: filter[name], placeholder: 'any', autocomplete: 'off' }))),
        h('button', 'Filter')),
    }),
    h('section.card',
      tabs('Kinds of event', 'kind', kind, [...KINDS].map(([value, [label]]) => [value, label])),
      view.later(() => eventTable(view, filter, { type }))),
  ];
}

/** One event, whole. */
export async function eventPage(view, text) {
  const position = Number(text);
  const [event] = position >= 1 ? (await view.get(['events'], { after: position - 1, limit: 1 })).items : [];
  if (event?.position !== position) throw new Problem(404, `there is no event at position ${text} that this token may see`);
  return [
    heading({ trail: [['History', href(['history'])]], title: `Event #${number(position)}` }),
    h('section.card', eventRows([event])),
    card('As the log holds it', h('pre.document', JSON.stringify(event, null, 2))),
  ];
}
