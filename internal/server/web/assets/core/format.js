// Numbers, times and commands as text.

export const number = n => n.toLocaleString('en-US');

export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** A share that reads 100% only when nothing is lacking. */
export const percent = (part, whole) => `${Math.floor(1000 * part / whole) / 10}%`;

/** An RFC 3339 time in UTC, to the second. */
export const utc = time => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** How long before `now` a time was. */
export function ago(time, now) {
  const seconds = (now - Date.parse(time)) / 1000;
  const unit = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([length]) => seconds >= length);
  return unit ? `${number(Math.floor(seconds / unit[0]))} ${unit[1]} ago` : 'just now';
}

/** Quotes a word for a POSIX shell, where it needs that. */
export const shellWord = word => /^[\w.,:=/@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
