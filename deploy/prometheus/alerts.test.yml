# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a failing server fires every alert
    interval: 1m
    input_series:
      - { series: 'up{job="twinserve", instance="a"}', values: 0x30 }
      - { series: 'twinserve_healthy{instance="b"}', values: 0x30 }
      - { series: 'twinserve_healthy{instance="c"}', values: 1x30 }
      - { series: 'twinserve_ready{instance="c"}', values: 0x30 }
      - { series: 'twinserve_fast_path{instance="c", decoder="steering"}', values: 0x30 }
      - { series: 'twinserve_reloads_total{instance="c", outcome="failed"}', values: 0x20 1x9 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="ok"}', values: 0+80x30 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="overloaded"}', values: 0+18x30 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="internal_error"}', values: 0+2x30 }
      - { series: 'twinserve_time_to_first_token_seconds_bucket{le="5.0"}', values: 0+50x30 }
      - { series: 'twinserve_time_to_first_token_seconds_bucket{le="10.0"}', values: 0+100x30 }
      - { series: 'twinserve_time_to_first_token_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="TwinserveDown"}', value: 1 }
          - { labels: '{alertname="TwinserveWorkerDown"}', value: 1 }
          - { labels: '{alertname="TwinserveNotReady"}', value: 1 }
          - { labels: '{alertname="TwinserveSlowPath"}', value: 1 }
          - { labels: '{alertname="TwinserveReloadFailed"}', value: 1 }
          - { labels: '{alertname="TwinserveFailingRequests"}', value: 1 }
          - { labels: '{alertname="TwinserveOverloaded"}', value: 1 }
          - { labels: '{alertname="TwinserveSlowFirstToken"}', value: 1 }

  - name: bad requests and a few refusals fire none
    interval: 1m
    input_series:
      - { series: 'up{job="twinserve", instance="a"}', values: 1x30 }
      - { series: 'twinserve_healthy{instance="a"}', values: 1x30 }
      - { series: 'twinserve_ready{instance="a"}', values: 0x5 1x24 }
      - { series: 'twinserve_fast_path{instance="a", decoder="steering"}', values: 1x30 }
      - { series: 'twinserve_reloads_total{instance="a", outcome="ok"}', values: 0+1x30 }
      - { series: 'twinserve_reloads_total{instance="a", outcome="failed"}', values: 1x30 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="ok"}', values: 0+80x30 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="overloaded"}', values: 0+2x30 }
      - { series: 'twinserve_requests_total{endpoint="/score", outcome="invalid_request"}', values: 0+18x30 }
      - { series: 'twinserve_time_to_first_token_seconds_bucket{le="5.0"}', values: 0+99x30 }
      - { series: 'twinserve_time_to_first_token_seconds_bucket{le="+Inf"}', values: 0+100x30 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 25m
        exp_samples: []
