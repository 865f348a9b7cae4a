//go:build unix

package pipeline_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/pebblestore"
)

func hashes(t *testing.T, directory string) map[string][sha256.Size]byte {
	t.Helper()
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	sums := map[string][sha256.Size]byte{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(directory, entry.Name()))
		require.NoError(t, err)
		sums[entry.Name()] = sha256.Sum256(content)
	}
	return sums
}

func TestRestartKeepsTheWatermark(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		directory, out := t.TempDir(), newReceiver(t, nil)
		for _, events := range [][]string{{at(1), at(2), at(15)}, {at(3), at(25)}} {
			p := run(t, directory, fromStdin+m(tenByTime+withState, out.output))
			p.requireSuccess(p.read(events...))
		}
		assert.ElementsMatch(t, []string{"[0,10)=2 on_time", at(3), "[10,20)=1 on_time"}, out.summaries())
	})
}

func TestKillKeepsOpenWindows(t *testing.T) {
	const offsets = `, dedupe: {offset_mapping: root = this.t, partition_mapping: root = 0}`
	inEach(t, func(t *testing.T, m mounting) {
		for dedupe, want := range map[string]string{offsets: "[0,10)=3 on_time", "": "[0,10)=4 on_time"} {
			directory, in, out := t.TempDir(), newDoor(t), newReceiver(t, nil)
			p := run(t, directory, in.input()+m(tenByTime+withState+dedupe, out.output))
			in.send(p, at(1), at(2))
			p.kill()
			p = run(t, directory, fromStdin+m(tenByTime+withState+dedupe, out.output))
			p.requireSuccess(p.read(at(2), at(3), at(12)))
			assert.Equal(t, []string{want}, out.summaries())
		}
	})
}

func TestRaisedLatenessRevivesNoWindow(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		directory, out := t.TempDir(), newReceiver(t, nil)
		p := run(t, directory, fromStdin+m(tenByTime+withState, out.output))
		p.requireSuccess(p.read(at(1), at(15)))
		p = run(t, directory, fromStdin+m(tenByTime+withState+", late: {allowed_lateness: 1h}", out.output))
		p.requireSuccess(p.read(at(2), at(25), at(16)))
		assert.ElementsMatch(t, []string{"[0,10)=1 on_time", at(2), "[10,20)=1 on_time", "[10,20)=2 correction"}, out.summaries())
	})
}

func TestCopyOfAStoppedDirectoryIsABackup(t *testing.T) {
	t.Parallel()
	original, restored, out := t.TempDir(), t.TempDir(), newReceiver(t, nil)
	p := run(t, original, fromStdin+asBuffer(tenByTime+withState, out.output))
	p.requireSuccess(p.read(at(1), at(2)))
	require.NoError(t, os.CopyFS(restored, os.DirFS(original)))
	p = run(t, restored, fromStdin+asProcessor(tenByTime+withState+", emit: {on_shutdown: flush}", out.output))
	p.requireSuccess(p.read())
	assert.Equal(t, []string{"[0,10)=2 flush"}, out.summaries())
}

func TestRefusalsTellTheWayOutAndTouchNothing(t *testing.T) {
	t.Parallel()
	const fields = tenByTime + withState + ", key_mapping: root = this.k, aggregates: [{name: v, type: sum, mapping: root = this.v}]"
	sound := t.TempDir()
	p := run(t, sound, fromStdin+asBuffer(fields, "{drop: {}}"))
	p.requireSuccess(p.read(at(1, `"k":"a","v":1`), at(2, `"k":"b","v":2`)))

	for name, refusal := range map[string]struct {
		harm     func(t *testing.T, directory string)
		old, new string
		told     string
	}{
		"second process": {harm: holdInAnotherProcess, told: "in use by another process; stop that process"},
		"damage":         {harm: shortenTheLogs, told: "damaged.*restore the whole directory from a backup"},
		"newer format":   {harm: raiseTheFormat, told: "newer format 3.*run the release that wrote it"},
		"other files":    {harm: replaceWithNotes, told: "not a state store.*notes.txt.*give a directory that holds state"},
		"window size":    {old: "size: 10s", new: "size: 20s", told: "window.size was `10s` and is now `20s`.*Put that back"},
		"key":            {old: "this.k", new: "this.j", told: "key_mapping was `root = this.k`.*Put that back"},
		"aggregate":      {old: "type: sum", new: "type: max", told: "aggregates was `v: sum` and is now `v: max`.*Put that back"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directory := t.TempDir()
			require.NoError(t, os.CopyFS(directory, os.DirFS(sound)))
			if refusal.harm != nil {
				refusal.harm(t, filepath.Join(directory, "state"))
			}
			before := hashes(t, filepath.Join(directory, "state"))
			for _, m := range []mounting{asBuffer, asProcessor} {
				p := run(t, directory, fromStdin+m(strings.Replace(fields, refusal.old, refusal.new, 1), "{drop: {}}"))
				assert.Equal(t, 1, p.read(at(3)))
				assert.Regexp(t, refusal.told, p.log())
				assert.Equal(t, before, hashes(t, filepath.Join(directory, "state")))
			}
		})
	}
}

func holdInAnotherProcess(t *testing.T, directory string) {
	require.NoError(t, os.RemoveAll(directory)) // An empty store has no background work, so its files rest.
	in := newDoor(t)
	in.send(run(t, filepath.Dir(directory), in.input()+asBuffer(tenByTime+withState, "{drop: {}}")), at(1))
}

func shortenTheLogs(t *testing.T, directory string) {
	logs, err := filepath.Glob(filepath.Join(directory, "*.log"))
	require.NoError(t, err)
	for _, log := range logs {
		require.NoError(t, os.Truncate(log, 50))
	}
}

func raiseTheFormat(t *testing.T, directory string) {
	s, err := pebblestore.Open(t.Context(), directory, pebblestore.Options{})
	require.NoError(t, err)
	var batch store.Batch
	batch.Put([]byte(format.HeaderKey), []byte(`{"format":3}`))
	require.NoError(t, s.Commit(t.Context(), &batch))
	require.NoError(t, s.Close())
}

func replaceWithNotes(t *testing.T, directory string) {
	require.NoError(t, os.RemoveAll(directory))
	require.NoError(t, os.Mkdir(directory, 0o700))
	writeFile(t, directory, "notes.txt", "mine")
}
