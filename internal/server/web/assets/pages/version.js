// One version, live or not.

import { href } from '../core/route.js';
import { lineageCard } from '../parts/lineage.js';
import { versionBadges, versionFields } from '../parts/versions.js';
import { card, heading } from '../parts/widgets.js';

export async function versionPage(view, artifact, id) {
  const version = await view.get(['artifacts', artifact, 'versions', id], { deleted: true });
  return [
    heading({ trail: [['Artifacts', href(['artifacts'])], [artifact, href(['artifacts', artifact])]], title: id, badges: versionBadges(version) }),
    card('Version', versionFields(version)),
    lineageCard(view, version),
  ];
}
