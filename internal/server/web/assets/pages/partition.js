// One partition: its latest version, lineage, the work behind it, and every version.

import { h } from '../core/dom.js';
import { shellWord, utc } from '../core/format.js';
import { stateBadge } from '../parts/counts.js';
import { selectionForm } from '../parts/filters.js';
import { lineageCard } from '../parts/lineage.js';
import { explain, explanation } from '../parts/runs.js';
import { versionFields, versionTable } from '../parts/versions.js';
import { badge, card, commands, nothing, pager } from '../parts/widgets.js';

export async function partitionSections(view, { name, keys, selection, makers }) {
  const path = what => ['artifacts', name, what];
  const [{ items: [latest] }, counts] = await Promise.all([view.get(path('partitions'), selection, { limit: 1 }), view.get(path('coverage'), selection)]);
  const [waiver] = counts.waived > 0 ? (await view.get(path('waived'), selection)).items : [];
  const values = keys.map(key => `-p ${shellWord(`${key.name}=${selection.get(`p.${key.name}`)}`)}`);
  return [
    h('section.card', { 'data-key': 'partition' },
      keys.length > 0 && h('div.toolbar', selectionForm(view, keys, 'Select')),
      h('div.title', h('h2', latest ? 'Latest version' : 'No live version'), stateBadge(counts)),
      counts.stale > 0 && h('p.notice', badge('stale', 'inputs changed'), 'An input has been republished or deleted since this version was made.'),
      latest ? versionFields(latest)
        : waiver ? h('p.notice', `Waived by ${waiver.actor} at ${utc(waiver.time)}:`, h('span.reason', waiver.reason))
        : counts.defined === 0 ? nothing('This partition is not expected, so it is never missing.')
        : makers.length > 0 ? nothing('A trigger makes this partition; see below.')
        : commands(['ledgerctl publish', name, ...values, '--uri URI'].join(' '))),
    latest && lineageCard(view, latest),
    makers.map(({ trigger }) => card(`Trigger ${trigger}`, view.later(async () => explanation(view, await explain(view, trigger, selection))))),
    card('Versions', view.later(async () => {
      const { items, next } = await view.page(path('versions'), selection, { deleted: true });
      return [versionTable(view, items, ['Version', 'Location', 'By', 'Published'], 'None has been published.'), pager(view, next)];
    })),
  ];
}
