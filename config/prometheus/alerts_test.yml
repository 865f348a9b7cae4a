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
