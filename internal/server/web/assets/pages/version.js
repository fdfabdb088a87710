// One version, live or not.

import { deleteVersion } from '../actions/actions.js';
import { on } from '../core/api.js';
import { h } from '../core/dom.js';
import { href } from '../core/route.js';
import { exactly } from '../core/selection.js';
import { lineageCard } from '../parts/lineage.js';
import { partitionLink, versionFields, versionLink } from '../parts/versions.js';
import { whyCard } from '../parts/why.js';
import { badge, buttons, card, heading } from '../parts/widgets.js';

export async function versionPage(view, artifact, id) {
  const version = await view.get(['artifacts', artifact, 'versions', id], { deleted: true });
  // The keys may have been amended so that the version's values no longer select anything.
  const get = what => version.flagged ? null : view.get(['artifacts', artifact, what], exactly(version.partitions ?? {})).catch(on([400], null));
  const latest = (await get('partitions'))?.items[0];
  const why = latest?.version === id ? await get('why') : null;
  const [state, label, ...advice] = standing(version, latest, why);
  return [
    heading({
      trail: [['Artifacts', href(['artifacts'])], [artifact, href(['artifacts', artifact])]], title: id, badges: badge(state, label),
      aside: buttons(!version.deleted && deleteVersion(view, version)),
    }),
    card('Version', advice.length > 0 && h('p.notice', h('span', advice)), versionFields(version)),
    why?.state === 'stale' && whyCard(view, why, await view.triggers()),
    lineageCard(view, version),
  ];
}

/** A version's state, its label, and what to do about it. */
function standing(version, latest, why) {
  const instead = latest ? ['Use the latest version, ', versionLink(latest), '.'] : 'Its partition has no live version.';
  if (version.deleted) return ['deleted', 'deleted', 'This version has been deleted. ', !version.flagged && instead];
  if (version.flagged) return ['flagged', 'flagged', 'This version does not fit the keys, so nothing reads it. Publish it again with values that fit, and delete this one.'];
  if (latest?.version !== version.version) return ['superseded', 'replaced', 'This is an old version. ', instead];
  if (why?.state !== 'stale') return ['landed', 'latest'];
  return ['stale', 'stale', 'This is the latest version, but what it was made from has changed. Build ', partitionLink(version.artifact, version.partitions), ' again.'];
}
