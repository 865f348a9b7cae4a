package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRefusesBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"":                             "give one VERSION",
		"v1 -out elsewhere":            "after any flags",
		"../v1":                        `VERSION "../v1"`,
		"-platforms linux/amd64,os2 1": `-platforms: "os2" is not one of`,
	} {
		_, err := parseArguments(strings.Fields(args))
		assert.ErrorContains(t, err, want, args)
	}
}

func TestZipHoldsTheManualWithoutSources(t *testing.T) {
	repository := fstest.MapFS{}
	for _, name := range []string{"README.md", "LICENSE", "go.mod", "docs/a.md", "docs/.a.md.swp", "config/x/x.yaml", "config/x_test.go"} {
		repository[name] = &fstest.MapFile{Data: []byte(name)}
	}
	manual, err := readManual(repository)
	require.NoError(t, err)
	packed, err := packZip("top", manual, time.Now())
	require.NoError(t, err)

	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	require.NoError(t, err)
	var contents []string
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		require.NoError(t, err)
		assert.Equal(t, "top/"+string(content), entry.Name)
		contents = append(contents, string(content))
	}
	assert.ElementsMatch(t, []string{"README.md", "LICENSE", "docs/a.md", "config/x/x.yaml"}, contents)

	delete(repository, "README.md")
	_, err = readManual(repository)
	assert.ErrorContains(t, err, "README.md")
}
