// What an empty ledger shows.

import { h } from '../core/dom.js';
import { shellWord } from '../core/format.js';
import { code, commands } from '../parts/widgets.js';

export function welcome() {
  const address = new URL('.', location.href).href.replace(/\/$/, '');
  const today = new Date().toISOString().slice(0, 10);
  const step = (title, ...lines) => h('li', h('h2', title), commands(...lines));
  return h('div.card.welcome', { 'data-key': 'welcome' },
    h('h1', 'The ledger is empty'),
    h('p.muted', 'It records which partitions of your data have landed, and where. This page fills as you run these.'),
    h('ol',
      step('Point ledgerctl at this server', `export LEDGER_URL=${shellWord(address)}`),
      step('Say how an artifact is partitioned', 'ledgerctl declare raw_events date=day region=string'),
      step('Record a partition', `ledgerctl publish raw_events -p date=${today} -p region=us --uri s3://lake/raw/us.parquet`),
      step('Or adopt a folder tree that you already have', 'ledgerctl import raw_events ./lake/raw_events')),
    h('p.muted', 'To look around first, ', code('ledgerd --demo'), ' runs an example pipeline in a throwaway ledger.'));
}
