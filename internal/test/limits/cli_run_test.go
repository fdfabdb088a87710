//go:build slow && linux

package limits_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/must"
)

// terminal runs ledgerctl under the cap, against a capped server of its own.
type terminal struct {
	t *testing.T
	server
	// stdin goes through a pipe to the next command alone.
	stdin io.Reader
}

func newTerminal(t *testing.T) terminal { return terminal{t: t, server: startCapped(t)} }

func (c terminal) piping(stdin io.Reader) terminal {
	c.stdin = stdin
	return c
}

func (c terminal) run(args ...string) (output string, exitCode int) {
	c.t.Helper()
	command := capped("ledgerctl", args...)
	command.Env = append(command.Env, "LEDGER_URL=http://"+c.http, "TMPDIR="+c.t.TempDir(), "PATH="+os.Getenv("PATH"))
	return c.finish(command, args)
}

func (c terminal) finish(command *exec.Cmd, args []string) (output string, exitCode int) {
	c.t.Helper()
	command.Stdin = c.stdin
	start := time.Now()
	printed, err := command.CombinedOutput()
	state := command.ProcessState
	if state == nil {
		c.t.Fatal(err)
	}
	c.t.Logf("%v, %v of CPU, at most %d MiB: %.60s: %.100q", time.Since(start).Round(time.Millisecond),
		(state.UserTime() + state.SystemTime()).Round(time.Millisecond), state.SysUsage().(*syscall.Rusage).Maxrss>>10, strings.Join(args, " "), printed)
	return string(printed), state.ExitCode()
}

func (c terminal) succeeds(want string, args ...string) string {
	c.t.Helper()
	output, code := c.run(args...)
	if code != 0 || !strings.Contains(output, want) {
		c.t.Fatalf("want %q, got exit code %d and: %.2000s", want, code, output)
	}
	return output
}

// refuses expects a failure that names a limit, and leaves the ledger as it was.
func (c terminal) refuses(named string, args ...string) string {
	c.t.Helper()
	before := c.history()
	output, code := c.run(args...)
	if code != 1 || !strings.Contains(output, named) {
		c.t.Errorf("want a refusal with %q, got exit code %d and: %.2000s", named, code, output)
	}
	if after := c.history(); after != before {
		c.t.Errorf("the ledger went from %s to %s", before, after)
	}
	return output
}

// history is the ledger's position and hash.
func (c terminal) history() string {
	status, answer := c.do(c.t, head("GET /v1/head", 0))
	if status != 200 {
		c.t.Fatalf("the head: %d %s", status, answer)
	}
	return answer
}

func (c terminal) saved(content io.Reader) string {
	file := must.Get(os.Create(filepath.Join(c.t.TempDir(), "input")))
	must.Get(io.Copy(file, content))
	must.Do(file.Close())
	return file.Name()
}

// sparse is a file of size bytes that takes no room beyond its start.
func (c terminal) sparse(start string, size int64) string {
	path := c.saved(strings.NewReader(start))
	must.Do(os.Truncate(path, size))
	return path
}

// generated is a stream that is made as it is read, and ends with an empty piece.
type generated struct {
	next func() []byte
	left []byte
}

func (g *generated) Read(p []byte) (int, error) {
	if len(g.left) == 0 {
		if g.left = g.next(); len(g.left) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, g.left)
	g.left = g.left[n:]
	return n, nil
}

// numberedRows is a header and count rows, each with its number in place of a #.
func numberedRows(header, row string, count int) io.Reader {
	before, after, _ := strings.Cut(row, "#")
	var piece []byte
	done := 0
	return io.MultiReader(strings.NewReader(header), &generated{next: func() []byte {
		for piece = piece[:0]; done < count && len(piece) < 64<<10; done++ {
			piece = append(strconv.AppendInt(append(piece, before...), int64(done), 10), after...)
		}
		return piece
	}})
}

// filledTo is start, and then filler again and again, up to size bytes in all.
func filledTo(size int64, start, filler string) io.Reader {
	piece := bytes.Repeat([]byte(filler), cmp.Or(64<<10/len(filler), 1))
	return io.LimitReader(io.MultiReader(strings.NewReader(start), &generated{next: func() []byte { return piece }}), size)
}

// pastLimit is one over a limit, and a hundred times it.
func pastLimit[N int | int64](limit N) []N { return []N{limit + 1, 100 * limit} }

// declareSeconds declares an artifact of count partitions, all in the past.
func (c terminal) declareSeconds(artifact string, count int) {
	start := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	c.post(c.t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"at":{"kind":"interval","seconds":1,"start":%q,"end":%q}}}`,
		artifact, start.Format(time.RFC3339), start.Add(time.Duration(count)*time.Second).Format(time.RFC3339)))
}
