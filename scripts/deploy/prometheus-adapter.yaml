# Values for the prometheus-adapter Helm chart. They give the autoscaler its metric.
rules:
  custom:
    - seriesQuery: 'nv_inference_pending_request_count{namespace!="",pod!=""}'
      resources:
        overrides:
          namespace: { resource: namespace }
          pod: { resource: pod }
      name: { matches: '^.*$', as: consort_queue_depth }
      metricsQuery: 'sum by (<<.GroupBy>>) (avg_over_time(<<.Series>>{<<.LabelMatchers>>}[1m]))'
