// Selections of partitions, held as the API's p.KEY, from.KEY and to.KEY parameters.

const TIME_KINDS = ['hour', 'day', 'week', 'month', 'cron', 'interval'];

/** A schema's keys in order, each with its name and the long form of its dimension. */
export function keysOf(schema) {
  return Object.entries(schema.keys ?? {}).map(([name, spec]) => {
    const dimension = typeof spec === 'string' ? { kind: spec } : spec;
    return { ...dimension, name, isTime: TIME_KINDS.includes(dimension.kind) };
  });
}

/** The selection among a route's parameters. */
export const selectionOf = params => new URLSearchParams([...params].filter(([name]) => /^(p|from|to)\./.test(name)));

/** The selection of one partition. */
export const exactly = partitions => Object.fromEntries(Object.entries(partitions).map(([name, value]) => [`p.${name}`, value]));

/** The change of parameters that narrows a key to from..to or, given neither, frees it. */
export function narrowed(name, from, to) {
  const one = from === to;
  return { [`p.${name}`]: one ? from : null, [`from.${name}`]: one ? null : from, [`to.${name}`]: one ? null : to };
}

export const isPinned = (params, name) => params.getAll(`p.${name}`).length === 1;

/** One key's part of a selection, as ledgerctl's -p takes it: a,b or a..b. */
export function constraintText(params, name) {
  const escape = value => (value ?? '').replace(/[\\,]|\.(?=\.|$)|^\./g, '\\$&');
  if (params.has(`p.${name}`)) return params.getAll(`p.${name}`).map(escape).join(',');
  const ends = [params.get(`from.${name}`), params.get(`to.${name}`)];
  return ends.some(Boolean) ? ends.map(escape).join('..') : '';
}

/** The inverse of constraintText, as a change of parameters. */
export function parseConstraint(name, text) {
  const pieces = [''];
  let isRange = false;
  for (const [token] of text.matchAll(/\\[\\,.]|\.\.|./gsu)) {
    isRange ||= token === '..';
    if (token === '..' || token === ',') pieces.push('');
    else pieces[pieces.length - 1] += token.replace(/^\\(?=.)/, '');
  }
  if (isRange && pieces.length === 2) return narrowed(name, pieces[0], pieces[1]);
  return { ...narrowed(name), [`p.${name}`]: isRange ? text : pieces };
}

/** A trigger's or backfill's "where" as text. */
export function whereText(where) {
  return Object.entries(where ?? {})
    .map(([name, c]) => `${name}=${Array.isArray(c) ? c.join(',') : `${c.from ?? ''}..${c.to ?? ''}`}`).join(' ');
}

/** A value of a list or a set, with the dates between which it is expected. */
export function memberText(member) {
  if (typeof member === 'string') return member;
  const date = time => time.replace(/T00:00:00Z$/, '');
  const span = ({ from, until, optional }) => [optional && 'optional', from && `from ${date(from)}`, until && `until ${date(until)}`].filter(Boolean).join(' ');
  return `${member.key} ${(member.spans ?? [member]).map(span).join('; ')}`;
}
