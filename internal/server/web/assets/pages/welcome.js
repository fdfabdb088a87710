// What a ledger shows until its first publish.

import { h } from '../core/dom.js';
import { ledgerctl, shellWord } from '../core/format.js';
import { code, commands } from '../parts/widgets.js';

/** The steps that are left, or null once something has been published. */
export async function guide(view) {
  if (view.asOf || view.caller.prefixes) return null;
  const [published, { items: [declared] }] = await Promise.all([view.get(['events'], { type: 'publish', limit: 1 }), view.get(['artifacts'], { limit: 1 })]);
  if (published.items.length > 0) return null;
  const address = new URL('.', location.href).href.replace(/\/$/, '');
  const artifact = declared ?? 'raw_events';
  const keys = declared ? (await view.get(['artifacts', declared, 'schema'])).keys : { date: 'day', region: 'string' };
  const example = (name, spec) => (spec.kind ?? spec) === 'day' && !spec.format ? new Date().toISOString().slice(0, 10) : name === 'region' && !spec.keys ? 'us' : 'VALUE';
  const values = Object.entries(keys ?? {}).map(([name, spec]) => ['-p', `${name}=${example(name, spec)}`]);
  const step = (title, line) => h('li', h('h2', title), commands(line));
  return h('div.card.welcome', { 'data-key': 'welcome' },
    h('h1', declared ? 'Nothing has been published yet' : 'The ledger is empty'),
    h('p.muted', 'It records which partitions of your data have landed, and where. This page fills as you run these.'),
    h('ol',
      step('Point ledgerctl at this server', `export LEDGER_URL=${shellWord(address)}`),
      !declared && step('Say how an artifact is partitioned', 'ledgerctl declare raw_events date=day region=string'),
      step('Record a partition', ledgerctl('publish', artifact, values, '--uri', 's3://lake/raw/us.parquet')),
      step('Or adopt a folder tree that you already have', ledgerctl('import', artifact, `./lake/${artifact}`))),
    h('p.muted', 'To look around first, ', code('ledgerd --demo'), ' runs an example pipeline in a throwaway ledger.'));
}
