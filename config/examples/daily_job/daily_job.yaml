# A job that runs once a day, on an export taken early the next morning:
#
#   DAY=2025-03-01 connect run config/examples/daily_job/daily_job.yaml
#   DAY=2025-03-02 connect run config/examples/daily_job/daily_job.yaml
#   DAY=2025-04-05 connect run config/examples/daily_job/daily_job.yaml
#
# Each run closes the days up to its own, and keeps later orders in out/daily_state.
# Order 1005 comes a day late and is booked as a correction. Running a file again,
# even a month later, prints nothing. Delete out/daily_state to start afresh.
http: { enabled: false }

input:
  sequence:
    inputs:
      - file:
          paths: [ "config/examples/daily_job/${DAY:2025-03-01}.csv" ]
          scanner: { event_file: {} }
      # The cutoff: everything up to the end of DAY has been read.
      - generate:
          count: 1
          interval: ""
          mapping: |
            root = ""
            meta event_window_signal = "watermark"
            meta event_window_watermark = "${DAY:2025-03-01}T00:00:00Z".ts_add_iso8601("P1D").string()

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    window: { size: 1d }
    watermark:
      mapping: root = null # no order moves the watermark, only the cutoff
    late: { allowed_lateness: 30d }
    emit: { mode: delta }
    dedupe: { id_mapping: root = this.order, keep_for: 365d }
    state:
      directory: ${TIDEMARK_OUT:out}/daily_state
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
