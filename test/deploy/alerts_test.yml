# For `promtool test rules`.
rule_files: [../../deploy/monitoring/alerts.yml]

tests:
  - name: a well daemon, while a farm pre-warms
    interval: 1m
    input_series:
      - {series: 'up{job="shadercache"}', values: 1x90}
      - {series: 'shadercache_device_up', values: 1x90}
      - {series: 'shadercache_link_up{link="s3"}', values: 1x90}
      - {series: 'shadercache_access_file_stale', values: 0x90}
      - {series: 'shadercache_store_writable{part="cache"}', values: 1x90}
      - {series: 'shadercache_store_writable{part="journal"}', values: 1x90}
      - {series: 'shadercache_store_damage_total', values: 0x90}
      - {series: 'shadercache_journal_lost_timestamp_seconds', values: 0x90}
      - {series: 'shadercache_refused_connections_total', values: 4x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="hit"}', values: 0+100x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="miss"}', values: 0+10x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="error"}', values: 0+1x90}
      - {series: 'shadercache_requests_total{traffic="farm", result="miss"}', values: 0+9999x90}
      - {series: 'shadercache_misses_total{traffic="engine", cause="evicted"}', values: 0+1x90}
      - {series: 'shadercache_misses_total{traffic="engine", cause="damaged"}', values: 0x90}
      - {series: 'shadercache_shared_damaged_total', values: 0x90}
      - {series: 'shadercache_turned_away_total', values: 0x90}
      - {series: 'shadercache_worker_restarts_total', values: 0x80 1x10}
      - {series: 'shadercache_verdicts_total{verdict="fallback"}', values: 3x90}
      - {series: 'shadercache_failed_audits_total', values: 0x90}
      - {series: 'shadercache_smoke_tests_waiting', values: 9999x90}
      - {series: 'shadercache_smoke_tests_total{outcome="passed"}', values: 0+5x90}
      - {series: 'shadercache_smoke_tests_total{outcome="failed"}', values: 0x90}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 90m
        exp_samples: []

  - name: every trouble at once
    interval: 1m
    input_series:
      - {series: 'up{job="shadercache"}', values: 0x90}
      - {series: 'shadercache_device_up', values: 0x90}
      - {series: 'shadercache_link_up{link="s3"}', values: 0x90}
      - {series: 'shadercache_access_file_stale', values: 1x90}
      - {series: 'shadercache_store_writable{part="cache"}', values: 0x90}
      - {series: 'shadercache_store_writable{part="journal"}', values: 0x90}
      - {series: 'shadercache_store_damage_total', values: 0+1x90}
      - {series: 'shadercache_journal_lost_timestamp_seconds', values: 600x90}
      - {series: 'shadercache_refused_connections_total', values: 0+1x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="hit"}', values: 0+5x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="miss"}', values: 0+10x90}
      - {series: 'shadercache_requests_total{traffic="engine", result="error"}', values: 0+5x90}
      - {series: 'shadercache_requests_total{traffic="farm", result="miss"}', values: 0x90}
      - {series: 'shadercache_misses_total{traffic="engine", cause="evicted"}', values: 0+5x90}
      - {series: 'shadercache_misses_total{traffic="engine", cause="damaged"}', values: 0+1x90}
      - {series: 'shadercache_shared_damaged_total', values: 0x90}
      - {series: 'shadercache_turned_away_total', values: 0+1x90}
      - {series: 'shadercache_worker_restarts_total', values: 0+1x90}
      - {series: 'shadercache_verdicts_total{verdict="fallback"}', values: 0+1x90}
      - {series: 'shadercache_failed_audits_total', values: 0+1x90}
      - {series: 'shadercache_smoke_tests_total{outcome="failed"}', values: 0+1x90}
      - {series: 'shadercache_smoke_tests_waiting{instance="stuck"}', values: 5x90}
      - {series: 'shadercache_smoke_tests_total{instance="stuck", outcome="passed"}', values: 7x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="ShadercacheDown"}', value: 1}
          - {labels: '{alertname="ShadercacheUnverified"}', value: 1}
          - {labels: '{alertname="ShadercacheAuditFailed"}', value: 1}
          - {labels: '{alertname="ShadercacheSmokeTestFailed"}', value: 1}
          - {labels: '{alertname="ShadercacheSmokeTestsStalled"}', value: 1}
          - {labels: '{alertname="ShadercacheDamage"}', value: 1}
          - {labels: '{alertname="ShadercacheLowHitRate"}', value: 1}
          - {labels: '{alertname="ShadercacheErrors"}', value: 1}
          - {labels: '{alertname="ShadercacheStoreTooSmall"}', value: 1}
          - {labels: '{alertname="ShadercacheOverloaded"}', value: 1}
          - {labels: '{alertname="ShadercacheWorkersDying"}', value: 1}
          - {labels: '{alertname="ShadercacheLinkDown"}', value: 1}
          - {labels: '{alertname="ShadercacheAccessFileFaulty"}', value: 1}
          - {labels: '{alertname="ShadercacheOptimiserFault"}', value: 1}
          - {labels: '{alertname="ShadercacheStoreDamaged"}', value: 1}
          - {labels: '{alertname="ShadercacheCacheNotWritable"}', value: 1}
          - {labels: '{alertname="ShadercacheJournalNotWritable"}', value: 1}
          - {labels: '{alertname="ShadercacheJournalLost"}', value: 1}
          - {labels: '{alertname="ShadercacheRefusingConnections"}', value: 1}

  - name: a daemon starts on a damaged store, and the alerts end in time
    interval: 10m
    input_series:
      - {series: 'shadercache_uptime_seconds', values: 0+600x150}
      - {series: 'shadercache_store_damage_total', values: 1x150}
      - {series: 'shadercache_journal_lost_timestamp_seconds', values: 1x150}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ShadercacheStoreDamaged"}', value: 1}
          - {labels: '{alertname="ShadercacheJournalLost"}', value: 1}
      - expr: count by (alertname) (ALERTS)
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="ShadercacheJournalLost"}', value: 1}
      - expr: ALERTS
        eval_time: 25h
        exp_samples: []
