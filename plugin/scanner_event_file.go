package plugin

import (
	"cmp"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/eventfile"
)

func init() {
	service.MustRegisterBatchScannerCreator("event_file", config.EventFileSpec(),
		func(parsed *service.ParsedConfig, res *service.Resources) (service.BatchScannerCreator, error) {
			options, err := config.ParseEventFile(parsed)
			if err != nil {
				return nil, err
			}
			return chunkScanners(func(source io.Reader, name string) (*eventfile.Reader, error) {
				ofFile := options
				ofFile.Warn = func(warning string) { res.Logger().Warnf("%s: %s", cmp.Or(name, "event_file"), warning) }
				return eventfile.NewReader(source, ofFile)
			}), nil
		})
}
