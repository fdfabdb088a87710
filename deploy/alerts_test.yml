# promtool test rules deploy/alerts_test.yml
# Each ledger is healthy for ten minutes. Then it breaks, and just the alerts named must fire.
rule_files: [alerts.yml]
evaluation_interval: 10s

tests:
  - name: processes are lost
    interval: 1m
    input_series:
      - {series: 'up{job="ledgerd",instance="a"}', values: 1x10 0x10}
      - {series: 'ledger_writer{instance="a"}', values: 1x10 stale}
      - {series: 'ledger_writer{instance="b"}', values: 0x20}
      - {series: 'ledger_projector_active{instance="p"}', values: 1x10 stale}
      - {series: 'ledger_log_replicas{instance="b"}', values: 3x20}
      - {series: 'ledger_log_replicas_current{instance="b"}', values: 3x10 2x10}
    promql_expr_test:
      - &quiet {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerProcessDown"}', value: 1}
          - {labels: '{alertname="LedgerHasNoWriter"}', value: 1}
          - {labels: '{alertname="LedgerHasNoProjector"}', value: 1}
          - {labels: '{alertname="LedgerReplicaBehind"}', value: 1}

  - name: work falls behind
    interval: 1m
    input_series:
      - &writer {series: 'ledger_writer{instance="a"}', values: 1x20}
      - &projector {series: 'ledger_projector_active{instance="p"}', values: 1x20}
      - {series: 'ledger_position{instance="a"}', values: 0+60000x20}
      - {series: 'ledger_position{instance="b"}', values: 0+60000x10 600000x10}
      - {series: 'ledger_trigger_lag_events{instance="a"}', values: 5x10 20000x10}
      - {series: 'ledger_commit_seconds_bucket{le="0.1"}', values: 0+100x10 1000x10}
      - {series: 'ledger_commit_seconds_bucket{le="1"}', values: 0+100x20}
      - {series: 'ledger_commit_seconds_bucket{le="+Inf"}', values: 0+100x20}
      # One view moves too slowly, one stands still, and one keeps up.
      - {series: 'ledger_projector_lag_events{view="latest"}', values: 5x10 200000x10}
      - {series: 'ledger_projector_position{view="latest"}', values: 0+100x20}
      - {series: 'ledger_projector_lag_events{view="feed"}', values: 5x20}
      - {series: 'ledger_projector_position{view="feed"}', values: 0+100x10 1000x10}
      - {series: 'ledger_projector_lag_events{view="schemas"}', values: 5x20}
      - {series: 'ledger_projector_position{view="schemas"}', values: 0+100x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerIndexBehind"}', value: 1}
          - {labels: '{alertname="LedgerTriggersBehind"}', value: 1}
          - {labels: '{alertname="LedgerCommitsSlow"}', value: 1}
          - {labels: '{alertname="LedgerViewBehind"}', value: 2}

  - name: the log is damaged, and runs fail
    interval: 1m
    input_series:
      - *writer
      - *projector
      - {series: 'ledger_log_missing_commits{instance="a"}', values: 0x10 1x10}
      - {series: 'ledger_log_damaged_reads_total{instance="b"}', values: 0x10 1x10}
      - {series: 'ledger_trigger_unmended_failures{instance="a",trigger="report"}', values: 0x10 1x10}
    promql_expr_test:
      - *quiet
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerLogDamaged"}', value: 2}
          - {labels: '{alertname="LedgerRunsFailing"}', value: 1}

  - name: a data folder is damaged, and another was mended
    interval: 1m
    input_series:
      - *writer
      - *projector
      - {series: 'ledger_damaged{instance="a",part="log"}', values: 0x10 1x10}
      - {series: 'ledger_mended_timestamp_seconds{instance="b",part="index"}', values: 0x10 660x10}
    promql_expr_test:
      - *quiet
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerDataDamaged"}', value: 1}
          - {labels: '{alertname="LedgerDataMended"}', value: 1}

  - name: nobody can tell whether NATS syncs
    interval: 1m
    input_series:
      - *writer
      - *projector
      - {series: 'ledger_nats_sync_verified{instance="a"}', values: 0x20}
      - {series: 'ledger_nats_sync_verified{instance="b"}', values: 1x5 0x5 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerNATSSyncUnverified"}', value: 1}

  - name: data is late until it lands, and a worker is lost
    interval: 1m
    input_series:
      - *writer
      - *projector
      - {series: 'ledger_partitions_late{instance="a",artifact="orders",owner="shop"}', values: 0x10 2x5 0x5}
      - {series: 'ledger_partitions_late{instance="b",artifact="orders",owner="shop"}', values: 0x10 2x5 0x5}
      # One worker is gone for good, and the other only restarts.
      - {series: 'ledger_trigger_no_worker{instance="a",trigger="report"}', values: 0x10 1x10}
      - {series: 'ledger_trigger_no_worker{instance="a",trigger="rollup"}', values: 0x17 1x3}
    promql_expr_test:
      - *quiet
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LedgerTriggerHasNoWorker"}', value: 1}
    alert_rule_test:
      - alertname: LedgerDataLate
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, artifact: orders, owner: shop}
            exp_annotations: {summary: "orders has late partitions: 2. See `ledgerctl late orders`."}

  - name: a clock has jumped
    interval: 1m
    input_series:
      - *writer
      - *projector
      - {series: 'ledger_clock_skew_seconds{instance="a"}', values: 0x10 -86400x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="LedgerClockSkewed"}', value: 1}
