# Trucks upload their readings hours apart, so each has its own watermark and windows.
# With one watermark, truck-1's upload would close 08:00-09:00 before truck-2 was heard.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/devices/readings.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.at
    window: { size: 1h }
    watermark:
      max_out_of_orderness: 1m
      source_mapping: root = this.device
      scope: source
      forget_after: 30d # frees the memory of a truck that has left the fleet
    aggregates:
      - { name: readings, type: count }
      - { name: warmest, type: max, mapping: root = this.celsius }

output:
  stdout: {}
