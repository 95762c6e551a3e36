# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a lasting leak alerts, and a passing one does not
    interval: 1m
    input_series:
      - series: 'tenure_leak_handles{host="n1",program="searchd",kind="socket",verdict="leak",location="dial (pool.c:88)"}'
        values: 1+1x30
      - series: 'tenure_leak_handles{host="n2",program="searchd",kind="heap",verdict="leak",location="warm (cache.c:5)"}'
        values: 1+1x5 stale
      - series: 'tenure_leak_handles{host="n3",program="searchd",kind="lease",verdict="suspect",location="get (pool.c:9)"}'
        values: 20x30
    alert_rule_test:
      - {eval_time: 10m, alertname: TenureLeak}
      - eval_time: 20m
        alertname: TenureLeak
        exp_alerts:
          - exp_labels: {severity: warning, host: n1, program: searchd, kind: socket, verdict: leak, location: "dial (pool.c:88)"}
            exp_annotations: {summary: "searchd on n1 leaks (socket) at dial (pool.c:88)"}
      - eval_time: 20m
        alertname: TenureSuspect
        exp_alerts:
          - exp_labels: {severity: info, host: n3, program: searchd, kind: lease, verdict: suspect, location: "get (pool.c:9)"}
            exp_annotations: {summary: "searchd on n3 has something stuck (lease) at get (pool.c:9)"}

  - name: only a near limit alerts
    interval: 1m
    input_series:
      - series: 'tenure_limit_exhaustion_seconds{host="n1",program="searchd",resource="descriptors"}'
        values: 4200-60x10
      - series: 'tenure_limit_exhaustion_seconds{host="n1",program="searchd",resource="memory"}'
        values: 900000-60x10
    alert_rule_test:
      - eval_time: 10m
        alertname: TenureExhaustionSoon
        exp_alerts:
          - exp_labels: {severity: critical, host: n1, program: searchd, resource: descriptors}
            exp_annotations: {summary: "searchd on n1 runs out of descriptors in 1h 0m 0s"}

  - name: a kill alerts at once
    interval: 1m
    input_series:
      - {series: 'tenure_process_oom_killed{host="n1",program="indexer"}', values: 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: TenureOomKilled}
      - eval_time: 2m
        alertname: TenureOomKilled
        exp_alerts:
          - exp_labels: {severity: critical, host: n1, program: indexer}
            exp_annotations: {summary: "indexer on n1 was killed for lack of memory: see tenure report"}

  - name: a lost or stalled recorder alerts, and a process that ended does not
    interval: 1m
    input_series:
      - {series: 'tenure_process_up{host="lost",program="p"}', values: 1x20}
      - {series: 'tenure_process_recorded{host="lost",program="p"}', values: 0x20}
      - {series: 'tenure_process_recorded{host="stalled",program="p"}', values: 1x20}
      - {series: 'tenure_process_observed_time_seconds{host="stalled",program="p"}', values: 0x20}
      - {series: 'tenure_process_recorded{host="well",program="p"}', values: 1x20}
      - {series: 'tenure_process_observed_time_seconds{host="well",program="p"}', values: 0+60x20}
      - {series: 'tenure_process_up{host="ended",program="p"}', values: 0x20}
      - {series: 'tenure_process_recorded{host="ended",program="p"}', values: 0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureNotRecording
        exp_alerts:
          - exp_labels: {severity: warning, host: lost, program: p}
            exp_annotations: {summary: "p on lost runs, but its recorder is gone or stalled"}
          - exp_labels: {severity: warning, host: stalled, program: p}
            exp_annotations: {summary: "p on stalled runs, but its recorder is gone or stalled"}

  - name: an unreadable recording alerts
    interval: 1m
    input_series:
      - {series: 'tenure_recordings_unreadable{instance="n1:9787"}', values: 1x20}
      - {series: 'tenure_processes_left_out{instance="n1:9787"}', values: 0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureProcessesHidden
        exp_alerts:
          - exp_labels: {severity: warning, instance: "n1:9787"}
            exp_annotations: {summary: "tenure serve on n1:9787 cannot show every process: see its log"}

  - name: a JVM that is short of memory alerts, unless it soon recovers
    interval: 1m
    input_series:
      - series: 'tenure_gc_thrashing{host="n1",program="java"}'
        values: 0 1x10
      - series: 'tenure_gc_thrashing{host="n2",program="java"}'
        values: 0 0 0 1 1 0x5
      - series: 'tenure_out_of_memory_errors_total{host="n1",program="java",error="Metaspace"}'
        values: 1x10
      - series: 'tenure_out_of_memory_errors_total{host="n2",program="java"}'
        values: 0x10
    alert_rule_test:
      - eval_time: 4m
        alertname: TenureGcThrashing
        exp_alerts:
          - exp_labels: {severity: critical, host: n1, program: java}
            exp_annotations: {summary: "java on n1 does little but collect garbage: see tenure report"}
      - eval_time: 4m
        alertname: TenureOutOfMemoryError
        exp_alerts:
          - exp_labels: {severity: critical, host: n1, program: java, error: Metaspace}
            exp_annotations: {summary: "java on n1 hit OutOfMemoryError (Metaspace): see tenure report"}
