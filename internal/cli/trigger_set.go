package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (a *app) triggerSetCommand() *cobra.Command {
	var spec events.TriggerSpec
	var lease, backoff, delay time.Duration
	var dryRun bool
	command := &cobra.Command{
		Use:   "set TRIGGER [--output ARTIFACT] [--input ARTIFACT [--where …] [--mapping …] [--optional]]...",
		Short: "Create or replace a trigger",
		Long: `Create or replace a trigger. Without --output, each landing of its one input is
a run. With it, an output partition runs when all its inputs have landed.

With --on late, each missed deadline of its one input is a run. With --on ended,
it has no input, and each partition of the output runs as its window ends.

--where, --mapping, --optional and --wait-until belong to the --input before
them. Without a mapping, keys pair by name. A mapping is one of:

  identity, all, subset
  time_window:-1     the input window at the output's start, moved by an offset
  overlap:-6..0      the input windows that overlap these output windows
  specific:a,b       those keys
  static:a=b,c=d     output a reads input b
  '{"kind":…}'       the JSON form, for any kind

A trigger sees what happens from now on; 'ledgerctl backfill' runs the past.`,
		Example: `  ledgerctl trigger set notify --input raw_events --where region=us
  ledgerctl trigger set report --output daily_report \
      --input clicks_hourly --input rates --mapping time_window:-1
  ledgerctl trigger set page --on late --input raw_events
  ledgerctl trigger set fetch_rates --on ended --output rates`,
		Args:              takes("TRIGGER"),
		ValidArgsFunction: a.completeFirst(triggerNames),
		RunE: func(command *cobra.Command, args []string) error {
			spec.Name, spec.LeaseSeconds, spec.BackoffSeconds, spec.DelaySeconds = args[0], lease.Seconds(), backoff.Seconds(), delay.Seconds()
			return a.submit(command.Context(), &events.TriggerSet{TriggerSpec: spec}, dryRun, "trigger "+spec.Name)
		},
	}
	addInputFlags(command, &spec)
	flags := command.Flags()
	flags.StringVarP(&spec.Output, "output", "o", "", "the `artifact` that the runs make")
	flags.StringVar((*string)(&spec.On), "on", "", "what causes a run: landed (default), late or ended")
	flags.StringVar((*string)(&spec.OnRepublish), "on-republish", "", "for a partition that has run before: latest, each or ignore")
	flags.IntVar(&spec.Attempts, "attempts", 0, "how often a run is tried (default 3)")
	flags.IntVar(&spec.Concurrency, "concurrency", 0, "how many runs go at once (default 4)")
	flags.DurationVar(&lease, "lease", 0, "how long a run may go without a heartbeat (default 30s)")
	flags.DurationVar(&backoff, "backoff", 0, "the wait before a second attempt, doubling with each (default 1s)")
	flags.DurationVar(&delay, "delay", 0, "how long a run waits, so that a burst of corrections makes one execution")
	flags.StringVar(&spec.Revision, "revision", "", "any `text` that names the job's code; outputs built under another are stale")
	dryRunFlag(command, &dryRun)
	a.completeFlag(command, "input", artifactNames)
	a.completeFlag(command, "output", artifactNames)
	return command
}

func addInputFlags(command *cobra.Command, spec *events.TriggerSpec) {
	var where []string
	lastInput := func(set func(input *events.Input, text string) error) func(string) error {
		return func(text string) error {
			if len(spec.Inputs) == 0 {
				return errors.New("it must follow the --input that it belongs to")
			}
			return set(&spec.Inputs[len(spec.Inputs)-1], text)
		}
	}
	flags := command.Flags()
	flags.FuncP("input", "i", "an `artifact` that the runs read (repeatable)", func(artifact string) error {
		spec.Inputs, where = append(spec.Inputs, events.Input{Artifact: artifact}), nil
		return nil
	})
	flags.FuncP("where", "p", "`KEY=VALUES` to narrow the input (repeatable)", lastInput(func(input *events.Input, text string) (err error) {
		where = append(where, text)
		input.Where, err = partition.ParseArgs(where)
		return err
	}))
	flags.Func("mapping", "the `mapping` by which an output partition picks the input's", lastInput(func(input *events.Input, text string) (err error) {
		input.Mapping, err = parseMapping(text)
		return err
	}))
	flags.Func("wait-until", "`due`: the input holds a run up only until its missing partitions are late", lastInput(func(input *events.Input, text string) error {
		input.WaitUntil = events.WaitUntil(text)
		return nil
	}))
	flags.BoolFunc("optional", "the input never holds a run up", lastInput(func(input *events.Input, text string) (err error) {
		input.Optional, err = strconv.ParseBool(text)
		return err
	}))
}

// parseMapping reads KIND[:ARGUMENT], or JSON.
func parseMapping(text string) (*partition.Mapping, error) {
	mapping := new(partition.Mapping)
	if strings.HasPrefix(text, "{") {
		return mapping, events.DecodeStrict([]byte(text), mapping)
	}
	kind, argument, hasArgument := strings.Cut(text, ":")
	mapping.Kind = partition.MappingKind(kind)
	if hasArgument {
		if err := setMappingArgument(mapping, argument); err != nil {
			return nil, err
		}
	}
	return mapping, mapping.Check()
}

func setMappingArgument(mapping *partition.Mapping, argument string) (err error) {
	switch mapping.Kind {
	case partition.MapTimeWindow:
		if mapping.Offset, err = strconv.Atoi(argument); err != nil {
			return errors.New("time_window takes a whole number, as in time_window:-1")
		}
	case partition.MapOverlap:
		from, to, _ := strings.Cut(argument, "..")
		if mapping.From, err = strconv.Atoi(from); err == nil {
			mapping.To, err = strconv.Atoi(to)
		}
		if err != nil {
			return errors.New("overlap takes two whole numbers, as in overlap:-6..0")
		}
	case partition.MapSpecific:
		keys, err := parseList(argument)
		for _, key := range keys {
			mapping.Keys = append(mapping.Keys, partition.KeyRef{Text: key})
		}
		return err
	case partition.MapStatic:
		pairs, err := parseList(argument)
		if err == nil {
			mapping.Map, err = parsePairs("static", pairs)
		}
		return err
	default:
		return fmt.Errorf("%s takes nothing after a colon; use the JSON form", mapping.Kind)
	}
	return nil
}
