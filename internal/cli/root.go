// Package cli is ledgerctl. Each verb has a file, and uses the Go client.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/program/buildinfo"
)

// verbs lists the commands in the order that help shows them.
func (a *app) verbs() []verbGroup {
	return []verbGroup{
		{"Write:", []*cobra.Command{
			a.declareCommand(),
			a.publishCommand(),
			a.deleteCommand(),
			a.waiveCommand(),
			a.unwaiveCommand(),
			a.retireCommand(),
			a.reviveCommand(),
			a.keysCommand(),
			a.applyCommand(),
			a.syncCommand(),
			a.importCommand(),
		}},
		{"Read:", []*cobra.Command{
			a.getCommand(),
			a.artifactsCommand(),
			a.schemaCommand(),
			a.exportCommand(),
			a.versionsCommand(),
			a.partitionsCommand(),
			a.valuesCommand(),
			a.definedCommand(),
			a.missingCommand(),
			a.lateCommand(),
			a.waivedCommand(),
			a.coverageCommand(),
			a.watchCommand(),
			a.waitCommand(),
		}},
		{"Triggers and runs:", []*cobra.Command{
			a.triggerCommand(),
			a.workCommand(),
			a.runsCommand(),
			a.statusCommand(),
			a.whyCommand(),
			a.explainCommand(),
			a.staleCommand(),
			a.lineageCommand(),
			a.backfillCommand(),
		}},
		{"History and administration:", []*cobra.Command{
			a.historyCommand(),
			a.diffCommand(),
			a.auditCommand(),
			a.backupCommand(),
			a.restoreCommand(),
			a.filesCommand(),
			a.tokenCommand(),
		}},
	}
}

type verbGroup struct {
	title    string
	commands []*cobra.Command
}

// app is what every verb works with.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	connection     connection
	// client is set before a verb runs. It contacts no server until it is used.
	client *client.Client
}

// Main runs ledgerctl as the whole process. A first interrupt asks the verb to
// stop; a second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit code: 0 on success, 1 on
// failure or not found, 2 on wrong usage.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	command, err := root.ExecuteContextC(ctx)
	if a.client != nil {
		a.client.Close()
	}
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintln(stderr, "ledgerctl:", escapeControlsByLine(err.Error()))
	// Without a client no verb has begun, so the command line was at fault.
	if _, usage := errors.AsType[usageError](err); usage || a.client == nil {
		a.notef("Usage: %s", command.UseLine())
		a.notef("See '%s --help' for examples.", command.CommandPath())
		return 2
	}
	if errors.Is(err, client.ErrUnreachable) {
		a.notef("Start one with 'ledgerd', or set LEDGER_URL to where it runs.")
	}
	return 1
}

// usageError is a wrong command line that a verb found by itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ledgerctl",
		Short: "Record which partitions of your data have landed, and act on it",
		Example: `  ledgerctl declare raw_events date=day region=string
  ledgerctl publish raw_events -p date=2026-08-02 -p region=us --uri s3://lake/raw/a.parquet
  ledgerctl get raw_events -p date=2026-08-02 -p region=us`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON object a line")
	a.connection.addFlags(root)
	for _, group := range a.verbs() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
			a.prepare(command)
		}
	}
	return root
}

func init() { cobra.EnableCommandSorting = false }

// prepare makes a verb start with a client, and a group of verbs refuse to run alone.
func (a *app) prepare(command *cobra.Command) {
	for _, sub := range command.Commands() {
		a.prepare(sub)
	}
	verb := command.RunE
	if verb == nil {
		command.Args, verb = cobra.NoArgs, needSubcommand
	}
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if a.client, err = a.connection.open(); err != nil {
			return err
		}
		return verb(command, args)
	}
}

func needSubcommand(command *cobra.Command, _ []string) error {
	var names []string
	for _, sub := range command.Commands() {
		names = append(names, sub.Name())
	}
	return usagef("%s needs one of: %s", command.Name(), strings.Join(names, ", "))
}
