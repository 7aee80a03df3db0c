groups:
  - name: twinserve
    rules:
      - alert: TwinserveDown
        expr: up{job="twinserve"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: TwinserveWorkerDown
        expr: twinserve_healthy == 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: "The worker of {{ $labels.instance }} is dead or stuck."

      - alert: TwinserveNotReady
        expr: twinserve_ready == 0 and twinserve_healthy == 1
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has been loading its models for 20 minutes."

      - alert: TwinserveSlowPath
        expr: twinserve_fast_path == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} runs {{ $labels.decoder }} on the reference path. Its log says why."

      - alert: TwinserveReloadFailed
        expr: increase(twinserve_reloads_total{outcome="failed"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} could not reload all of its keys, heads and glossary. Its log says why."

      - alert: TwinserveFailingRequests
        expr: |
          sum(rate(twinserve_requests_total{outcome=~"internal_error|deadline_exceeded"}[5m]))
            / sum(rate(twinserve_requests_total[5m])) > 0.01
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over 1% of requests end in 500 or 504.

      - alert: TwinserveOverloaded
        expr: |
          sum by (endpoint) (rate(twinserve_requests_total{outcome="overloaded"}[5m]))
            / sum by (endpoint) (rate(twinserve_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of {{ $labels.endpoint }} is refused with 429. Add replicas."

      - alert: TwinserveSlowFirstToken
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(twinserve_time_to_first_token_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One request in twenty waits over 5 seconds for its first token.
