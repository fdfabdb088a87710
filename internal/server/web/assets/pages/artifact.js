// One artifact: its heat map and lists or, once every key has one value, that partition.

import { h } from '../core/dom.js';
import { plural, utc } from '../core/format.js';
import { href } from '../core/route.js';
import { constraintText, isPinned, keysOf, memberText, selectionOf } from '../core/selection.js';
import { totals } from '../parts/counts.js';
import { eventTable } from '../parts/events.js';
import { selectionForm } from '../parts/filters.js';
import { capacity, heatMap } from '../parts/heatmap.js';
import { partitionLink, versionTable, windowText } from '../parts/versions.js';
import { badge, chooser, heading, linkTo, muted, nothing, pager, table, tabs } from '../parts/widgets.js';
import { partitionSections } from './partition.js';

const LISTED_SPANS = 8;

export async function artifactPage(view, name) {
  const [schema, triggers] = await Promise.all([view.get(['artifacts', name, 'schema']), visibleTriggers(view)]);
  const artifact = {
    ...schema, name, keys: keysOf(schema), selection: selectionOf(view.params),
    makers: triggers.filter(trigger => trigger.output === name),
    readers: triggers.filter(trigger => trigger.inputs.some(input => input.artifact === name)),
  };
  const free = artifact.keys.filter(key => !isPinned(view.params, key.name));
  const trail = [['Artifacts', href(['artifacts'])], ...artifact.selection.size > 0 ? [[name, href(['artifacts', name])]] : []];
  return [
    heading({ trail, title: title(artifact), badges: artifact.retired && badge('retired'), note: summary(artifact) }),
    free.length > 0 ? [coverageCard(view, artifact, free), listsCard(view, artifact)] : await partitionSections(view, artifact),
  ];
}

/** A token that is held to some artifacts may be refused the triggers, and still see its artifacts. */
const visibleTriggers = view => view.all(['triggers']).catch(problem => problem.status === 403 ? [] : Promise.reject(problem));

function title({ name, keys, selection }) {
  const text = key => isPinned(selection, key.name) ? selection.get(`p.${key.name}`) : constraintText(selection, key.name).replace(/(?<=[^\\])\.\.(?=.)/, ' to ');
  return keys.map(text).filter(Boolean).join(' · ') || name;
}

function summary({ keys, declared, owner, description, makers, readers }) {
  const related = (label, triggers) => triggers.length > 0 &&
    h('span', `${label} `, triggers.map(({ trigger }, i) => [i > 0 && ', ', linkTo('triggers', trigger)]));
  return h('span.row.wide',
    h('span.row', keys.map(key => h('span.chip', h('strong', key.name), ' ', dimensionText(key))), keys.length === 0 && h('span.chip', 'unpartitioned')),
    !declared && keys.length > 0 && h('span', 'keys inferred'),
    description && h('span', description), owner && h('span', `owned by ${owner}`),
    keys.flatMap(key => key.keys ?? []).filter(member => member.key).slice(0, LISTED_SPANS).map(member => h('span.chip', memberText(member))),
    related('made by', makers), related('read by', readers));
}

function dimensionText({ kind, keys, set, cron, seconds, timezone, skip, keep, due }) {
  const own = { static: keys && plural(keys.length, 'value'), dynamic: `set ${set}`, cron: `cron ${cron}`, interval: `every ${seconds} s` }[kind];
  return [own ?? kind, timezone, skip && (skip.length > 3 ? `skips ${skip.length}` : `skips ${skip.join(' ')}`), keep && `keeps ${keep}`, due && `due ${due}`].filter(Boolean).join(', ');
}

function coverageCard(view, { name, keys, selection }, free) {
  const hasTime = keys[0].isTime;
  const downward = free.filter(key => !hasTime || key !== keys[0]).map(key => key.name);
  const by = downward.find(key => key === view.params.get('by')) ?? downward[0];
  return h('section.card', { 'data-key': 'coverage', 'aria-label': 'Coverage' },
    h('div.toolbar',
      selectionForm(view, keys, 'Select'),
      downward.length > 1 && chooser('Rows', 'by', by, downward.map(key => [key, key]))),
    view.later(async () => {
      const coverage = await view.get(['artifacts', name, 'coverage'], selection, { by, ...capacity(hasTime) });
      if (coverage.defined === 0) return nothing('No partitions are defined here yet. They appear with the first publish, or with a wider selection.');
      return [totals(coverage), heatMap(coverage)];
    }, h('div.loading.tall', 'Counting partitions…')));
}

const versionList = (what, parameters, columns, none) => async (view, { name, selection }) => {
  const { items, next } = await view.page(['artifacts', name, what], selection, parameters);
  return [versionTable(view, items, columns, none), pager(view, next)];
};

/** A list of partitions that have no version. */
const slotList = (what, columns, cells) => async (view, { name, selection }) => {
  const { items, next } = await view.page(['artifacts', name, what], selection, { order: 'desc' });
  const row = slot => ({ key: JSON.stringify(slot.partitions), cells: [partitionLink(name, slot.partitions), ...cells(slot)] });
  return [table(['Partition', ...columns], items.map(row), `Nothing is ${what} here.`), pager(view, next)];
};

const USUAL_COLUMNS = ['Partition', 'Version', 'Location', 'Published'];

const LISTS = new Map([
  ['landed', ['Landed', versionList('partitions', { order: 'desc' }, USUAL_COLUMNS, 'Nothing has landed here.')]],
  ['missing', ['Missing', slotList('missing', ['Window'], slot => [muted(windowText(slot.window) ?? '–')])]],
  ['late', ['Late', slotList('late', ['Was due'], slot => [muted(utc(slot.due))])]],
  ['waived', ['Waived', slotList('waived', ['Reason', 'By', 'When'], slot => [h('span.reason', slot.reason), muted(slot.actor), muted(utc(slot.time))])]],
  ['stale', ['Stale', versionList('stale', {}, USUAL_COLUMNS, 'Nothing here is older than its inputs.')]],
  // Flagged versions fit no partition, so the selection does not narrow them.
  ['flagged', ['Flagged', (view, { name }) =>
    versionList('versions', { flagged: true }, ['Partition', 'Reason', 'Version', 'By', 'Published'], 'Every version fits the keys.')(view, { name })]],
  ['history', ['History', (view, { name, selection }) => eventTable(view, selection, { artifact: name })]],
]);

function listsCard(view, artifact) {
  const tab = LISTS.has(view.params.get('tab')) ? view.params.get('tab') : 'landed';
  const [, draw] = LISTS.get(tab);
  return h('section.card', { 'data-key': 'lists' },
    tabs('Lists', 'tab', tab, [...LISTS].map(([value, [label]]) => [value, label])),
    view.later(() => draw(view, artifact)));
}
