// The heat map: time across, another key down. The server buckets it, so its
// size follows the screen and not the number of partitions.

import { query } from '../core/api.js';
import { h } from '../core/dom.js';
import { go, here } from '../core/route.js';
import { narrowed } from '../core/selection.js';
import { completeness, describe, paint } from './counts.js';

const NARROWEST_CELL_PX = 11;
const CHARACTER_PX = 8;
const TICK_GAP_PX = 30;
const PERIODS = ['hour', 'day', 'week', 'month', 'year'];
const HINT = 'Choose a cell to look closer, or drag over a range. Arrow keys move, Shift selects, Enter opens.';

// Each map's cursor outlives redraws and visits to other pages. `anchor` is the other corner of a range being selected.
const cursors = new Map();
let cursor = null;

const mapWidth = () => Math.max(document.getElementById('main').clientWidth - 250, 220);

/** The most columns and rows worth asking for. */
export function capacity(hasTime) {
  // 31 columns keep a month in days, and a day in hours.
  return { columns: Math.max(31, Math.min(120, Math.floor(mapWidth() / NARROWEST_CELL_PX))), rows: hasTime ? 40 : 120 };
}

export function heatMap(coverage) {
  const hasTime = coverage.columns?.length > 0;
  const spots = spotsOf(coverage);
  const map = here({ as_of: null, tab: null });
  if (!cursors.has(map)) cursors.set(map, { index: hasTime ? coverage.columns.length - 1 : 0, anchor: null });
  cursor = cursors.get(map);
  cursor.width = hasTime ? coverage.columns.length : 1;
  cursor.index = Math.min(cursor.index, spots.length - 1);

  const cells = spots.map(({ counts, link, text }, index) => h('a.cell', {
    ...paint(counts), id: `cell-${index}`, class: cellClass(index), draggable: 'false',
    role: 'gridcell', tabindex: -1, href: link, 'aria-label': text,
  }));
  const pointed = document.querySelector('.heat .cell:hover')?.id.slice('cell-'.length);
  const shown = pointed ?? (document.activeElement.matches('.heat') ? cursor.index : null);
  return [
    h('div.heat', {
      role: 'grid', tabindex: 0, class: hasTime ? 'timed' : 'tiled', 'aria-activedescendant': `cell-${cursor.index}`,
      'aria-label': `Partitions by ${[coverage.time_key, coverage.by].filter(Boolean).join(' and ')}`,
      style: hasTime && `--columns: ${coverage.columns.length}; --row-height: ${rowHeight(coverage.rows?.length)}px`,
      onkeydown: event => onKey(event, coverage),
      onpointerdown: startDrag,
      onpointerup: () => openRange(coverage),
      onfocus: () => readOut(cellAt(cursor.index)),
      onpointerover: onPointerOver,
      onpointerleave: () => readOut(null),
    }, hasTime ? grid(coverage, cells) : tiles(coverage, cells)),
    h('div.caption', h('p', { id: 'readout' }, spots[shown]?.text ?? HINT), coverage.bucket && h('p', `One column: one ${PERIODS.includes(coverage.bucket) ? coverage.bucket : 'window'}`)),
  ];
}

const rowHeight = rows => !rows ? 56 : rows <= 10 ? 28 : rows <= 20 ? 22 : 16;

/** What each cell counts, says and leads to. Time narrows first, so that a row keeps its neighbours. */
function spotsOf({ columns, rows, cells, by, time_key: timeKey }) {
  const isOne = band => !band || band.from === band.to;
  // There are thousands of cells, so their links are joined from those of their columns and rows.
  const across = (columns?.length ? columns : [null]).map(column => {
    const times = column && narrowed(timeKey, column.from, column.to);
    return { column, link: here(times), withoutRow: here(times, narrowed(by), { by: null }) };
  });
  return (rows?.length ? rows : [null]).flatMap((row, r) => {
    const rowQuery = row && query(narrowed(by, row.from, row.to), { by: isOne(row) ? null : by }).toString();
    return across.map(({ column, link, withoutRow }, c) => {
      const counts = row && column ? cells[r][c] : row ?? column;
      const narrowsRow = row && (isOne(column) || !isOne(row));
      return {
        counts,
        text: `${[column, row].filter(Boolean).map(bandText).join(' · ')}: ${describe(counts)}`,
        link: counts.defined > 0 && (narrowsRow ? withoutRow + (withoutRow.includes('?') ? '&' : '?') + rowQuery : link),
      };
    });
  });
}

const bandText = band => band.from === band.to ? band.from : `${band.from} to ${band.to}`;

const tickText = ({ label, from }) => label.includes('..') ? from : label.replace(/T(\d\d)$/, ' $1h');

function grid({ columns, rows, time_key: timeKey, by }, cells) {
  const every = Math.ceil(columns.length / Math.max(2, Math.floor(mapWidth() / (tickText(columns[0]).length * CHARACTER_PX + TICK_GAP_PX))));
  const ticks = columns.map((column, c) => c % every === 0 && h('a.tick', {
    role: 'columnheader', tabindex: -1, 'aria-label': bandText(column), href: here(narrowed(timeKey, column.from, column.to)),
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

const indexOf = cell => Number(cell.id.slice('cell-'.length));

const position = index => [Math.floor(index / cursor.width), index % cursor.width];

/** The first and last row and column of the range being selected, or null. */
function range() {
  if (cursor.anchor === null || cursor.anchor === cursor.index) return null;
  const [a, b] = [position(cursor.anchor), position(cursor.index)];
  return [0, 1].map(axis => [Math.min(a[axis], b[axis]), Math.max(a[axis], b[axis])]);
}

function cellClass(index) {
  const isChosen = range()?.every(([first, last], axis) => first <= position(index)[axis] && position(index)[axis] <= last);
  return [index === cursor.index && 'cursor', isChosen && 'chosen'].filter(Boolean).join(' ');
}

/** Narrows the page to the range being selected, and reports whether there was one. */
function openRange({ rows, columns, by, time_key: timeKey }) {
  const [down, across] = range() ?? [];
  cursor.anchor = null;
  if (!down) return false;
  const narrow = (name, bands, [first, last]) => bands?.length > 0 && narrowed(name, bands[first].from, bands[last].to);
  go(here(narrow(timeKey, columns, across), down[1] - down[0] + 1 < rows?.length && narrow(by, rows, down)));
  return true;
}

function startDrag(event) {
  const cell = event.target.closest('.cell');
  cursor.anchor = cell && event.button === 0 ? indexOf(cell) : null;
  if (cell) moveCursor(event.currentTarget, indexOf(cell));
}

function onPointerOver(event) {
  const cell = event.target.closest('.cell');
  if (cell && event.buttons === 1 && cursor.anchor !== null) moveCursor(event.currentTarget, indexOf(cell));
  readOut(cell);
}

function onKey(event, coverage) {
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
  if (target !== undefined) {
    cursor.anchor = event.shiftKey ? cursor.anchor ?? index : null;
    moveCursor(event.currentTarget, cells[target] ? target : index);
    cellAt(cursor.index).scrollIntoView({ block: 'nearest', inline: 'nearest' });
  } else if (event.key !== 'Enter' && event.key !== ' ') return;
  else if (!openRange(coverage) && cells[index].hash) go(cells[index].hash);
  event.preventDefault();
}

function moveCursor(map, index) {
  cursor.index = index;
  map.querySelectorAll('.cell').forEach((other, i) => { other.className = `cell ${cellClass(i)}`; });
  const cell = cellAt(index);
  map.setAttribute('aria-activedescendant', cell.id);
  readOut(cell);
}
