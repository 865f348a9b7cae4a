package host_test

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

const refusesLarge = `root = if this == "large" { "too large" }`

func TestALintRuleThatIsParsedLateReplacesThatOfAnEnum(t *testing.T) {
	env := service.NewEnvironment()
	spec := service.NewConfigSpec().Field(host.WithLintRule(service.NewStringEnumField("size", "small", "large"), refusesLarge))
	require.NoError(t, env.RegisterProcessor("sized", spec, func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
		return passThrough{}, nil
	}))

	require.ErrorContains(t, env.NewStreamBuilder().AddProcessorYAML("sized: { size: large }"), "too large")
	assert.NoError(t, env.NewStreamBuilder().AddProcessorYAML("sized: { size: no option }"))
}

func TestALintRuleIsNotParsedWhenItIsDeclared(t *testing.T) {
	late := testing.AllocsPerRun(3, func() { host.WithLintRule(service.NewStringField("size"), refusesLarge) })
	atOnce := testing.AllocsPerRun(3, func() { service.NewStringField("size").LintRule(refusesLarge) })
	assert.Less(t, 10*late, atOnce)
}
