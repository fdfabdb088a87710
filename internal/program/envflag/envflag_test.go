package envflag

import (
	"flag"
	"io"
	"strings"
	"testing"
)

func TestArgumentsOutrankVariablesWhichOutrankDefaults(t *testing.T) {
	t.Setenv("LEDGER_NATS_LISTEN", "variable")
	t.Setenv("LEDGER_DATA", "variable")
	t.Setenv("LEDGER_LISTEN", "")
	flags := flag.NewFlagSet("test", flag.ContinueOnError)
	natsListen, data, listen := flags.String("nats-listen", "", ""), flags.String("data", "", ""), flags.String("listen", "default", "")
	if err := Parse(flags, []string{"--data", "argument"}); err != nil {
		t.Fatal(err)
	}
	if *natsListen != "variable" || *data != "argument" || *listen != "default" {
		t.Errorf("got %q, %q, %q", *natsListen, *data, *listen)
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	t.Setenv("LEDGER_REPLICAS", "three")
	flags := flag.NewFlagSet("test", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Int("replicas", 0, "")
	if err := Parse(flags, nil); err == nil || !strings.Contains(err.Error(), "LEDGER_REPLICAS") {
		t.Errorf("got %v", err)
	}
}
