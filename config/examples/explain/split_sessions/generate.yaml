# Prints 1,000 clicks in the order of their arrival, the same on every run.
# Each of 100 visitors clicks ten times, 40 seconds apart. One click in twenty is held up for a minute or so.
http: { enabled: false }

input:
  generate:
    count: 1
    mapping: |
      root = range(0, 1000).map_each(i -> {
        "visitor": "v%d".format(i % 100),
        "clicked_at": 1750000000000 + (i % 100) * 7000 + (i / 100).floor() * 40000,
      }).map_each(click -> click.assign({
        "received_at": click.clicked_at + if random_int(seed: 1, max: 19) == 0 {
          random_int(seed: 2, min: 45000, max: 80000)
        } else { 100 },
      })).sort_by(click -> click.received_at)
  processors:
    - unarchive: { format: json_array }

output:
  stdout: {}
