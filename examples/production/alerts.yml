# Alerts on the metrics of `tenure serve`. Name this file under rule_files in prometheus.yml.
groups:
  - name: tenure
    rules:
      - alert: TenureLeak
        expr: tenure_leak_handles{verdict="leak"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} leaks ({{ $labels.kind }}) at {{ $labels.location }}"

      - alert: TenureSuspect
        expr: tenure_leak_handles{verdict="suspect"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} has something stuck ({{ $labels.kind }}) at {{ $labels.location }}"

      - alert: TenureExhaustionSoon
        expr: tenure_limit_exhaustion_seconds < 4 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} runs out of {{ $labels.resource }} in {{ $value | humanizeDuration }}"

      - alert: TenureOomKilled
        expr: tenure_process_oom_killed == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} was killed for lack of memory: see tenure report"

      - alert: TenureOutOfMemoryError
        expr: tenure_out_of_memory_errors_total > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} hit OutOfMemoryError ({{ $labels.error }}): see tenure report"

      - alert: TenureGcThrashing
        expr: tenure_gc_thrashing == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} does little but collect garbage: see tenure report"

      - alert: TenureNotRecording
        expr: >
          (tenure_process_up == 1 and tenure_process_recorded == 0)
          or (tenure_process_recorded == 1 and time() - tenure_process_observed_time_seconds > 600)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.host }} runs, but its recorder is gone or stalled"

      - alert: TenureProcessesHidden
        expr: tenure_recordings_unreadable + tenure_processes_left_out > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "tenure serve on {{ $labels.instance }} cannot show every process: see its log"
