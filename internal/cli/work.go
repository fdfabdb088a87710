package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

// followedAtOnce is --parallel's default for an orchestrator, where the trigger's concurrency is the limit that matters.
const followedAtOnce = 1000

type workFlags struct {
	client.WorkOptions
	triggers, command   []string
	webhook             string
	accept              []int
	async, sync         bool
	airflow, dag        string
	prefect, deployment string
	template            string
	headers             []string
}

func (a *app) workCommand() *cobra.Command {
	var f workFlags
	command := &cobra.Command{
		Use:   "work TRIGGER... (-- COMMAND [ARG...] | --webhook URL | --airflow URL --dag ID | --prefect URL --deployment NAME)",
		Short: "Do triggers' runs, with a command, a webhook, Airflow or Prefect",
		Long: `Claim the runs of one or more triggers, do each, and report its result.

A command gets the run as JSON on stdin, and LEDGER_RUN, LEDGER_ATTEMPT and
LEDGER_P_<key> in its environment. No shell is involved. Exit status 0 is
success; otherwise the run keeps the end of stderr and is tried again.

A webhook gets the run as a CloudEvent, signed with $LEDGER_WEBHOOK_SECRET. If
the trigger has an output, the run then goes on until that output lands.

Airflow and Prefect get one job for each attempt, which is followed to its end
and cancelled with its run. Airflow's credentials are $AIRFLOW_USERNAME and
$AIRFLOW_PASSWORD; Prefect's are $PREFECT_API_AUTH_STRING or $PREFECT_API_KEY.

An interrupt lets running work finish, for --grace; a second one stops it. Jobs
in Airflow and Prefect go on, and the next worker picks them up.`,
		Example: `  ledgerctl work report -- ./build-report.sh
  ledgerctl work hourly daily --parallel 4 --timeout 20m -- python build.py
  ledgerctl work report --webhook https://jobs.example.com/hooks/report
  ledgerctl work report --airflow https://airflow.example.com --dag report
  ledgerctl work report --prefect https://prefect.example.com/api --deployment report/daily`,
		Args:              takes("TRIGGER", "[COMMAND...]"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.check(command, args); err != nil {
				return err
			}
			a.stdout, a.stderr = shared(a.stdout), shared(a.stderr)
			f.Logger = a.logger()
			// A typo among several triggers is refused before any work begins.
			for _, trigger := range f.triggers[1:] {
				if _, err := a.client.Trigger(command.Context(), trigger, client.Query{}); client.IsNotFound(err) {
					return err
				}
			}
			handler, err := a.workHandler(command.Context(), &f)
			if err != nil {
				return err
			}
			impatient, stop := secondInterrupt()
			defer stop()
			f.Grace = max(f.Grace, time.Nanosecond) // zero would mean the default
			return a.client.WorkAll(command.Context(), f.triggers, alsoUntil(impatient, handler), f.WorkOptions)
		},
	}
	flags := command.Flags()
	flags.IntVarP(&f.Parallel, "parallel", "j", 1, "how many runs to do at once; with Airflow or Prefect, as many as the triggers allow unless given")
	flags.DurationVar(&f.Timeout, "timeout", 0, "fail an attempt that takes longer, and stop all that it started (24h for a job that is handed over)")
	flags.DurationVar(&f.Grace, "grace", 30*time.Second, "how long running work may go on after an interrupt")
	flags.IntVar(&f.MaxRuns, "max-runs", 0, "exit after this many attempts")
	flags.DurationVar(&f.IdleExit, "idle-exit", 0, "exit after this long with nothing to do")
	flags.StringVar(&f.webhook, "webhook", "", "post each run to this `URL`")
	flags.IntSliceVar(&f.accept, "accept", nil, "a webhook's `status` beyond 2xx that means \"already started\", such as 409")
	flags.BoolVar(&f.async, "async", false, "a webhook's 2xx hands the run over, even without an output")
	flags.BoolVar(&f.sync, "sync", false, "a webhook's 2xx is success, even with an output")
	flags.StringVar(&f.airflow, "airflow", "", "start a DAG run for each attempt in the Airflow 3 at this `URL`")
	flags.StringVar(&f.dag, "dag", "", "the `ID` of Airflow's DAG")
	flags.StringVar(&f.prefect, "prefect", "", "start a flow run for each attempt in the Prefect 3 at this `URL`")
	flags.StringVar(&f.deployment, "deployment", "", "the `NAME` of Prefect's deployment, as FLOW/DEPLOYMENT")
	flags.StringArrayVar(&f.headers, "header-env", nil, "`HEADER=VARIABLE`: send a header whose value is in that environment variable (repeatable)")
	flags.StringVar(&f.template, "body-template", "", "a JSON `file` with placeholders such as \"{{id}}\": a webhook's body, a DAG's conf or a flow's parameters")
	return command
}

// check splits the arguments into triggers and a command, and refuses flags that do not go together.
func (f *workFlags) check(command *cobra.Command, args []string) error {
	f.triggers = args
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		f.triggers, f.command = args[:dash], args[dash:]
	}
	if (f.airflow != "" || f.prefect != "") && !command.Flags().Changed("parallel") {
		f.Parallel = followedAtOnce
	}
	targets := slices.DeleteFunc([]bool{len(f.command) > 0, f.webhook != "", f.airflow != "", f.prefect != ""}, func(given bool) bool { return !given })
	switch {
	case len(f.triggers) == 0, len(targets) == 0 && len(f.triggers) > 1:
		return usagef("put -- between the trigger and the command")
	case len(targets) != 1:
		return usagef("give either a command after --, or one of --webhook, --airflow and --prefect")
	case (f.airflow == "") != (f.dag == ""):
		return usagef("--airflow URL and --dag ID go together")
	case (f.prefect == "") != (f.deployment == ""):
		return usagef("--prefect URL and --deployment NAME go together")
	case len(f.command) > 0 && (f.template != "" || f.headers != nil):
		return usagef("--header-env and --body-template need --webhook, --airflow or --prefect")
	case f.webhook == "" && (f.accept != nil || f.async || f.sync):
		return usagef("--accept, --async and --sync need --webhook")
	case f.async && f.sync:
		return usagef("give either --async or --sync")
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
