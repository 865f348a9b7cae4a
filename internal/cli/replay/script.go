package replay

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/sql"
)

// LoadScript makes a job of a SQL script. It has no limits, since the command line could not raise them.
func LoadScript(path string) (*Job, error) {
	text, err := config.ReadScript(path)
	if err != nil {
		return nil, err
	}
	return parseScriptFile(path, text)
}

func parseScriptFile(path, text string) (*Job, error) {
	job, err := ParseScript(text)
	if err != nil {
		return nil, fmt.Errorf("%s at %w", path, err)
	}
	return job, nil
}

// ParseScript is LoadScript for the text of a file.
func ParseScript(text string) (*Job, error) {
	query, err := sql.Compile(text)
	if err != nil {
		return nil, err
	}
	settings := &config.Config{Read: config.Read{TimestampFormat: "auto", TimestampZone: time.UTC, MaxEventBytes: config.MaxEventBytesCap}}
	settings.SetQuery(query)
	return &Job{Config: settings, upstream: &upstream{}}, nil
}

var scriptStart = regexp.MustCompile(`^\s*(--[^-]|/\*|(?i:set|create|select|with|insert)\s)`)

func isScript(path, text string) bool {
	return strings.EqualFold(filepath.Ext(path), ".sql") || scriptStart.MatchString(text)
}
