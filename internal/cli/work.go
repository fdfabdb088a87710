package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/worker"
)

const killAfter = 5 * time.Second

type workFlags struct {
	client.WorkOptions
	webhook, template string
	headers           []string
	accept            []int
}

func (a *app) workCommand() *cobra.Command {
	var f workFlags
	command := &cobra.Command{
		Use:   "work TRIGGER (-- COMMAND [ARG...] | --webhook URL)",
		Short: "Do a trigger's runs, with a command or a webhook",
		Long: `Claim a trigger's runs, do each, and report its result.

The command gets the run as JSON on stdin, and LEDGER_RUN, LEDGER_ATTEMPT and
LEDGER_P_<key> in its environment. No shell is involved. Exit status 0 is
success; otherwise the run keeps the end of stderr and is tried again.

A webhook gets the run as a CloudEvent, signed with $LEDGER_WEBHOOK_SECRET.

An interrupt lets running work finish, for --grace; a second one stops it.`,
		Example: `  ledgerctl work report -- ./build-report.sh
  ledgerctl work report --parallel 4 --timeout 20m -- python report.py
  ledgerctl work report --webhook https://airflow.example.com/api/v2/dags/report/dagRuns \
      --header-env Authorization=AIRFLOW_AUTH --body-template airflow.json --accept 409`,
		Args:              takes("TRIGGER", "[COMMAND...]"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.check(command, args); err != nil {
				return err
			}
			a.stdout, a.stderr = shared(a.stdout), shared(a.stderr)
			f.Logger = a.logger()
			handler, err := a.workHandler(&f, args[1:])
			if err != nil {
				return err
			}
			impatient, stop := secondInterrupt()
			defer stop()
			f.Grace = max(f.Grace, time.Nanosecond) // zero would mean the default
			return a.client.Work(command.Context(), args[0], alsoUntil(impatient, handler), f.WorkOptions)
		},
	}
	flags := command.Flags()
	flags.IntVarP(&f.Parallel, "parallel", "j", 1, "how many runs to do at once")
	flags.DurationVar(&f.Timeout, "timeout", 0, "fail an attempt that takes longer, and stop all that it started")
	flags.DurationVar(&f.Grace, "grace", 30*time.Second, "how long running work may go on after an interrupt")
	flags.IntVar(&f.MaxRuns, "max-runs", 0, "exit after this many attempts")
	flags.DurationVar(&f.IdleExit, "idle-exit", 0, "exit after this long with nothing to do")
	flags.StringVar(&f.webhook, "webhook", "", "post each run to this `URL`")
	flags.StringArrayVar(&f.headers, "header-env", nil, "`HEADER=VARIABLE`: send a header whose value is in that environment variable (repeatable)")
	flags.StringVar(&f.template, "body-template", "", "post this JSON `file`, with placeholders such as \"{{id}}\" filled in")
	flags.IntSliceVar(&f.accept, "accept", nil, "a `status` beyond 2xx that counts as success, such as 409 for \"already started\"")
	return command
}

func (f *workFlags) check(command *cobra.Command, args []string) error {
	switch hasCommand := len(args) > 1; {
	case hasCommand == (f.webhook != ""):
		return usagef("give either a command after -- or --webhook URL")
	case hasCommand && command.ArgsLenAtDash() != 1:
		return usagef("put -- between the trigger and the command")
	case hasCommand && (f.template != "" || f.headers != nil || f.accept != nil):
		return usagef("--header-env, --body-template and --accept need --webhook")
	case f.Parallel < 1:
		return usagef("--parallel must be at least 1")
	case f.Timeout < 0 || f.Grace < 0 || f.MaxRuns < 0 || f.IdleExit < 0:
		return usagef("--timeout, --grace, --max-runs and --idle-exit cannot be negative")
	}
	return nil
}

func (a *app) logger() *slog.Logger {
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{ReplaceAttr: durationsAsText}))
	}
	return slog.New(slog.NewTextHandler(a.stderr, nil))
}

