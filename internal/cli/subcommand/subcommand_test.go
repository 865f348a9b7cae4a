package subcommand

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

// invoke runs a command whose two outputs write "new", the second of them then ending with failure.
func invoke(failure error, args ...string) (stdout string, err error) {
	var out strings.Builder
	command := New(&cli.Command{Name: "try", Flags: ReplayFlags(&cli.StringFlag{Name: "one"}, &cli.StringFlag{Name: "two"})}, func(call *Call) error {
		if _, err := call.FilesOf("events"); err != nil {
			return err
		}
		isOurs := func(head []byte) bool { return string(head) == "old" }
		write := func(failure error) func(io.Writer) error {
			return func(file io.Writer) error {
				_, err := io.WriteString(file, "new")
				return errors.Join(err, failure)
			}
		}
		if err := errors.Join(call.Output("one", isOurs, write(nil)), call.Output("two", isOurs, write(failure))); err != nil {
			return err
		}
		return call.Finish("a\u009b\u202e", func(out io.Writer) { Line(out, "%s", call.Argument) })
	})
	app := &cli.App{Name: "connect", Writer: &out, Commands: []*cli.Command{command}, ExitErrHandler: func(*cli.Context, error) {}}
	err = app.Run(append([]string{"connect", "try"}, args...))
	return out.String(), err
}

func TestFlagsStandOnEitherSide(t *testing.T) {
	for args, want := range map[string]string{
		"c.yaml --events -":        "c.yaml\n",
		"--events=- c.yaml":        "c.yaml\n",
		"--events - c.yaml --json": `"a\u009b\u202e"` + "\n",
	} {
		got, err := invoke(nil, strings.Fields(args)...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	help, err := invoke(nil, "c.yaml", "--help")
	require.NoError(t, err)
	assert.Contains(t, help, "--events FILE")
}

func TestOutputsAppearWholeAndNeverReplaceAnInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"config", "events", "old"} {
		require.NoError(t, os.WriteFile(name, []byte("old"), 0o600))
	}
	require.NoError(t, os.Link("events", "alias"))
	contents := func() (all []string) {
		entries, err := os.ReadDir(".")
		require.NoError(t, err)
		for _, entry := range entries {
			text, err := os.ReadFile(entry.Name())
			require.NoError(t, err)
			all = append(all, entry.Name()+"="+string(text))
		}
		return all
	}
	before := contents()
	for args, want := range map[string]string{
		"--one alias":                          "one of the inputs",
		"--one ./config":                       "one of the inputs",
		"--one new --two ./new":                "--one names it too",
		"--one new --one old":                  "only once",
		"--one .":                              "a directory",
		"--one -":                              "name a file",
		"--one " + filepath.Join("no", "such"): "--one",
		"--one old --two new":                  "disk full",
	} {
		_, err := invoke(errors.New("disk full"), strings.Fields("config --events events "+args)...)
		require.ErrorContains(t, err, want)
		assert.Equal(t, before, contents(), args)
	}
	_, err := invoke(nil, strings.Fields("config --events events --one old --two new")...)
	require.NoError(t, err)
	assert.Equal(t, []string{"alias=old", "config=old", "events=old", "new=new", "old=new"}, contents())
}

func TestProgressOverwritesItsLine(t *testing.T) {
	var screen strings.Builder
	p := &Progress{terminal: &screen}
	p.expect(3)
	p.advance(1)
	p.Clear()
	p.Clear()
	assert.Equal(t, eraseLine+strings.Repeat("█", 10)+strings.Repeat("░", 20)+" 33%, 1 B read"+eraseLine, screen.String())
}
