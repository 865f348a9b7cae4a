package subcommand

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/extract/eventfile"
)

// FileFlags are the settings of the event_file scanner, each name after a prefix.
func FileFlags(prefix, of string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: prefix + "format", Usage: "for " + of + ", the `FORMAT`: auto, lines, json or csv, with or without gzip (default: auto)"},
		&cli.StringFlag{Name: prefix + "path", Usage: "for " + of + ", the `PATH` of the array in a larger JSON document, such as features"},
		&cli.StringFlag{Name: prefix + "delimiter", Usage: "for " + of + ", the `CHARACTER` between the cells of a CSV, or tab (default: found)"},
		&cli.IntFlag{Name: prefix + "header-line", Aliases: []string{prefix + "header_line"}, DefaultText: "found", Usage: "for " + of + ", the `LINE` of a CSV's header"},
		&cli.StringSliceFlag{Name: prefix + "columns", Usage: "for " + of + ", the `NAMES` of the columns of a CSV with no header, such as at,shop,amount"},
		&cli.StringFlag{Name: prefix + "encoding", Usage: "for " + of + ", the `ENCODING`, such as windows-1252 (default: utf-8)"},
	}
}

// FileOptions are those of FileFlags. Each flag that is not given is as in defaults.
func (c *Call) FileOptions(prefix string, defaults eventfile.Options) (eventfile.Options, error) {
	options := eventfile.Options{
		Format:     cmp.Or(eventfile.Format(c.String(prefix+"format")), defaults.Format),
		Path:       cmp.Or(c.String(prefix+"path"), defaults.Path),
		Delimiter:  cmp.Or(c.String(prefix+"delimiter"), defaults.Delimiter),
		HeaderLine: cmp.Or(c.Int(prefix+"header-line"), c.Int(prefix+"header_line"), defaults.HeaderLine),
		Encoding:   cmp.Or(c.String(prefix+"encoding"), defaults.Encoding),
	}
	for _, name := range c.StringSlice(prefix + "columns") {
		options.Columns = append(options.Columns, strings.TrimSpace(name))
	}
	if options.Columns == nil {
		options.Columns = defaults.Columns
	}
	if err := options.Validate(); err != nil {
		return options, fmt.Errorf("--%s%w", prefix, err)
	}
	return options, nil
}
