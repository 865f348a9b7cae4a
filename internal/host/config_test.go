package host_test

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

func TestOnConfigSeesTheFieldsOfAComponent(t *testing.T) {
	config := writeConfig(t, "input: {generate: {count: 1, mapping: root = 1}}")
	var has []bool
	_, err := service.RunCLIToCode(t.Context(),
		service.CLIOptSetArgs("connect", "run", "--set", "input.processors.-.mapping=root = 2", config),
		service.CLIOptOnConfigParse(func(*service.ParsedConfig) error { return assert.AnError }),
		host.OnConfig(func(root *service.ParsedConfig) {
			has = []bool{host.HasField(root, "input", "generate"), host.HasField(root, "input", "processors"), host.HasField(root, "input", "file")}
		}))
	require.ErrorIs(t, err, assert.AnError, "the program's own callback must still be called")
	assert.Equal(t, []bool{true, true, false}, has, upgradeBrokeIt)
}
