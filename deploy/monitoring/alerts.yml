groups:
  - name: shadercache
    rules:
      - alert: ShadercacheDown
        expr: up{job="shadercache"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Run shadercache doctor against it."

      - alert: ShadercacheUnverified
        expr: shadercache_device_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no device. Its shaders are proved, but not smoke-tested."

      - alert: ShadercacheAuditFailed
        expr: increase(shadercache_failed_audits_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "On {{ $labels.instance }} a proved shader differed from its reference. Its log names it."

      - alert: ShadercacheSmokeTestFailed
        expr: increase(shadercache_smoke_tests_total{outcome="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }} a shader failed its smoke test. Its log names it."

      - alert: ShadercacheSmokeTestsStalled
        expr: |
          shadercache_smoke_tests_waiting > 0
            and on (instance) sum by (instance) (increase(shadercache_smoke_tests_total[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Smoke tests wait on {{ $labels.instance }}, and none ends. Its log says why."

      - alert: ShadercacheDamage
        expr: |
          sum by (instance) (increase(shadercache_misses_total{cause="damaged"}[1h]))
            + sum by (instance) (increase(shadercache_shared_damaged_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has found stored bytes damaged. Check its disk and the bucket."

      # Damage that the daemon finds as it starts is in the first sample, so increase() misses it.
      - alert: ShadercacheStoreDamaged
        expr: |
          increase(shadercache_store_damage_total[1h]) > 0
            or (shadercache_store_damage_total > 0 and shadercache_uptime_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has found its cache or journal damaged. Run shadercache doctor, and check its disk."

      - alert: ShadercacheCacheNotWritable
        expr: shadercache_store_writable{part="cache"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot store new entries. Is its disk full?"

      - alert: ShadercacheJournalNotWritable
        expr: shadercache_store_writable{part="journal"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot record withdrawals, pins or jobs. Is its disk full?"

      - alert: ShadercacheJournalLost
        expr: shadercache_journal_lost_timestamp_seconds > 0 and time() - shadercache_journal_lost_timestamp_seconds < 86400
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost its journal, and may have forgotten withdrawals and pins. Run shadercache doctor."

      # With under 100 requests, a few edits would set it off.
      - alert: ShadercacheLowHitRate
        expr: |
          sum by (project) (increase(shadercache_requests_total{traffic="engine", result="hit"}[1h]))
            / (sum by (project) (increase(shadercache_requests_total{traffic="engine", result!="error"}[1h])) > 100)
            < 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Under half of {{ $labels.project }}'s requests hit. The daemon's page has the causes."

      - alert: ShadercacheErrors
        expr: |
          sum by (project) (increase(shadercache_requests_total{result="error"}[15m]))
            / (sum by (project) (increase(shadercache_requests_total[15m])) > 100) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of {{ $labels.project }}'s shaders are refused or fail."

      - alert: ShadercacheStoreTooSmall
        expr: |
          sum by (instance) (increase(shadercache_misses_total{traffic="engine", cause="evicted"}[1h]))
            / (sum by (instance) (increase(shadercache_requests_total{traffic="engine"}[1h])) > 100) > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} evicts shaders that engines still ask for. Raise --max-size."

      - alert: ShadercacheOverloaded
        expr: rate(shadercache_turned_away_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} stays full. Add workers or daemons."

      - alert: ShadercacheRefusingConnections
        expr: increase(shadercache_refused_connections_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} turns connections away. Look for a client that leaks them, or raise its limit on open files."

      - alert: ShadercacheWorkersDying
        expr: increase(shadercache_worker_restarts_total[15m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing workers. Its log says how."

      - alert: ShadercacheLinkDown
        expr: shadercache_link_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.link }}, and repeats other daemons' work."

      - alert: ShadercacheAccessFileFaulty
        expr: shadercache_access_file_stale == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its access file, so no token can be withdrawn."

      - alert: ShadercacheOptimiserFault
        expr: increase(shadercache_verdicts_total{verdict="fallback"}[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has caught the optimiser failing. Its page has the reproducer."
