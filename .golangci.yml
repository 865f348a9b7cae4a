version: "2"

run:
  build-tags: [ integration ]

linters:
  enable:
    - depguard
    - durationcheck
    - errorlint
    - revive
    - testifylint
    - usetesting
  settings:
    depguard:
      rules:
        pure:
          files: [ "**/watermark/*.go", "**/windowing/*.go", "**/internal/engine/**", "**/internal/expr/**", "**/internal/sql/**", "**/internal/keytable/**", "**/internal/timerheap/**", "**/internal/shortnumber/**", "!$test" ]
          list-mode: lax
          allow: [ net/url, example.com/tidemark/internal/extract/jsonscan, example.com/tidemark/internal/extract/timestamp ]
          deny:
            - { pkg: github.com/redpanda-data, desc: the core works without Benthos }
            - { pkg: os, desc: the core does no I/O }
            - { pkg: net, desc: the core does no I/O }
            - { pkg: log, desc: the core does no I/O }
            - { pkg: sync, desc: the core starts no goroutine }
            - { pkg: context, desc: the core never blocks }
            - { pkg: example.com/tidemark/internal/config, desc: it brings Benthos along }
            - { pkg: example.com/tidemark/internal/extract, desc: it brings Benthos along }
            - { pkg: example.com/tidemark/internal/driver, desc: the driver calls the core and not the reverse }
            - { pkg: example.com/tidemark/internal/emit, desc: the core does no I/O }
            - { pkg: example.com/tidemark/internal/store/pebblestore, desc: the core does no I/O }
        apart:
          files: [ "**/watermark/*.go", "**/windowing/*.go", "!$test" ]
          deny:
            - { pkg: example.com/tidemark/watermark, desc: windows take the watermark as a number }
            - { pkg: example.com/tidemark/windowing, desc: watermarks know nothing of windows }
  exclusions:
    rules:
      # These public names are deprecated for everyone but us.
      - linters: [ staticcheck ]
        text: "SA1019: .* It serves only Tidemark's own packages"

formatters:
  enable:
    - gofumpt
  settings:
    gofumpt:
      module-path: example.com/tidemark

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
