// Backfills and their progress.

import { cancelBackfill } from '../actions/actions.js';
import { on } from '../core/api.js';
import { h } from '../core/dom.js';
import { number, plural } from '../core/format.js';
import { href } from '../core/route.js';
import { exactly, whereQuery, whereText } from '../core/selection.js';
import { folded } from '../parts/lineage.js';
import { badge, buttons, card, code, fields, heading, linkTo, muted, paged, pairs, table } from '../parts/widgets.js';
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

/** A backfill is done once its runs have ended, well or not. */
function stateBadge({ state, progress: runs = {}, not_ready: notReady, not_due: notDue = 0 }) {
  if (state !== 'done') return badge(state);
  if (runs.failed > 0) return badge('failed', runs.succeeded > 0 ? 'partly failed' : 'failed');
  return runs.cancelled > 0 || notReady > notDue ? badge('missing', 'done, with gaps') : badge('done');
}

const scope = ({ only, where }) => [`${only ?? 'missing'} partitions `, where && code(whereText(where))];

export async function backfillsPage(view) {
  const { shown, links } = paged(view, (await view.all(['backfills'])).reverse(), PAGE_SIZE);
  const row = backfill => ({
    key: backfill.id,
    cells: [
      stateBadge(backfill), linkTo('backfills', backfill.id, h('span.id', backfill.id)), linkTo('triggers', backfill.trigger),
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
  const isOpen = backfill.state === 'planning' || backfill.state === 'running';
  return [
    heading({ trail: [['Backfills', href(['backfills'])]], title: id, badges: stateBadge(backfill), aside: buttons(isOpen && cancelBackfill(view, id)) }),
    card('Backfill', fields(
      ['Trigger', linkTo('triggers', backfill.trigger)],
      ['Covers', scope(backfill)],
      ['Planned', `${plural(backfill.partitions, 'partition')} in ${plural(backfill.runs, 'run')}`],
      ['Started at', backfill.position && linkTo('history', backfill.position, `#${number(backfill.position)}`)],
      ['Error', backfill.error && h('pre.error', backfill.error)],
      ['Progress', progress(backfill)],
      ['Under way', backfill.underway > 0 && `${plural(backfill.underway, 'partition')} left to runs that were already open`],
      ['Not ready', backfill.not_ready > 0 && notReady(view, backfill)])),
    runsCard(view, { backfill: id }),
  ];
}

function notReady(view, { trigger, where, only, not_ready: count, not_ready_sample: sample = [] }) {
  const why = partitions => h('li', h('a.plain', { href: href(['triggers', trigger], exactly(partitions)) }, pairs(partitions)));
  return [
    `${plural(count, 'partition')} left out for lack of inputs`,
    folded(sample.map(why)),
    count > sample.length && h('p', muted(`The first ${number(sample.length)} are listed. `), view.later(async () => {
      const { output } = await view.get(['triggers', trigger]).catch(on([404], {}));
      return output && h('a', { href: href(['artifacts', output], whereQuery(where), { tab: only === 'stale' ? 'stale' : 'missing' }) }, 'See all that are still to be built');
    }, h('span'))),
  ];
}
