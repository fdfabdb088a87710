// Package worker does a run's work outside the process: by running a command,
// by posting to a webhook, or as a job of Airflow or Prefect.
package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/events/redact"
	"github.com/partledger/partledger/partition"
)

const (
	// stderrKept is how much of the end of stderr a failed run keeps.
	stderrKept = 3000
	// stderrSearched reaches back far enough to recognise a secret that ends
	// within the part kept. On Linux a variable holds at most 128 KiB.
	stderrSearched = stderrKept + 128<<10
)

// Command runs a program for each run. No shell sees its arguments or the run's values.
type Command struct {
	// Args is the program and its arguments.
	Args []string
	// Env is the program's environment, before the run's own variables.
	Env []string
	// Stdout and Stderr take the output of all runs, so they must be safe for concurrent use.
	Stdout, Stderr io.Writer
	// KillAfter is how long a program that was asked to stop has before it is killed.
	KillAfter time.Duration
}

// Handle runs the program with the run as JSON on its stdin. When ctx ends, or
// the worker is killed, the program ends with all that it started.
func (c *Command) Handle(ctx context.Context, run *events.Run) error {
	input, err := json.Marshal(run, json.Deterministic(true))
	if err != nil {
		return err
	}
	var stderr tail
	process := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	process.Env = append(slices.DeleteFunc(slices.Clone(c.Env), isRunVariable), runVariables(run)...)
	process.Stdin = bytes.NewReader(append(input, '\n'))
	process.Stdout, process.Stderr = c.Stdout, io.MultiWriter(&stderr, c.Stderr)
	process.SysProcAttr = ownGroup()
	process.Cancel = func() error { return stopGroup(process.Process) }
	process.WaitDelay = c.KillAfter

	err = runTethered(process)
	if ctx.Err() != nil && process.Process != nil {
		killGroup(process.Process)
	}
	// A program that succeeded may leave a child behind that holds its output open.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if text := strings.TrimSpace(redact.Tail(string(stderr), stderrKept, redact.FromEnv(c.Env)...)); text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

// isRunVariable matches the variables that a worker inside another run inherits, and must not pass on.
func isRunVariable(variable string) bool {
	return strings.HasPrefix(variable, "LEDGER_P_") || strings.HasPrefix(variable, "LEDGER_WINDOW_")
}

func runVariables(run *events.Run) []string {
	variables := []string{
		"LEDGER_RUN=" + run.ID, "LEDGER_ATTEMPT=" + strconv.Itoa(run.Attempt),
		"LEDGER_TRIGGER=" + run.Trigger, "LEDGER_OUTPUT=" + run.Output,
	}
	if !run.Window.IsZero() {
		variables = append(variables,
			"LEDGER_WINDOW_START="+run.Window.Start.Format(time.RFC3339Nano), "LEDGER_WINDOW_END="+run.Window.End.Format(time.RFC3339Nano))
	}
	// Shells cannot name a variable with a dot or dash, so such a key is also
	// spelled with underscores. Exact names come last, and so win.
	shared := sharedKeys(run)
	for _, coord := range shared {
		variables = append(variables, "LEDGER_P_"+underscores.Replace(coord.Name)+"="+coord.Text)
	}
	for _, coord := range shared {
		variables = append(variables, "LEDGER_P_"+coord.Name+"="+coord.Text)
	}
	return variables
}

var underscores = strings.NewReplacer(".", "_", "-", "_")

// sharedKeys is the keys that have one value across all of a run's partitions.
func sharedKeys(run *events.Run) partition.Key {
	if len(run.Partitions) == 0 {
		return nil
	}
	return slices.DeleteFunc(run.Partitions[0].Clone(), func(coord partition.Coord) bool {
		return slices.ContainsFunc(run.Partitions, func(key partition.Key) bool { return key.Get(coord.Name) != coord.Text })
	})
}

// tail keeps the last stderrSearched bytes written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-stderrSearched, 0):]
	return len(data), nil
}
