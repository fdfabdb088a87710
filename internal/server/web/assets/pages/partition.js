// One partition: its latest version, why it is as it is, its lineage, and every version.

import { backfill, deleteVersion, unwaive, waive } from '../actions/actions.js';
import { on } from '../core/api.js';
import { h } from '../core/dom.js';
import { ledgerctl, utc } from '../core/format.js';
import { selectionFlags } from '../core/selection.js';
import { stateBadge } from '../parts/counts.js';
import { selectionForm } from '../parts/filters.js';
import { lineageCard } from '../parts/lineage.js';
import { explain, explanation } from '../parts/runs.js';
import { versionFields, versionTable } from '../parts/versions.js';
import { whyCard } from '../parts/why.js';
import { badge, buttons, card, commands, muted, nothing, pager } from '../parts/widgets.js';

export async function partitionSections(view, artifact) {
  const { name, keys, selection, makers } = artifact;
  const path = what => ['artifacts', name, what];
  const get = (what, parameters) => view.get(path(what), selection.query, parameters);
  // Values that name no partition, such as a skipped day, have no why.
  const [{ items: [latest] }, counts, why, triggers] = await Promise.all([
    get('partitions', { limit: 1 }), get('coverage'), (selection.partitions || keys.length === 0) && get('why').catch(on([400], null)), view.triggers(),
  ]);
  const [waiver] = counts.waived > 0 ? (await get('waived')).items : [];
  const isExpected = counts.defined > 0 || why?.causes?.length > 0;
  const isAwaited = isExpected && !latest && !waiver;
  const absence = () => {
    if (waiver) return h('p.notice', `Waived by ${waiver.actor} at ${utc(waiver.time)}:`, h('span.reason', waiver.reason));
    if (!isExpected) return nothing('This partition is not expected, so it is never missing.');
    if (makers.length > 0) return nothing('A trigger makes this partition; see below.');
    return commands(ledgerctl('publish', name, selectionFlags(selection), '--uri', 'URI'));
  };
  return [
    h('section.card', { 'data-key': 'partition' },
      h('div.toolbar',
        keys.length > 0 && selectionForm(view, artifact, 'Select'),
        buttons(
          isExpected && !waiver && backfill(view, makers.map(maker => maker.trigger), selection, !latest ? 'missing' : counts.stale > 0 ? 'stale' : 'all'),
          isAwaited && waive(view, name, selection), waiver && unwaive(view, name, selection), latest && deleteVersion(view, latest))),
      h('div.title', h('h2', latest ? 'Latest version' : 'No live version'), stateBadge(counts), why?.due && !waiver && muted(`due ${utc(why.due)}`)),
      counts.stale > 0 && h('p.notice', badge('stale', 'inputs changed'), 'It was made from something that has changed since; see below.'),
      latest ? versionFields(latest) : absence()),
    whyCard(view, why, triggers),
    latest && lineageCard(view, latest),
    why && makers.map(({ trigger }) => card(`Trigger ${trigger}`, view.later(async () => explanation(view, await explain(view, trigger, selection.query))))),
    card('Versions', view.later(async () => {
      const { items, next } = await view.page(path('versions'), selection.query, { deleted: true });
      return [versionTable(view, items, ['Version', 'Location', 'By', 'Published'], 'None has been published.'), pager(view, next)];
    })),
  ];
}
