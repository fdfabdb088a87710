//go:build unix

package worker

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func shell(script string, stdout io.Writer) *Command {
	env := append(os.Environ(), "LEDGER_P_old=inherited")
	return &Command{Args: []string{"sh", "-c", script}, Env: env, Stdout: stdout, Stderr: io.Discard, KillAfter: time.Minute}
}

func TestCommandGetsTheRunAsData(t *testing.T) {
	run := &events.Run{ID: "r1", Attempt: 2, Partitions: []partition.Key{
		{{Name: "date", Text: "2026-08-01"}, {Name: "sales-region", Text: "$(echo x); *"}},
		{{Name: "date", Text: "2026-08-02"}, {Name: "sales-region", Text: "$(echo x); *"}},
	}}
	var out strings.Builder
	err := shell(`echo "$LEDGER_RUN|$LEDGER_ATTEMPT|$LEDGER_P_sales_region|$LEDGER_P_date|$LEDGER_P_old|"; cat`, &out).Handle(t.Context(), run)
	if want := "r1|2|$(echo x); *|||\n{\"id\":\"r1\""; err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %q, %v; want %q", out.String(), err, want)
	}
}

func TestFailureKeepsTheEndOfStderr(t *testing.T) {
	err := shell(`yes noise | head -n 50000 >&2; echo the cause >&2; exit 3`, io.Discard).Handle(t.Context(), &events.Run{})
	if err == nil || !strings.HasPrefix(err.Error(), "exit status 3: ") || !strings.HasSuffix(err.Error(), "the cause") || len(err.Error()) > stderrKept+50 {
		t.Errorf("got %v", err)
	}
}

func TestStoppingEndsChildrenThatIgnoreTheSignal(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	command := shell(`trap "" TERM; sleep 600 & echo started; wait`, writer)
	command.KillAfter = 50 * time.Millisecond
	ended := make(chan error, 1)
	go func() { ended <- command.Handle(ctx, &events.Run{}) }()
	if _, err := bufio.NewReader(reader).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := <-ended; err == nil {
		t.Error("a killed command succeeded")
	}
	// The pipe ends only when no process holds it any more.
	_ = writer.Close()
	_ = reader.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("a child is still alive: %v", err)
	}
}

// The test runs itself as the worker, so that it has one to kill.
func TestCommandDiesWithItsWorker(t *testing.T) {
	if os.Getenv("TEST_AS_WORKER") != "" {
		_ = shell(`read -r run; trap "" TERM; sleep 600 & echo started; wait`, os.Stdout).Handle(t.Context(), &events.Run{})
		return
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env, worker.Stdout = append(os.Environ(), "TEST_AS_WORKER=1"), writer
	must.Do(worker.Start())
	_ = writer.Close()
	if line, err := bufio.NewReader(reader).ReadString('\n'); line != "started\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	must.Do(worker.Process.Kill())
	_ = worker.Wait()
	_ = reader.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the command or its child is still alive: %v", err)
	}
}
