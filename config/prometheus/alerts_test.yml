# Each series has one value a minute. The path label names the case, and a case
# that is missing from exp_alerts must not fire.
rule_files: [ alerts.yml ]
evaluation_interval: 1m

tests:
  - name: stuck watermark
    interval: 1m
    input_series:
      - { series: 'event_window_watermark_timestamp_seconds{path="stalls"}', values: 0+60x5 300x14 360+60x10 }
      - { series: 'event_window_open_windows{path="stalls"}', values: 3x30 }
      - { series: 'event_window_watermark_timestamp_seconds{path="slow"}', values: 0+1x30 }
      - { series: 'event_window_open_windows{path="slow"}', values: 3x30 }
      - { series: 'event_window_watermark_timestamp_seconds{path="nothing_open"}', values: 300x30 }
      - { series: 'event_window_open_windows{path="nothing_open"}', values: 0x30 }
    alert_rule_test:
      - { alertname: EventWindowWatermarkStuck, eval_time: 13m, exp_alerts: [] }
      - alertname: EventWindowWatermarkStuck
        eval_time: 15m
        exp_alerts:
          - exp_labels: { path: stalls, severity: critical }
            exp_annotations:
              summary: The watermark of stalls has stopped, so its windows cannot close.
              description: If one source is silent, set watermark.idle_timeout. If all are, check the input.
      - { alertname: EventWindowWatermarkStuck, eval_time: 22m, exp_alerts: [] }

  - name: watermark that never started
    interval: 1m
    input_series:
      - { series: 'event_window_open_windows{path="waits"}', values: 3x20 }
      - { series: 'event_window_open_windows{path="starts"}', values: 3x20 }
      - { series: 'event_window_watermark_timestamp_seconds{path="starts"}', values: _x8 0+60x12 }
      - { series: 'event_window_open_windows{path="no_events"}', values: 0x20 }
    alert_rule_test:
      - { alertname: EventWindowWatermarkNeverStarted, eval_time: 9m, exp_alerts: [] }
      - alertname: EventWindowWatermarkNeverStarted
        eval_time: 10m
        exp_alerts:
          - exp_labels: { path: waits, severity: critical }
            exp_annotations:
              summary: waits has open windows and no watermark.
              description: A source has not spoken yet. Check watermark.expected_sources, or set watermark.idle_timeout.

  - name: late share
    interval: 1m
    input_series:
      - { series: 'event_window_events_total{path="rises",outcome="counted"}', values: 0+950x30 }
      - { series: 'event_window_events_total{path="rises",outcome="late"}', values: 0x10 50+50x19 }
      - { series: 'event_window_events_total{path="rises",outcome="duplicate"}', values: 0+90000x30 }
      - { series: 'event_window_events_total{path="few",outcome="counted"}', values: 0+995x30 }
      - { series: 'event_window_events_total{path="few",outcome="late"}', values: 0+5x30 }
      - { series: 'event_window_events_total{path="one_burst",outcome="counted"}', values: 0+950x30 }
      - { series: 'event_window_events_total{path="one_burst",outcome="late"}', values: 0x10 5000x19 }
      - { series: 'event_window_events_total{path="no_events",outcome="counted"}', values: 0x30 }
      - { series: 'event_window_events_total{path="no_events",outcome="late"}', values: 0x30 }
    alert_rule_test:
      - { alertname: EventWindowLateShareRising, eval_time: 15m, exp_alerts: [] }
      - alertname: EventWindowLateShareRising
        eval_time: 25m
        exp_alerts:
          - exp_labels: { path: rises, severity: warning }
            exp_annotations:
              summary: 5% of the events of rises are too late to count.
              description: Compare event_window_lateness_seconds with watermark.max_out_of_orderness and late.allowed_lateness.

  - name: rejected events
    interval: 1m
    input_series:
      - { series: 'event_window_events_total{path="at_start",outcome="rejected"}', values: 2x50 }
      - { series: 'event_window_events_total{path="later",outcome="rejected"}', values: 0x19 1x30 }
      - { series: 'event_window_events_total{path="clean",outcome="rejected"}', values: 0x50 }
      - { series: 'event_window_events_total{path="clean",outcome="late"}', values: 0+1x50 }
    alert_rule_test:
      - alertname: EventWindowRejectingEvents
        eval_time: 1m
        exp_alerts:
          - exp_labels: { path: at_start, outcome: rejected, severity: warning }
            exp_annotations:
              summary: at_start is rejecting events.
              description: &remedy The log names the field and the cause. The events go to rejected.output, or else down the pipeline.
      - { alertname: EventWindowRejectingEvents, eval_time: 15m, exp_alerts: [] }
      - alertname: EventWindowRejectingEvents
        eval_time: 21m
        exp_alerts:
          - exp_labels: { path: later, outcome: rejected, severity: warning }
            exp_annotations:
              summary: later is rejecting events.
              description: *remedy
      - { alertname: EventWindowRejectingEvents, eval_time: 35m, exp_alerts: [] }

  - name: old rejections after a gap in scrapes
    interval: 1m
    input_series:
      - { series: 'event_window_events_total{path="gap",outcome="rejected"}', values: 2x15 _x30 2x10 }
    alert_rule_test:
      - { alertname: EventWindowRejectingEvents, eval_time: 48m, exp_alerts: [] }

  - name: undelivered messages
    interval: 1m
    input_series:
      - { series: 'event_window_delivery_stalled_seconds{path="hangs"}', values: 0+60x10 0x5 }
      - { series: 'event_window_set_aside_messages{path="refuses"}', values: 0 1x9 0x5 }
      - { series: 'event_window_delivery_stalled_seconds{path="recovers"}', values: 0 30 90 0x12 }
    alert_rule_test:
      - { alertname: EventWindowDeliveryStalled, eval_time: 2m, exp_alerts: [] }
      - alertname: EventWindowDeliveryStalled
        eval_time: 4m
        exp_alerts:
          - exp_labels: { path: hangs, severity: critical }
            exp_annotations:
              summary: hangs has messages that its output does not take.
              description: The log names the cause. For a message that will never be taken, set undeliverable.output.
          - exp_labels: { path: refuses, severity: critical }
            exp_annotations:
              summary: refuses has messages that its output does not take.
              description: The log names the cause. For a message that will never be taken, set undeliverable.output.
      - { alertname: EventWindowDeliveryStalled, eval_time: 12m, exp_alerts: [] }

  - name: failing commits
    interval: 1m
    input_series:
      - { series: 'event_window_commit_stalled_seconds{path="hangs"}', values: 0+60x10 }
      - { series: 'event_window_commit_failures_total{path="fails"}', values: 0+30x10 }
      - { series: 'event_window_commit_failures_total{path="failed_once"}', values: 0 0 1x8 }
    alert_rule_test:
      - { alertname: EventWindowCommitsFailing, eval_time: 3m, exp_alerts: [] }
      - alertname: EventWindowCommitsFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { path: hangs, severity: critical }
            exp_annotations:
              summary: hangs cannot write its state, so its input is blocked.
              description: The log names the cause, such as a full disk or too few in-sync replicas.
          - exp_labels: { path: fails, severity: critical }
            exp_annotations:
              summary: fails cannot write its state, so its input is blocked.
              description: The log names the cause, such as a full disk or too few in-sync replicas.

  - name: lost records
    interval: 1m
    input_series:
      - { series: 'kafka_lost_offsets_total{topic="later",partition="0"}', values: 0x2 500x20 }
      - { series: 'kafka_lost_offsets_total{topic="at_start",partition="0"}', values: 500x22 }
      - { series: 'kafka_lost_offsets_total{topic="whole",partition="0"}', values: 0x22 }
    alert_rule_test:
      - alertname: KafkaRecordsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: { topic: later, partition: "0", severity: critical }
            exp_annotations:
              summary: Records of later/0 were deleted before they were read.
              description: The log names the offsets. Raise the topic's retention, or read it faster.
          - exp_labels: { topic: at_start, partition: "0", severity: critical }
            exp_annotations:
              summary: Records of at_start/0 were deleted before they were read.
              description: The log names the offsets. Raise the topic's retention, or read it faster.
      - { alertname: KafkaRecordsLost, eval_time: 20m, exp_alerts: [] }
