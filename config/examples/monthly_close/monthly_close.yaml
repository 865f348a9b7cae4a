# Closes each month in São Paulo, after waiting 72 hours for settlement files.
#
# Payment 4, made at 23:58 on 31 January, arrives on the 3rd and is in January's total.
# Payment 6 arrives on the 10th. The published total stands, and the difference is a
# row in out/corrections.jsonl. A month outlasts a process: see daily_job for state.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/monthly_close/payments.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.paid_at
    window: { size: 1mo, timezone: America/Sao_Paulo }
    watermark: { max_out_of_orderness: 72h }
    late: { allowed_lateness: 90d }
    emit: { mode: delta } # a correction holds only what is new
    aggregates:
      - { name: payments, type: count }
      - { name: total, type: sum, mapping: root = this.amount }
    output:
      switch:
        cases:
          - check: this.timing == "correction"
            output:
              file:
                path: ${TIDEMARK_OUT:out}/corrections.jsonl
          - output: { stdout: {} }

# Late and unreadable events come this far. With stdout as the output here, logs go to stderr.
output:
  stdout: {}
