// What a version was made from, and what was made from it.

import { h } from '../core/dom.js';
import { number } from '../core/format.js';
import { href } from '../core/route.js';
import { versionBadges } from './versions.js';
import { card, linkTo, muted, nothing, pairs } from './widgets.js';

const MOST_VERSIONS = 500;
const UNFOLDED = 4;

export function lineageCard(view, version) {
  return card('Lineage', view.later(async () => {
    const path = ['artifacts', version.artifact, 'versions', version.version, 'lineage'];
    const { upstream, downstream, next } = await view.get(path, { limit: MOST_VERSIONS });
    return [
      h('div.flow',
        h('div', h('h3', 'Made from'), groups(upstream, 'No recorded inputs.')),
        h('div', h('h3', 'This version'), h('div.node.self', h('strong', version.artifact), pairs(version.partitions))),
        h('div', h('h3', 'Used by'), groups(downstream, 'Nothing yet.'))),
      next && nothing(`These are the first ${MOST_VERSIONS}; ledgerctl lineage lists them all.`),
    ];
  }));
}

function groups(versions, none) {
  if (!versions?.length) return h('div.node.empty', none);
  return [...Map.groupBy(versions, version => version.artifact)].map(([artifact, members]) => versionGroup(artifact, members));
}

/** The versions of one artifact, folded after the first few. */
export function versionGroup(artifact, versions, more, ...notes) {
  const item = version => h('li',
    h('a.plain', { href: href(['artifacts', artifact, 'versions', version.version]) }, pairs(version.partitions)), versionBadges(version));
  return h('div.node', { 'data-key': artifact },
    h('div.row', h('strong', linkTo('artifacts', artifact)), muted(number(versions.length), more && '+')),
    folded(versions.map(item)), notes);
}

/** A list that shows its first few items until asked for the rest. */
export function folded(items) {
  const rest = items.slice(UNFOLDED);
  return [h('ul', items.slice(0, UNFOLDED)), rest.length > 0 && h('details', h('summary', `${number(rest.length)} more`), h('ul', rest))];
}
