# Prints 5,000 orders in the order of their arrival, the same on every run.
# Tills report within a second. Phones take up to half a minute, and a few take minutes.
http: { enabled: false }

input:
  generate:
    count: 1
    mapping: |
      root = range(0, 5000).map_each(i -> {
        "id": i,
        "ordered_at": 1750000000000 + i * 200,
        "luck": random_int(seed: 1, max: 999),
        "amount": random_int(seed: 2, min: 1, max: 90),
      }).map_each(order -> order.without("luck").assign({
        "channel": if order.luck < 168 { "phone" } else { "till" },
        "received_at": order.ordered_at + match {
          order.luck < 8 => random_int(seed: 3, min: 60000, max: 120000),
          order.luck < 168 => random_int(seed: 4, min: 8000, max: 30000),
          _ => random_int(seed: 5, min: 20, max: 900),
        },
      })).sort_by(order -> order.received_at)
  processors:
    - unarchive: { format: json_array }

output:
  stdout: {}
