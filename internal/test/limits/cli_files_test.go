//go:build slow && linux

package limits_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
)

func TestApplyFileSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 16 << 20
	const start = "sets:\n  s: [a]\n"
	c := newTerminal(t)
	for _, size := range pastLimit(limit) {
		c.refuses("limit of 16 MiB", "apply", c.saved(strings.NewReader(start)), c.sparse(start, size))
		c.piping(filledTo(size, start, "# a comment\n")).refuses("limit of 16 MiB", "apply", "-")
	}
	c.piping(filledTo(limit, start+"x-notes:\n", "- customer\n")).succeeds("1 applied", "apply", "-")
}

func TestApplyMerges(t *testing.T) {
	t.Parallel()
	const limit = 100
	c := newTerminal(t)
	merging := func(count int) terminal {
		return c.piping(numberedRows("sets:\n  <<:\n", "    - {s#: [a]}\n", count))
	}
	for _, count := range pastLimit(limit) {
		merging(count).refuses("limit of 100 merged mappings", "apply", "-")
	}
	merging(limit).succeeds("100 applied", "apply", "-")
}

func TestKeysFileSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 1 << 30
	c := newTerminal(t)
	for _, size := range pastLimit(limit) {
		c.refuses("limit of 1 GiB", "keys", "add", "s", "--file", c.sparse("a\n", size))
		c.refuses("limit of 1 GiB", "keys", "remove", "s", "--file", c.sparse("a\n", size))
		c.piping(filledTo(size, "", "customer\n")).refuses("limit of 1 GiB", "keys", "add", "s", "--file", "-")
	}
	// A bad key at the end stops all those before it.
	for size, named := range map[int64]string{2049: "limit of 2048 bytes", 1<<20 + 1: "limit of 1 MiB", 100 << 20: "limit of 1 MiB"} {
		keys := io.MultiReader(numberedRows("", "key#\n", 100_000), filledTo(size, "", "k"))
		c.piping(keys).refuses("line 100001 is past the "+named, "keys", "add", "s", "--file", "-")
	}
	c.piping(filledTo(limit, "", "acme"+strings.Repeat(" ", 1<<14)+"\n")).succeeds("set s", "keys", "add", "s", "--file", "-")
	c.succeeds("holds", "keys", "has", "s", "acme")
}

// backedUp gives a ledger one version, and returns its backup.
func (c terminal) backedUp() string {
	c.post(c.t, `{"type":"publish","artifact":"a"}`)
	path := filepath.Join(c.t.TempDir(), "backup")
	c.succeeds("", "backup", path)
	return path
}

func TestCheckpointsFileSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 1 << 30
	c, empty := newTerminal(t), newTerminal(t)
	backup, checkpoint := c.backedUp(), c.succeeds("", "audit", "checkpoint")
	for _, size := range pastLimit(limit) {
		c.refuses("limit of 1 GiB", "audit", "verify", "--checkpoint", c.sparse(checkpoint, size))
		empty.refuses("limit of 1 GiB", "restore", backup, "--checkpoint", c.sparse(checkpoint, size))
		empty.piping(filledTo(size, "", checkpoint)).refuses("limit of 1 GiB", "restore", backup, "--checkpoint", "-")
	}
	for _, size := range pastLimit[int64](1 << 20) {
		c.piping(filledTo(size, `{"ledger":"`, "x")).refuses("limit of 1 MiB", "audit", "verify", "--checkpoint", "-")
	}
	spaced := checkpoint + strings.Repeat(" ", 1<<14-len(checkpoint))
	c.piping(filledTo(limit, "", spaced)).succeeds("65536 passed", "audit", "verify", "--checkpoint", "-")
}

func TestBackupLineSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 2 << 20
	const named = "limit of 2 MiB"
	lines := strings.SplitAfter(string(must.Get(os.ReadFile(newTerminal(t).backedUp()))), "\n")
	c := newTerminal(t)
	// withLine pads one line to size bytes, which only a commit's hash would notice.
	withLine := func(index int, size int64) string {
		return c.saved(io.MultiReader(strings.NewReader(strings.Join(lines[:index], "")),
			filledTo(size, strings.TrimSuffix(lines[index], "\n"), " "), strings.NewReader("\n"+strings.Join(lines[index+1:], ""))))
	}
	const header, commit = 0, 1
	trailer := len(lines) - 2
	for _, index := range []int{header, commit, trailer} {
		for _, path := range []string{withLine(index, limit+1), c.sparse(strings.TrimSuffix(strings.Join(lines[:index+1], ""), "\n"), 100*limit+4096)} {
			c.refuses(named, "restore", path)
			c.refuses(named, "audit", "verify", "--file", path)
			replay := capped("ledgerd", "--replay", path, "--listen", "127.0.0.1:0")
			if output, code := c.finish(replay, []string{"ledgerd --replay"}); code != 1 || !strings.Contains(output, named) {
				t.Errorf("line %d: exit code %d and: %.2000s", index+1, code, output)
			}
		}
	}
	c.piping(filledTo(100*limit, `{"backup":`, " ")).refuses(named, "restore", "/dev/stdin")
	c.succeeds("verified", "audit", "verify", "--file", withLine(trailer, limit))
	c.succeeds("restored", "restore", withLine(header, limit))
}
