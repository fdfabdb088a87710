package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (a *app) declareCommand() *cobra.Command {
	var amend, unpartitioned, dryRun bool
	var description, owner string
	command := &cobra.Command{
		Use:   "declare ARTIFACT KEY=DIMENSION...",
		Short: "Fix an artifact's keys",
		Long: `Fix an artifact's keys, for good. A dimension is one of:

  string                 any text
  static:us,eu           a list; a value may have dates, as in eu@..2026-08-15
  dynamic:SET            a set that 'ledgerctl keys' changes
  hour, day, week, month
  'cron:0 */6 * * *'     five fields, or six with leading seconds
  interval:30m           a duration or a number of seconds
  '{"kind":…}'           the JSON form

Options follow a time dimension, after commas: start=, end=, timezone=,
format=, keep=, due= and, for day, skip= with weekdays and dates.`,
		Example: `  ledgerctl declare raw_events date=day region=string
  ledgerctl declare rates date=day,start=2026-01-01,timezone=Europe/London,skip=sat,sun
  ledgerctl declare orders 'date=day,due=0 7 * * mon-fri'
  ledgerctl declare usage slot=interval:15m,start=2026-01-01 customer=dynamic:customers
  ledgerctl declare raw_events date=day region=static:us,eu,apac@2026-12-01.. --amend`,
		Args:              takes("ARTIFACT", "[KEY=DIMENSION...]"),
		ValidArgsFunction: a.completeFirst(artifactNames),
		RunE: func(command *cobra.Command, args []string) error {
			// A declaration is permanent, so one without keys needs --unpartitioned.
			if unpartitioned != (len(args) == 1) {
				return usagef("give either keys, such as date=day, or --unpartitioned")
			}
			keys, err := parseSchema(args[1:])
			if err != nil {
				return err
			}
			declare := &events.Declare{Artifact: args[0], Keys: keys, Amend: amend}
			if command.Flags().Changed("description") {
				declare.Description = &description
			}
			if command.Flags().Changed("owner") {
				declare.Owner = &owner
			}
			return a.submit(command.Context(), declare, dryRun, args[0])
		},
	}
	command.Flags().BoolVar(&amend, "amend", false, "change which values are allowed: a static list, start, end, skip, keep, or string to static; anything, while no version is left")
	command.Flags().BoolVar(&unpartitioned, "unpartitioned", false, "declare that the artifact has no keys")
	command.Flags().StringVar(&description, "description", "", "what the artifact holds, as `text` for people")
	command.Flags().StringVar(&owner, "owner", "", "the `team` or person to ask about it")
	dryRunFlag(command, &dryRun)
	return command
}

func parseSchema(args []string) (partition.Schema, error) {
	texts, err := parsePairs("key", args)
	if err != nil {
		return nil, err
	}
	schema := partition.Schema{}
	for name, text := range texts {
		if schema[name], err = parseDimension(text); err != nil {
			return nil, usagef("key %s: %v", name, err)
		}
	}
	return schema, nil
}

// optionStart finds where an option begins. Other commas belong to a value: a
// cron list, a format, the days to skip.
var optionStart = regexp.MustCompile(`,\s*([A-Za-z_]+)=`)

// parseDimension reads KIND[:ARGUMENT][,OPTION=VALUE]..., or JSON.
func parseDimension(text string) (spec partition.Spec, err error) {
	if strings.HasPrefix(text, "{") {
		return spec, events.DecodeStrict([]byte(text), &spec)
	}
	if list, isStatic := strings.CutPrefix(text, "static:"); isStatic {
		members, err := partition.ParseMembers(list)
		return partition.Spec{Kind: partition.Static}.WithMembers(members), err
	}
	parts := optionStart.Split(text, -1)
	kind, argument, _ := strings.Cut(parts[0], ":")
	spec.Kind = partition.Kind(kind)
	if err := setArgument(&spec, argument); err != nil {
		return spec, err
	}
	for i, option := range optionStart.FindAllStringSubmatch(text, -1) {
		if err := setOption(&spec, option[1], parts[i+1]); err != nil {
			return spec, err
		}
	}
	return spec, nil
}

// parseList reads a,b,c with the escapes of a selection.
func parseList(text string) ([]string, error) {
	selection, err := partition.ParseArgs([]string{"list=" + text})
	if err != nil || selection["list"].Values == nil {
		return nil, fmt.Errorf(`%q is not a list such as a,b,c; write \, and \. for a literal comma or dot`, text)
	}
	return selection["list"].Values, nil
}

func setArgument(spec *partition.Spec, argument string) error {
	switch spec.Kind {
	case partition.Dynamic:
		spec.Set = argument
	case partition.Cron:
		spec.Cron = argument
	case partition.Interval:
		if duration, err := time.ParseDuration(argument); err == nil {
			spec.Seconds = duration.Seconds()
		} else if spec.Seconds, err = strconv.ParseFloat(argument, 64); err != nil {
			return errors.New("an interval needs a length, as in interval:30m or interval:1800")
		}
	default:
		if argument != "" {
			return fmt.Errorf("%s takes nothing after a colon; options follow commas, as in day,start=2026-01-01", spec.Kind)
		}
	}
	return nil
}

func setOption(spec *partition.Spec, name, value string) (err error) {
	if name == "skip" {
		days, err := parseList(value)
		spec.Skip = append(spec.Skip, days...)
		return err
	}
	field := map[string]*string{"start": &spec.Start, "end": &spec.End, "timezone": &spec.Timezone, "format": &spec.Format, "keep": &spec.Keep, "due": &spec.Due}[name]
	switch {
	case field == nil:
		return fmt.Errorf("unknown option %q; the options are start, end, timezone, format, skip, keep and due", name)
	case *field != "" || value == "":
		return fmt.Errorf("give %s one value, once", name)
	}
	*field = value
	return nil
}

// dimensionText is a dimension as declare reads it.
func dimensionText(spec partition.Spec) string {
	text := string(spec.Kind)
	argument := partition.FormatMembers(spec.Members()) + spec.Set + spec.Cron
	if spec.Seconds != 0 {
		argument = strconv.FormatFloat(spec.Seconds, 'f', -1, 64)
	}
	for _, part := range [][2]string{
		{":", argument}, {",start=", spec.Start}, {",end=", spec.End}, {",timezone=", spec.Timezone},
		{",format=", spec.Format}, {",skip=", strings.Join(spec.Skip, ",")}, {",keep=", spec.Keep}, {",due=", spec.Due},
	} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}

// schemaText is keys as declare reads them.
func schemaText(keys partition.Schema) string {
	if len(keys) == 0 {
		return "no keys"
	}
	var parts []string
	for _, name := range keys.Names() {
		parts = append(parts, name+"="+dimensionText(keys[name]))
	}
	return strings.Join(parts, " ")
}
