// Versions, as rows and in full.

import { h } from '../core/dom.js';
import { utc } from '../core/format.js';
import { href } from '../core/route.js';
import { exactly } from '../core/selection.js';
import { badge, code, copyable, fields, linkTo, muted, pairs, position, table, when } from './widgets.js';

export function partitionLink(artifact, partitions) {
  return h('a.plain', { href: href(['artifacts', artifact], exactly(partitions ?? {})) }, pairs(partitions));
}

export function versionLink({ artifact, version }) {
  return h('a.id', { href: href(['artifacts', artifact, 'versions', version]) }, version);
}

export const versionBadges = version => [version.flagged && badge('flagged'), version.deleted && badge('deleted')];

/** A flagged version's values name no partition, so they lead nowhere. */
export const partitionOf = version => version.flagged ? pairs(version.partitions) : partitionLink(version.artifact, version.partitions);

export const windowText = window => window && `${utc(window.start)} to ${utc(window.end)}`;

const COLUMNS = {
  Artifact: version => linkTo('artifacts', version.artifact),
  Partition: partitionOf,
  Version: version => h('span.row', versionLink(version), versionBadges(version)),
  Location: version => version.uri ? code(version.uri) : muted('–'),
  Reason: version => h('span.reason', version.reason),
  By: version => muted(version.actor),
  Published: (version, view) => when(view, version.time),
};

/** A table of versions, with the named COLUMNS. */
export function versionTable(view, versions, columns, none) {
  return table(columns, versions.map(version => ({
    key: version.position,
    cells: columns.map(column => COLUMNS[column](version, view)),
  })), none);
}

export function versionFields(version) {
  const { deleted } = version;
  const stamp = ({ time, actor, position: at }) => [utc(time), muted(' by '), actor, muted(' at '), position(at)];
  return fields(
    ['Version', versionLink(version)],
    ['Partition', partitionOf(version)],
    ['Window', windowText(version.window)],
    ['Flagged', version.flagged && h('span.reason', version.reason)],
    ['Location', version.uri && copyable('the location', version.uri)],
    ['Digest', version.digest && copyable('the digest', version.digest)],
    ['Description', version.description],
    ['Attributes', version.attrs && pairs(version.attrs)],
    ['Published', stamp(version)],
    ['Made by run', version.run && linkTo('runs', version.run, code(version.run))],
    ['Deleted', deleted && [stamp(deleted), deleted.reason && `: ${deleted.reason}`]]);
}
