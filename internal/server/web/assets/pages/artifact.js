// One artifact: its heat map and lists or, once every key has one value, that partition.

import { backfill, waive } from '../actions/actions.js';
import { h } from '../core/dom.js';
import { plural, utc } from '../core/format.js';
import { href } from '../core/route.js';
import { isPinned, keysOf, memberText, readSelection } from '../core/selection.js';
import { totals } from '../parts/counts.js';
import { eventTable } from '../parts/events.js';
import { selectionForm } from '../parts/filters.js';
import { capacity, heatMap } from '../parts/heatmap.js';
import { punctuality } from '../parts/punctuality.js';
import { partitionLink, versionTable, windowText } from '../parts/versions.js';
import { badge, buttons, chooser, heading, linkTo, muted, nothing, pager, table, tabs } from '../parts/widgets.js';
import { partitionSections } from './partition.js';

const LISTED_SPANS = 8;
const LISTED_MEMBERS = 100;

export async function artifactPage(view, name) {
  const [schema, triggers, selection] = await Promise.all([view.get(['artifacts', name, 'schema']), view.triggers(), readSelection(view, name)]);
  const artifact = {
    ...schema, name, keys: keysOf(schema), selection,
    makers: triggers.filter(trigger => trigger.output === name),
    readers: triggers.filter(trigger => trigger.inputs.some(input => input.artifact === name)),
  };
  const trail = [['Artifacts', href(['artifacts'])], ...selection.query.size > 0 ? [[name, href(['artifacts', name])]] : []];
  const graphLink = artifact.makers.length + artifact.readers.length > 0 && h('a.button', { href: href(['graph'], { around: name }) }, 'Show in the graph');
  return [
    heading({ trail, title: title(artifact), badges: artifact.retired && badge('retired'), note: summary(artifact), aside: graphLink }),
    selection.one ? await partitionSections(view, artifact) : [coverageCard(view, artifact), !selection.error && listsCard(view, artifact)],
  ];
}

function title({ name, keys, selection: { where, error } }) {
  const text = c => Array.isArray(c) ? c.join(', ') : `${c.from ?? 'the first'} to ${c.to ?? 'the last'}`;
  return !error && keys.filter(key => Object.hasOwn(where, key.name)).map(key => text(where[key.name])).join(' · ') || name;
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

function coverageCard(view, artifact) {
  const { name, keys, selection, makers } = artifact;
  const hasTime = keys[0]?.isTime;
  const free = keys.filter(key => !isPinned(view.params, key.name));
  const downward = free.filter(key => !hasTime || key !== keys[0]).map(key => key.name);
  const by = downward.find(key => key === view.params.get('by')) ?? downward[0];
  return h('section.card', { 'data-key': 'coverage', 'aria-label': 'Coverage' },
    h('div.toolbar',
      selectionForm(view, artifact, 'Select'),
      downward.length > 1 && chooser('Rows', 'by', by, downward.map(key => [key, key])),
      !selection.error && !artifact.retired && buttons(backfill(view, makers.map(maker => maker.trigger), selection), waive(view, name, selection))),
    !selection.error && view.later(async () => {
      const coverage = await view.get(['artifacts', name, 'coverage'], selection.query, { by, ...capacity(hasTime) });
      if (coverage.defined === 0) return nothing('No partitions are defined here yet. They appear with the first publish, or with a wider selection.');
      return [totals(coverage), heatMap(coverage)];
    }, h('div.loading.tall', 'Counting partitions…')));
}

const versionList = (what, parameters, columns, none) => async (view, { name, selection }) => {
  const { items, next } = await view.page(['artifacts', name, what], selection?.query, parameters);
  return [versionTable(view, items, columns, none), pager(view, next)];
};

/** A list of partitions that have no version. */
const slotList = (what, columns, cells) => async (view, { name, selection }) => {
  const { items, next } = await view.page(['artifacts', name, what], selection.query, { order: 'desc' });
  const row = slot => ({ key: JSON.stringify(slot.partitions), cells: [partitionLink(name, slot.partitions), ...cells(slot)] });
  return [table(['Partition', ...columns], items.map(row), `Nothing is ${what} here.`), pager(view, next)];
};

const USUAL_COLUMNS = ['Partition', 'Version', 'Location', 'Published'];

/** The members of the artifact's dynamic sets, each with its dates. */
function setMembers(view, { keys }) {
  return Promise.all(keys.filter(key => key.set).map(async ({ set }) => {
    const { items, next } = await view.get(['sets', set], { spans: true, limit: LISTED_MEMBERS });
    return [
      table([`Members of ${set}`], items.map(member => ({ key: member.key ?? member, cells: [memberText(member)] })), `The set ${set} is empty.`),
      next && nothing(`These are the first ${LISTED_MEMBERS}.`),
    ];
  }));
}

// Each list has a label and a function that draws it. Some are only for artifacts with a certain sort of key.
const LISTS = new Map([
  ['landed', ['Landed', versionList('partitions', { order: 'desc' }, USUAL_COLUMNS, 'Nothing has landed here.')]],
  ['missing', ['Missing', slotList('missing', ['Window'], slot => [muted(windowText(slot.window) ?? '–')])]],
  ['late', ['Late', slotList('late', ['Was due'], slot => [muted(utc(slot.due))])]],
  ['waived', ['Waived', slotList('waived', ['Reason', 'By', 'When'], slot => [h('span.reason', slot.reason), muted(slot.actor), muted(utc(slot.time))])]],
  ['stale', ['Stale', versionList('stale', {}, USUAL_COLUMNS, 'Nothing here is older than its inputs.')]],
  // Flagged versions fit no partition, so the selection does not narrow them.
  ['flagged', ['Flagged', (view, { name }) =>
    versionList('versions', { flagged: true }, ['Partition', 'Reason', 'Version', 'By', 'Published'], 'Every version fits the keys.')(view, { name })]],
  ['punctuality', ['Punctuality', punctuality, key => key.due]],
  ['sets', ['Sets', setMembers, key => key.set]],
  ['history', ['History', (view, { name, selection }) => eventTable(view, selection.query, { artifact: name })]],
]);

function listsCard(view, artifact) {
  const tab = LISTS.has(view.params.get('tab')) ? view.params.get('tab') : 'landed';
  const [, draw] = LISTS.get(tab);
  return h('section.card', { 'data-key': 'lists' },
    tabs('Lists', 'tab', tab, [...LISTS].filter(([, [, , needs]]) => !needs || artifact.keys.some(needs)).map(([value, [label]]) => [value, label])),
    view.later(() => draw(view, artifact)));
}
