// Package manual runs the commands that a page of the docs shows, and checks what they print.
//
// A page's fenced blocks are taken in order, those within HTML comments too:
//
//   - In a "console" block, a line that begins with "$ " is a command for sh, which a
//     trailing backslash continues. The lines up to the next command are what it
//     prints, on stdout and stderr together. "…" stands for any text within a line, a
//     line of only "…" for any lines, and the number of spaces between words is free.
//   - A command must succeed, unless it ends with a comment such as "# exits 1".
//     One that ends with "&" runs until the page has ended.
//   - A block whose info string has title="NAME" is written to that file. A "diff"
//     block edits the file instead: its lines with " " and "-" become those with " " and "+".
//   - Any other block is left alone.
package manual

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"([^\"\n]+)\")?\n(.*?)^```$")
	commandLine = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`)
	exitComment = regexp.MustCompile(`# exits (\d+)$`)
	spaces      = regexp.MustCompile(` +`)
)

// reader is someone who follows a page, in a folder of their own.
type reader struct {
	t      *testing.T
	server *ledgertest.Server
	folder string
	env    []string
}

// Run follows the page at path against a server, with some more variables as
// NAME=VALUE. ledgerctl must be on the PATH. Triggers catch up before each command.
func Run(t *testing.T, path string, server *ledgertest.Server, env ...string) {
	r := reader{t, server, t.TempDir(), append(append(os.Environ(), "LEDGER_URL="+server.URL, "LEDGER_TOKEN="+server.Token), env...)}
	commands := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(string(must.Get(os.ReadFile(path))), -1) {
		switch language, file, text := block[1], block[2], block[3]; {
		case language == "console":
			outputs := commandLine.Split(text, -1)
			for i, command := range commandLine.FindAllStringSubmatch(text, -1) {
				r.run(command[1], outputs[i+1])
				commands++
			}
		case file != "" && language == "diff":
			r.edit(file, text)
		case file != "":
			r.write(file, text)
		}
	}
	if commands == 0 {
		t.Fatalf("%s shows no command", path)
	}
}

func (r reader) write(file, text string) {
	if err := os.WriteFile(filepath.Join(r.folder, file), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r reader) edit(file, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(cmp.Or(line[1:], line))
		}
		if line[0] != '-' {
			after.WriteString(cmp.Or(line[1:], line))
		}
	}
	text := string(must.Get(os.ReadFile(filepath.Join(r.folder, file))))
	if places := strings.Count(text, before.String()); places != 1 {
		r.t.Fatalf("this diff fits %s in %d places:\n%s", file, places, diff)
	}
	r.write(file, strings.Replace(text, before.String(), after.String(), 1))
}

func (r reader) command(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.Dir, command.Env, command.WaitDelay = r.folder, r.env, time.Second
	return command
}

func (r reader) run(line, want string) {
	r.awaitTriggers()
	if line, inBackground := strings.CutSuffix(line, "&"); inBackground {
		command := r.command(r.t.Context(), "exec "+line)
		if err := command.Start(); err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(func() { _ = command.Wait() }) // The end of the test kills it.
		return
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	command, wantCode := r.command(ctx, line), 0
	if comment := exitComment.FindStringSubmatch(line); comment != nil {
		wantCode = must.Get(strconv.Atoi(comment[1]))
	}
	got, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantCode {
		r.t.Fatalf("$ %s\nended with %v, and printed:\n%s", line, err, got)
	}
	if !pattern(want).Match(got) {
		r.t.Errorf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", line, got, want)
	}
}

func (r reader) awaitTriggers() {
	ledgertest.Eventually(r.t, "triggers to catch up", func() bool {
		w := r.server.Ledger.Writer()
		return w != nil && w.Cursor() >= r.server.Ledger.Index.Head().Position
	})
}

func pattern(shown string) *regexp.Regexp {
	var expression strings.Builder
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			expression.WriteString(`(.*\n)*`)
			continue
		}
		quoted := spaces.ReplaceAllString(regexp.QuoteMeta(strings.TrimRight(line, " \n")), " +")
		expression.WriteString(strings.ReplaceAll(quoted, "…", ".*") + ` *\n`)
	}
	return regexp.MustCompile(`\A` + expression.String() + `\z`)
}
