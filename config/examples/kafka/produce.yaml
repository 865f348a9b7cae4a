# Makes up taxi trips for the other examples: an hour of them every few seconds,
# a little out of order, and one in a hundred three hours late.
http: { enabled: false }

input:
  generate:
    interval: 10ms
    count: 20000
    mapping: |
      let behind = if random_int(max: 99) == 0 { 10800 } else { random_int(max: 240) }
      root.pickup_at = (1750000000 + counter() * 10 - $behind).ts_format("2006-01-02T15:04:05Z", "UTC")
      root.color = [ "yellow", "green" ].index(random_int(max: 1))
      root.total_amount = random_int(min: 500, max: 6000) / 100
      root.tip_amount = random_int(max: 500) / 100

output:
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topic: ${TOPIC:trips}
    partitioner: round_robin
    max_in_flight: 1
