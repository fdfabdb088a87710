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

/**
 * Has the server read the address's selection: `where` is its JSON, `texts` has each key's part as
 * ledgerctl's -p takes it, and `one` is set if it is one partition. A bad one has an `error`.
 */
export async function readSelection(view, artifact, query = selectionOf(view.params)) {
  try {
    return { query, ...await view.get(['artifacts', artifact, 'selection'], query) };
  } catch (problem) {
    if (problem.status !== 400) throw problem;
    return { query, error: problem.message, texts: Object.fromEntries([...query].map(([name, text]) => [name.replace(/^\w+\./, ''), text])) };
  }
}

/** The parameters that select what a "where" does. */
export function whereQuery(where) {
  const parameters = ([name, c]) => Array.isArray(c) ? { [`p.${name}`]: c } : { [`from.${name}`]: c.from, [`to.${name}`]: c.to };
  return Object.assign({}, ...Object.entries(where ?? {}).map(parameters));
}

/** A selection that the server has read, as ledgerctl's flags. */
export const selectionFlags = ({ texts }) => Object.entries(texts).map(([name, text]) => ['-p', `${name}=${text}`]);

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
