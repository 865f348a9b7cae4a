package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

type notingContext struct{ context.Context }

func (c notingContext) Value(key any) any {
	host.NoteContextKey(key)
	return c.Context.Value(key)
}

type addNotingContext struct{ passThrough }

func (addNotingContext) Process(_ context.Context, m *service.Message) (service.MessageBatch, error) {
	return service.MessageBatch{m.WithContext(notingContext{m.Context()})}, nil
}

func TestAnArchiveAndItsPartsAreRecognised(t *testing.T) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("note", service.NewConfigSpec(),
		func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
			return addNotingContext{}, nil
		}))
	for processors, want := range map[string]bool{
		"{archive: {format: lines}}":                               true,
		"{archive: {format: lines}}, {unarchive: {format: lines}}": true,
		"{mapping: root = 2}":                                      false,
	} {
		config := "input: {generate: {count: 2, batch_size: 2, interval: '', mapping: root = 1}, processors: [{note: {}}, " + processors + "]}"
		for _, message := range outputOf(t, env, config) {
			assert.Equal(t, want, host.IsArchived(message), "%s: %s", upgradeBrokeIt, processors)
		}
	}
}

func TestCSVRowsAreRecognised(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte("a,b\n1,2\n"), 0o600))
	for input, want := range map[string]bool{
		"csv: {paths: [%q]}":                                             true,
		"file: {paths: [%q], scanner: {csv: {}}}":                        true,
		"file: {paths: [%q], scanner: {csv: {parse_header_row: false}}}": true,
		"file: {paths: [%q], scanner: {lines: {}}}":                      false,
	} {
		for _, message := range outputOf(t, service.NewEnvironment(), fmt.Sprintf("input: {"+input+"}", path)) {
			assert.Equal(t, want, host.IsCSVRow(message), "%s: %s", upgradeBrokeIt, input)
		}
	}
}
