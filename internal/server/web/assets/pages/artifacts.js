// The list of artifacts. Only the rows on show are counted.

import { h } from '../core/dom.js';
import { number, plural } from '../core/format.js';
import { here, href } from '../core/route.js';
import { keysOf } from '../core/selection.js';
import { completeness, strip, troubles } from '../parts/counts.js';
import { badge, heading, linkTo, muted, paged, table, when } from '../parts/widgets.js';
import { matching } from '../shell/search.js';
import { guide } from './welcome.js';

const PAGE_SIZE = 20;
const COUNTED_FLAGS = 99;

// Typing in the search box asks for the names again only if the ledger has moved.
let known = { hash: null, position: null, names: [] };

async function allNames(view) {
  const { hash, position } = view.head;
  if (known.hash !== hash || known.position !== position) known = { hash, position, names: await view.all(['artifacts']) };
  return known.names;
}

export async function artifactsPage(view) {
  const retired = view.params.get('retired') === 'true';
  const names = await (retired ? view.all(['artifacts'], { retired }) : allNames(view));
  const firstSteps = names.length === 0 && !retired && await guide(view);
  if (firstSteps) return firstSteps;
  const search = view.params.get('q') ?? '';
  const found = matching(names, search);
  const { shown, links } = paged(view, found, PAGE_SIZE);
  return [
    heading({
      title: retired ? 'Retired artifacts' : 'Artifacts',
      note: (search ? `${number(found.length)} of ` : '') + plural(names.length, 'artifact'),
      aside: h('a.button.quiet', { href: here({ retired: retired ? null : true }) }, retired ? 'Show those in use' : 'Show retired ones'),
    }),
    h('section.card.artifacts',
      table(['Artifact', 'Partitions', 'Complete', 'Attention', 'Last publish'], shown.map(name => row(view, name)),
        search ? `No artifact’s name holds “${search}”.` : `There ${view.asOf ? 'were' : 'are'} no artifacts at this moment.`),
      links),
  ];
}

function row(view, name) {
  const get = (what, parameters) => view.get(['artifacts', name, what], parameters);
  const later = draw => view.later(draw, h('span.loading', '…'));
  const cells = innerWidth > 1100 ? 92 : 45;
  const coverage = get('schema').then(async schema => {
    const keys = keysOf(schema);
    return { keys, counts: await get('coverage', { columns: cells, rows: keys[0]?.isTime ? 1 : cells }) };
  });
  // The first cell to need the coverage says why it failed; the others stay blank.
  const withCoverage = draw => later(() => coverage.then(draw, () => null));
  return {
    key: name,
    cells: [
      [h('strong', linkTo('artifacts', name)), h('div.keys', withCoverage(({ keys }) => keys.map(key => key.name).join(' × ') || 'unpartitioned'))],
      later(async () => strip((await coverage).counts)),
      withCoverage(({ counts }) => [h('strong', completeness(counts)), h('div.keys', `${number(counts.landed)} landed`)]),
      h('span.row', withCoverage(({ counts }) => troubles(counts)), later(async () => {
        const { items, next } = await get('versions', { flagged: true, limit: COUNTED_FLAGS });
        return items.length > 0 &&
          h('a.plain', { href: href(['artifacts', name], { tab: 'flagged' }) }, badge('flagged', `${items.length}${next ? '+' : ''} flagged`));
      })),
      later(async () => when(view, (await get('versions', { limit: 1 })).items[0]?.time) ?? muted('never')),
    ],
  };
}
