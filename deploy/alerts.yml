groups:
  - name: partledger
    rules:
      - alert: LedgerHasNoWriter
        expr: max(ledger_writer) == 0 or absent(ledger_writer)
        for: 30s
        labels: {severity: page}
        annotations:
          summary: No ledgerd is the writer, so writes fail. /readyz says why.

      - alert: LedgerProcessDown
        expr: up{job=~"ledgerd|projector"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: LedgerReplicaBehind
        expr: max(ledger_log_replicas) > max(ledger_log_replicas_current)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A NATS server is down or behind. Losing another would stop writes.

      - alert: LedgerLogDamaged
        expr: ledger_log_missing_commits > 0 or increase(ledger_log_damaged_reads_total[1h]) > 0
        labels: {severity: page}
        annotations:
          summary: A copy of the log has lost commits. The log of {{ $labels.instance }} names the server.

      - alert: LedgerDataDamaged
        expr: ledger_damaged == 1
        labels: {severity: page}
        annotations:
          summary: The {{ $labels.part }} of {{ $labels.instance }} is damaged, and writes are refused. It is mended once the disk has room.

      - alert: LedgerDataMended
        expr: ledger_mended_timestamp_seconds > 0 and time() - ledger_mended_timestamp_seconds < 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has mended its {{ $labels.part }}. Its disk may be failing. Its output says whether a stored file was lost."

      - alert: LedgerNATSSyncUnverified
        expr: ledger_nats_sync_verified == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot tell whether NATS syncs each write. Check its --nats-monitor."

      - alert: LedgerCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(ledger_commit_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: One commit in a hundred takes over half a second. Look at the NATS servers' disks.

      - alert: LedgerIndexBehind
        expr: scalar(max(ledger_position)) - ledger_position > 100000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} events behind."

      - alert: LedgerHasNoProjector
        expr: max(ledger_projector_active) == 0 or absent(ledger_projector_active)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No projector is active, so the KV buckets and the feed stand still.

      - alert: LedgerViewBehind
        expr: >-
          ledger_projector_lag_events > 100000
          or (ledger_projector_lag_events > 0 and changes(ledger_projector_position[2m]) == 0)
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: The view {{ $labels.view }} is {{ $value }} events behind.

      - alert: LedgerClockSkewed
        expr: abs(ledger_clock_skew_seconds) > 0
        labels: {severity: warning}
        annotations:
          summary: The clock of {{ $labels.instance }} differs from the ledger's time by {{ $value | humanizeDuration }}.

      - alert: LedgerTriggersBehind
        expr: ledger_trigger_lag_events > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Triggers are {{ $value }} events behind.

  # These are for whoever owns the data. Route them by their owner or trigger label.
  - name: partledger-data
    rules:
      - alert: LedgerDataLate
        expr: max by (artifact, owner) (ledger_partitions_late) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.artifact }} has late partitions: {{ $value }}. See `ledgerctl late {{ $labels.artifact }}`."

      - alert: LedgerRunsFailing
        expr: max by (trigger) (ledger_trigger_unmended_failures) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.trigger }} has failed runs: {{ $value }}. See `ledgerctl runs --trigger {{ $labels.trigger }} --state failed`."

      - alert: LedgerTriggerHasNoWorker
        expr: min by (trigger) (ledger_trigger_no_worker) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.trigger }} wait, and no worker takes them. Start `ledgerctl work {{ $labels.trigger }}`."
