package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

func dryRunFlag(command *cobra.Command, dryRun *bool) {
	command.Flags().BoolVar(dryRun, "dry-run", false, "say what would happen, and change nothing")
}

// submit sends one request, or with dryRun has it judged, and prints the
// verdict. subject says what the request is about, as in "trigger report".
func (a *app) submit(ctx context.Context, request events.Request, dryRun bool, subject string) error {
	send := a.client.Send
	if dryRun {
		send = a.client.Judge
	}
	verdict, err := send(ctx, request)
	if err != nil {
		// A script that reads verdicts gets one for a rejection too.
		if a.json && isRefusal(err) {
			_ = a.printJSON(events.Reject(err))
		}
		return err
	}
	if verdict.Flagged {
		a.notef("warning: flagged, so it is stored but not live: %s", verdict.Reason)
	}
	defer a.noteImpact(verdict.Impact)
	return a.printResult(verdict, "%s", verdictText(verdict, dryRun, subject))
}

func verdictText(verdict events.Verdict, dryRun bool, subject string) string {
	parts := []string{string(verdict.Status), subject}
	if len(verdict.Partitions) > 0 {
		parts = append(parts, verdict.Partitions.String())
	}
	switch {
	case dryRun:
		parts = append(parts, "(dry run)")
	case verdict.Version != "":
		parts = append(parts, fmt.Sprintf("(version %s, position %d)", verdict.Version, verdict.Position))
	case verdict.Position != 0:
		parts = append(parts, fmt.Sprintf("(position %d)", verdict.Position))
	}
	return strings.Join(parts, " ")
}

// isRefusal reports whether the ledger answered that it will not take a request.
func isRefusal(err error) bool { return events.StatusOf(err)/100 == 4 }

// reportBatch prints the verdicts as JSON, or else how many requests were taken. It fails with those that were rejected.
func (a *app) reportBatch(verdicts []events.Verdict, err error, name func(i int) string, summary, noun string) error {
	var faults textfile.Faults
	taken := 0
	for i, verdict := range verdicts {
		if err := verdict.Err(); err != nil {
			faults.Add(name(i), err)
		} else {
			taken++
		}
	}
	if a.json {
		return errors.Join(err, faults.Err(), printList(a, each(verdicts), nil, nil))
	}
	return errors.Join(err, faults.Err(), a.printf(summary, counted(taken, noun)))
}
