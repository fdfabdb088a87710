// Backfills and their progress.

import { h } from '../core/dom.js';
import { number, plural } from '../core/format.js';
import { href } from '../core/route.js';
import { exactly, whereText } from '../core/selection.js';
import { folded } from '../parts/lineage.js';
import { badge, card, code, fields, heading, linkTo, muted, paged, pairs, position, table } from '../parts/widgets.js';
import { runsCard } from './runs.js';

const PAGE_SIZE = 25;
const STATES = ['succeeded', 'failed', 'running', 'waiting', 'superseded', 'cancelled'];

function progress({ progress: runs = {} }) {
  const states = STATES.filter(state => runs[state] > 0);
  if (states.length === 0) return muted('no runs');
  return [
    h('div.progress', { 'aria-hidden': 'true' }, states.map(state => h('span', { 'data-state': state, style: `flex-grow: ${runs[state]}` }))),
    h('span.row', states.map(state => badge(state, `${number(runs[state])} ${state}`))),
  ];
}

const scope = ({ only, where }) => [`${only ?? 'missing'} partitions `, where && code(whereText(where))];

export async function backfillsPage(view) {
  const { shown, links } = paged(view, (await view.all(['backfills'])).reverse(), PAGE_SIZE);
  const row = backfill => ({
    key: backfill.id,
    cells: [
      badge(backfill.state), linkTo('backfills', backfill.id, h('span.id', backfill.id)), linkTo('triggers', backfill.trigger),
      scope(backfill), progress(backfill), number(backfill.not_ready),
    ],
  });
  return [
    heading({ title: 'Backfills', note: 'A backfill runs a trigger over past partitions.' }),
    h('section.card',
      table(['State', 'Backfill', 'Trigger', 'Covers', 'Progress', 'Not ready'], shown.map(row), ['No backfills yet. ', code('ledgerctl backfill --help'), ' shows how to start one.']),
      links),
  ];
}

export async function backfillPage(view, id) {
  const backfill = await view.get(['backfills', id]);
  const why = partitions => h('li', h('a.plain', { href: href(['triggers', backfill.trigger], exactly(partitions)) }, pairs(partitions)));
  return [
    heading({ trail: [['Backfills', href(['backfills'])]], title: id, badges: badge(backfill.state) }),
    card('Backfill', fields(
      ['Trigger', linkTo('triggers', backfill.trigger)],
      ['Covers', scope(backfill)],
      ['Planned', `${plural(backfill.partitions, 'partition')} in ${plural(backfill.runs, 'run')}`],
      ['Started at', backfill.position && position(backfill.position)],
      ['Error', backfill.error && h('pre.error', backfill.error)],
      ['Progress', progress(backfill)],
      ['Under way', backfill.underway > 0 && `${plural(backfill.underway, 'partition')} left to runs that were already open`],
      ['Not ready', backfill.not_ready > 0 && [`${plural(backfill.not_ready, 'partition')} left out for lack of inputs`, folded((backfill.not_ready_sample ?? []).map(why))]])),
    runsCard(view, { backfill: id }),
  ];
}
