# Prometheus rules for rankloop's hosts. The hosts of one job are one site.
# Every alert keeps the label "namespace", by which the Prometheus Operator routes it to a team.
# Each host has rankloop_poll_failures_total from its start, so that series stands for the host.
groups:
  - name: rankloop
    rules:
      - alert: RankloopNoHosts
        expr: >-
          group by (namespace, job) (last_over_time(rankloop_poll_failures_total[1d]))
          unless group by (namespace, job) (rankloop_poll_failures_total)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No host of {{ $labels.job }} answers Prometheus.
          description: Check that hosts run, and that Prometheus sends their token.

      - alert: RankloopHostDown
        expr: up == 0 and on (job, instance) last_over_time(rankloop_poll_failures_total[1d])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          description: Read its log. Its unshipped events wait on its disk until it runs again.

      - alert: RankloopRequestsFail
        expr: >-
          sum by (namespace, job, path) (
            rate(rankloop_requests_total{path!~"/health|/ready", status=~"5.."}[5m])
          )
          / sum by (namespace, job, path) (rate(rankloop_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.path }} fail."
          description: >-
            Hosts are overloaded, have no model, or cannot write events. Run "rankloop status", and
            add hosts if it shows no error.

      - alert: RankloopSlow
        expr: >-
          histogram_quantile(0.99, sum by (namespace, job, path, le) (
            rate(rankloop_request_duration_seconds_bucket{path=~"/rank|/search|/score"}[5m])
          )) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call to {{ $labels.path }} in 100 takes over {{ $value | humanizeDuration }}.
          description: Add hosts. If it began with a new model, roll that back.

      - alert: RankloopPointerUnread
        expr: time() - rankloop_last_successful_poll_timestamp_seconds > 120
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read which model is live."
          description: >-
            It serves the model that it has, and would miss a rollback. Check the store, and the
            host's right to read registry/.

      - alert: RankloopLoadFails
        expr: >-
          rate(rankloop_model_load_failures_total[5m])
          + rate(rankloop_snapshot_load_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load the new model or snapshot."
          description: >-
            It keeps the old one, and "rankloop status" shows the cause. If no host can load the
            model, roll back.

      - alert: RankloopHostsDisagree
        expr: >-
          count by (namespace, job) (group by (namespace, job, version) (rankloop_model_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The hosts of {{ $labels.job }} serve {{ $value }} different models.
          description: '"rankloop status" names those that are behind. Fix or restart them.'

      - alert: RankloopEventsNotShipped
        expr: rate(rankloop_shipping_failures_total[5m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot put its events in the store."
          description: >-
            They wait in its spool until that is full, so keep its disk. Check the store, and the
            host's right to write events/.

      - alert: RankloopEventsLost
        expr: >-
          rate(rankloop_unlogged_searches_total[5m]) + rate(rankloop_spool_failures_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its events to its disk."
          description: Training will lack them. Check whether the spool's disk is full or slow.

      - alert: RankloopHistoryFails
        expr: >-
          sum by (namespace, job) (rate(rankloop_history_failures_total[5m]))
          / sum by (namespace, job) (rate(rankloop_pages_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The hosts of {{ $labels.job }} rank without guests' history.
          description: Check the Redis that RANKLOOP_REDIS names.

      - alert: RankloopUnknownValues
        expr: max by (namespace, job, feature) (rankloop_unknown_values_ratio) > 0.75
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The model does not know most values of {{ $labels.feature }}.
          description: Have callers send them as the logs spell them.

      - alert: RankloopFeatureAbsent
        expr: >-
          sum by (namespace, job, feature) (rate(rankloop_absent_features_total[15m]))
          / on (namespace, job) group_left
          sum by (namespace, job) (
            rate(rankloop_requests_total{path=~"/rank|/search|/score", status="200"}[15m])
          ) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nearly all requests lack the feature {{ $labels.feature }}.
          description: The model ranks without it. Check its name in the callers and the snapshot.
