# Alerts for event_window. Test them with: promtool test rules alerts_test.yml
groups:
  - name: event_window
    rules:
      # Looks at movement rather than lag, since a replay lags by days and is healthy.
      - alert: EventWindowWatermarkStuck
        expr: |
          changes(event_window_watermark_timestamp_seconds[5m]) == 0
          and event_window_open_windows > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The watermark of {{ $labels.path }} has stopped, so its windows cannot close.
          description: If one source is silent, set watermark.idle_timeout. If all are, check the input.

      - alert: EventWindowWatermarkNeverStarted
        expr: event_window_open_windows > 0 unless event_window_watermark_timestamp_seconds
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.path }} has open windows and no watermark."
          description: A source has not spoken yet. Check watermark.expected_sources, or set watermark.idle_timeout.

      # Duplicates stay out of the share, or a redelivery would hide late events.
      - alert: EventWindowLateShareRising
        expr: |
          sum without (outcome) (rate(event_window_events_total{outcome="late"}[5m]))
          / sum without (outcome) (rate(event_window_events_total{outcome=~"counted|late"}[5m]))
          > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events of {{ $labels.path }} are too late to count."
          description: Compare event_window_lateness_seconds with watermark.max_out_of_orderness and late.allowed_lateness.

      # increase() misses what a series already held at its first scrape, hence the second half.
      - alert: EventWindowRejectingEvents
        expr: |
          increase(event_window_events_total{outcome="rejected"}[10m]) > 0
          or (
            event_window_events_total{outcome="rejected"} > 0
            unless count_over_time(event_window_events_total{outcome="rejected"}[1d] offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.path }} is rejecting events."
          description: The log names the field and the cause. The events go to rejected.output, or else down the pipeline.

      # A write that hangs never fails, so these two look at time and not only at failures.
      - alert: EventWindowDeliveryStalled
        expr: event_window_delivery_stalled_seconds > 60 or event_window_set_aside_messages > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.path }} has messages that its output does not take."
          description: The log names the cause. For a message that will never be taken, set undeliverable.output.

      - alert: EventWindowCommitsFailing
        expr: event_window_commit_stalled_seconds > 60 or increase(event_window_commit_failures_total[2m]) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.path }} cannot write its state, so its input is blocked."
          description: The log names the cause, such as a full disk or too few in-sync replicas.

      - alert: KafkaRecordsLost
        expr: |
          increase(kafka_lost_offsets_total[10m]) > 0
          or (kafka_lost_offsets_total > 0 unless count_over_time(kafka_lost_offsets_total[1d] offset 10m))
        labels:
          severity: critical
        annotations:
          summary: Records of {{ $labels.topic }}/{{ $labels.partition }} were deleted before they were read.
          description: The log names the offsets. Raise the topic's retention, or read it faster.
