package subcommand

import (
	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/extract/eventfile"
)

func FileFlags(prefix, of string) []cli.Flag {
	return []cli.Flag{&cli.StringFlag{Name: prefix + "format"}}
}

func (c *Call) FileOptions(prefix string, scanner map[string]any) (eventfile.Options, error) {
	return eventfile.Options{Format: eventfile.Format(c.String(prefix + "format"))}, nil
}
