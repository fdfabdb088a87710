package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/worker"
)

const killAfter = 5 * time.Second

// workHandler makes the handler for the target that the flags name.
func (a *app) workHandler(ctx context.Context, f *workFlags) (client.Handler, error) {
	if len(f.command) > 0 {
		return a.commandHandler(f.command)
	}
	header, err := headersFromEnv(f.headers)
	if err != nil {
		return nil, err
	}
	template, err := readTemplate(f.template)
	if err != nil {
		return nil, err
	}
	if f.webhook != "" {
		return a.webhookHandler(f, header, template)
	}
	jobs := &worker.Jobs{Ledger: a.client, Template: template, Timeout: f.Timeout, Leave: ctx.Done(), Logger: f.Logger}
	if f.airflow != "" {
		jobs.Orchestrator, err = worker.NewAirflow(f.airflow, f.dag, header, os.Getenv)
	} else {
		jobs.Orchestrator, err = worker.NewPrefect(f.prefect, f.deployment, header, os.Getenv)
	}
	if err != nil {
		return nil, usageError{err}
	}
	// The ledger keeps a job's time-out, so that it outlasts this worker.
	f.Timeout, f.Resume = 0, jobs.Resume
	return jobs.Handle, nil
}

func (a *app) commandHandler(args []string) (client.Handler, error) {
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

func headersFromEnv(pairs []string) (http.Header, error) {
	variables, err := parsePairs("--header-env", pairs)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, variable := range variables {
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" || strings.ContainsAny(value, "\r\n") || strings.ContainsAny(name, ": ") {
			return nil, usagef("--header-env %s: give HEADER=VARIABLE, where the environment variable is set and holds one line", name)
		}
		header.Set(name, value)
	}
	return header, nil
}

// readTemplate returns nil if no file is named.
func readTemplate(file string) (*worker.Template, error) {
	if file == "" {
		return nil, nil
	}
	document, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	template, err := worker.ParseTemplate(document)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return template, nil
}

func (a *app) webhookHandler(f *workFlags, header http.Header, template *worker.Template) (client.Handler, error) {
	config := worker.WebhookConfig{
		URL: f.webhook, Secret: os.Getenv("LEDGER_WEBHOOK_SECRET"), Header: header, Template: template,
		Accept: f.accept, Async: f.async, Sync: f.sync, Ledger: a.client, Timeout: f.Timeout, Logger: f.Logger,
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