func durationsAsText(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindDuration {
		return slog.String(attr.Key, attr.Value.String())
	}
	return attr
}

func (a *app) workHandler(f *workFlags, args []string) (client.Handler, error) {
	if f.webhook != "" {
		return f.webhookHandler()
	}
	// The program is looked up now, so that a typo does not use up the attempts of every waiting run.
	if _, err := exec.LookPath(args[0]); err != nil {
		return nil, fmt.Errorf("%w; the command is a program and its arguments, so for shell syntax write: -- sh -c '…'", err)
	}
	env, err := a.commandEnv()
	if err != nil {
		return nil, err
	}
	program := &worker.Command{Args: args, Env: env, Stdout: a.stdout, Stderr: a.stderr, KillAfter: killAfter}
	return func(ctx context.Context, run *events.Run) error {
		if err := a.client.CompleteInputs(ctx, run); err != nil {
			return fmt.Errorf("fetch the run's inputs: %w", err)
		}
		return program.Handle(ctx, run)
	}, nil
}

// commandEnv lets a ledgerctl inside the command reach the ledger as this one
// does, and ride out a restart of it.
func (a *app) commandEnv() ([]string, error) {
	config, err := a.connection.config()
	if err != nil {
		return nil, err
	}
	env := append(os.Environ(), "LEDGER_URL="+strings.Join(a.client.URLs(), ","), "LEDGER_RETRY_FOR="+cmp.Or(config.RetryFor, time.Minute).String())
	if config.CAFile == "" {
		return env, nil
	}
	caFile, err := filepath.Abs(config.CAFile)
	return append(env, "LEDGER_CA_FILE="+caFile), err
}

func (f *workFlags) webhookHandler() (client.Handler, error) {
	config := worker.WebhookConfig{URL: f.webhook, Secret: os.Getenv("LEDGER_WEBHOOK_SECRET"), Header: http.Header{}, Accept: f.accept, Logger: f.Logger}
	variables, err := parsePairs("--header-env", f.headers)
	if err != nil {
		return nil, err
	}
	for name, variable := range variables {
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" || strings.ContainsAny(value, "\r\n") || strings.ContainsAny(name, ": ") {
			return nil, usagef("--header-env %s: give HEADER=VARIABLE, where the environment variable is set and holds one line", name)
		}
		config.Header.Set(name, value)
	}
	if f.template != "" {
		document, err := os.ReadFile(f.template)
		if err != nil {
			return nil, err
		}
		if config.Template, err = worker.ParseTemplate(document); err != nil {
			return nil, fmt.Errorf("%s: %w", f.template, err)
		}
	}
	webhook, err := worker.NewWebhook(config)
	if err != nil {
		return nil, usageError{err}
	}
	if config.Secret == "" {
		f.Logger.Warn("posts are unsigned; set LEDGER_WEBHOOK_SECRET so that the receiver can check them")
	}
	return webhook.Handle, nil
}

// secondInterrupt returns a context that a second signal ends. Dying of that
// signal, as other verbs do, would leave the commands running.
func secondInterrupt() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for range cap(signals) {
			select {
			case <-signals:
			case <-ctx.Done():
			}
		}
		cancel(errors.New("the worker was interrupted twice"))
	}()
	return ctx, func() { cancel(nil) }
}

// alsoUntil stops a handler when other ends, too.
func alsoUntil(other context.Context, handler client.Handler) client.Handler {
	return func(ctx context.Context, run *events.Run) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(other, cancel)()
		err := handler(ctx, run)
		if err != nil && other.Err() != nil {
			return fmt.Errorf("%w: %w", context.Cause(other), err)
		}
		return err
	}
}

// shared makes w safe for parallel runs. A file is safe already, and is not wrapped, so that commands inherit it.
func shared(w io.Writer) io.Writer {
	if _, isFile := w.(*os.File); isFile {
		return w
	}
	return &lockedWriter{w: w}
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(data)
}
