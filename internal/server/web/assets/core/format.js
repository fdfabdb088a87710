// Numbers, times and commands as text.

export const number = new Intl.NumberFormat('en-US').format;

export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** A share that reads 100% only when nothing is lacking. */
export const percent = (part, whole) => `${Math.floor(1000 * part / whole) / 10}%`;

/** An RFC 3339 time in UTC, to the second. */
export const utc = time => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

/** A length of time in its largest unit. */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const unit = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([length]) => seconds >= length);
  return unit ? `${number(Math.floor(seconds / unit[0]))} ${unit[1]}` : `${seconds} s`;
}

/** How long before `now` a time was. */
export function ago(time, now) {
  const elapsed = now - Date.parse(time);
  return elapsed < 60_000 ? 'just now' : `${duration(elapsed)} ago`;
}

/** Quotes a word for a POSIX shell, where it needs that. */
export const shellWord = word => /^[\w.,:=/@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A ledgerctl command. Words that a condition left out are dropped. */
export const ledgerctl = (...words) => ['ledgerctl', ...words.flat(Infinity).filter(Boolean).map(shellWord)].join(' ');
