// The heat map: time across, another key down. The server buckets it, so its
// size follows the screen and not the number of partitions.

import { h } from '../core/dom.js';
import { go, here } from '../core/route.js';
import { narrowed } from '../core/selection.js';
import { completeness, describe, paint } from './counts.js';

const NARROWEST_CELL_PX = 11;
const CHARACTER_PX = 8;
const TICK_GAP_PX = 30;
const PERIODS = ['hour', 'day', 'week', 'month', 'year'];
const HINT = 'Choose a cell to look closer. Arrow keys move, Enter opens, Backspace goes back.';

// Where the keyboard is, kept from one redraw of the same map to the next.
const cursor = { map: '', index: 0 };

const mapWidth = () => Math.max(document.getElementById('main').clientWidth - 250, 220);

/** The most columns and rows worth asking for. */
export function capacity(hasTime) {
  // 31 columns keep a month in days, and a day in hours.
  return { columns: Math.max(31, Math.min(120, Math.floor(mapWidth() / NARROWEST_CELL_PX))), rows: hasTime ? 40 : 120 };
}

export function heatMap(coverage) {
  const hasTime = coverage.columns?.length > 0;
  const spots = hasTime ? gridSpots(coverage) : coverage.rows.map(row => spot(coverage, row, row, null));
  const map = here({ as_of: null, tab: null });
  if (cursor.map !== map) Object.assign(cursor, { map, index: hasTime ? coverage.columns.length - 1 : 0 });
  cursor.index = Math.min(cursor.index, spots.length - 1);

  const cells = spots.map(({ counts, link, text }, index) => h('a.cell', {
    ...paint(counts), id: `cell-${index}`, class: index === cursor.index && 'cursor',
    role: 'gridcell', tabindex: -1, href: link, 'aria-label': text,
  }));
  const pointed = document.querySelector('.heat .cell:hover')?.id.slice('cell-'.length);
  const shown = pointed ?? (document.activeElement.matches('.heat') ? cursor.index : null);
  return [
    h('div.heat', {
      role: 'grid', tabindex: 0, class: hasTime ? 'timed' : 'tiled', 'aria-activedescendant': `cell-${cursor.index}`,
      'aria-label': `Partitions by ${[coverage.time_key, coverage.by].filter(Boolean).join(' and ')}`,
      style: hasTime && `--columns: ${coverage.columns.length}; --row-height: ${rowHeight(coverage.rows?.length)}px`,
      onkeydown: onKey,
      onfocus: () => readOut(cellAt(cursor.index)),
      onpointerover: event => readOut(event.target.closest('.cell')),
      onpointerleave: () => readOut(null),
    }, hasTime ? grid(coverage, cells) : tiles(coverage, cells)),
    h('div.caption', h('p', { id: 'readout' }, spots[shown]?.text ?? HINT), coverage.bucket && h('p', `One column: one ${PERIODS.includes(coverage.bucket) ? coverage.bucket : 'window'}`)),
  ];
}

const rowHeight = rows => !rows ? 56 : rows <= 10 ? 28 : rows <= 20 ? 22 : 16;

function gridSpots(coverage) {
  const { columns, rows, cells } = coverage;
  if (!rows?.length) return columns.map(column => spot(coverage, column, null, column));
  return rows.flatMap((row, r) => columns.map((column, c) => spot(coverage, cells[r][c], row, column)));
}

/** What a cell counts, says and leads to. Time narrows first, so that a row keeps its neighbours. */
function spot(coverage, counts, row, column) {
  const isOne = band => !band || band.from === band.to;
  const narrowsRow = row && (isOne(column) || !isOne(row));
  return {
    counts,
    text: `${[column && bandText(column), row && bandText(row)].filter(Boolean).join(' · ')}: ${describe(counts)}`,
    link: counts.defined > 0 && here(
      column && narrowed(coverage.time_key, column.from, column.to),
      narrowsRow && { ...narrowed(coverage.by, row.from, row.to), by: isOne(row) ? null : coverage.by }),
  };
}

const bandText = band => band.from === band.to ? band.from : `${band.from} to ${band.to}`;

const tickText = ({ label, from }) => label.includes('..') ? from : label.replace(/T(\d\d)$/, ' $1h');

function grid({ columns, rows, time_key: timeKey, by }, cells) {
  const every = Math.ceil(columns.length / Math.max(2, Math.floor(mapWidth() / (tickText(columns[0]).length * CHARACTER_PX + TICK_GAP_PX))));
  const ticks = columns.map((column, c) => c % every === 0 && h('a.tick', {
    role: 'columnheader', tabindex: -1, href: here(narrowed(timeKey, column.from, column.to)),
    style: `grid-column: ${c + 2} / span ${Math.min(every, columns.length - c)}`,
  }, (c === 0 || columns.length - c >= every * 0.7) && tickText(column)));
  const line = (row, r) => h('div.line', { role: 'row' },
    row ? h('a.label', { role: 'rowheader', tabindex: -1, title: row.label, href: here(narrowed(by, row.from, row.to), { by: null }) }, row.label) : h('span'),
    cells.slice(r * columns.length, (r + 1) * columns.length),
    h('span.share', { role: 'gridcell' }, row && completeness(row)));
  return [h('div.line', { role: 'row' }, ticks), rows?.length ? rows.map(line) : line(null, 0)];
}

function tiles({ rows }, cells) {
  cells.forEach((cell, r) => cell.append(h('span.tile', h('span.label', rows[r].label), h('span.share', describe(rows[r])))));
  return h('div.line', { role: 'row' }, cells);
}

const cellAt = index => document.getElementById(`cell-${index}`);

function readOut(cell) {
  document.getElementById('readout').textContent = cell?.ariaLabel ?? HINT;
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const cells = [...event.currentTarget.querySelectorAll('.cell')];
  const width = cells.filter(cell => cell.offsetTop === cells[0].offsetTop).length;
  const { index } = cursor;
  const first = index - index % width;
  const last = Math.min(first + width, cells.length) - 1;
  const target = {
    ArrowLeft: Math.max(first, index - 1), ArrowRight: Math.min(last, index + 1),
    ArrowUp: index - width, ArrowDown: index + width, Home: first, End: last,
  }[event.key];
  if (target !== undefined) moveCursor(event.currentTarget, cells[target] ? target : index);
  else if (event.key === 'Backspace') history.back();
  else if (event.key !== 'Enter' && event.key !== ' ') return;
  else if (cells[index].hash) go(cells[index].hash);
  event.preventDefault();
}

function moveCursor(map, index) {
  cellAt(cursor.index).classList.remove('cursor');
  cursor.index = index;
  const cell = cellAt(index);
  cell.classList.add('cursor');
  cell.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  map.setAttribute('aria-activedescendant', cell.id);
  readOut(cell);
}
