# Credits each order to the last click before it in the user's session.
#
# A click at 15:00 earns the order at 17:00, whether it arrives first (u1) or second (u2).
# A click at 18:00 does not (u3). The answer comes when the session ends: here six hours
# after the user's last event, plus the delay.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/attribution/events.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.at
    key_mapping: root = this.user
    window: { type: session, gap: 6h }
    watermark: { max_out_of_orderness: 3h }
    aggregates:
      - { name: events, type: collect, mapping: root = this } # in event-time order
    # The mapping below is for results alone.
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }
    rejected: { output: { file: { path: "${TIDEMARK_OUT:out}/rejected.jsonl" } } }

pipeline:
  threads: 1
  processors:
    - mapping: |
        let clicks = this.events.filter(event -> event.type == "click")
        root = this.events.filter(event -> event.type == "order").map_each(order -> {
          "user": order.user,
          "order": order.order,
          "campaign": $clicks.filter(click -> click.at.ts_unix() <= order.at.ts_unix()).index(-1).campaign.catch(null)
        })
    - unarchive: { format: json_array }

output:
  stdout: {}
