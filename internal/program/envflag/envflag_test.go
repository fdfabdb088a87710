package envflag

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestArgumentsOutrankVariablesWhichOutrankDefaults(t *testing.T) {
	t.Setenv("LEDGER_NATS_LISTEN", "variable")
	t.Setenv("LEDGER_DATA", "variable")
	t.Setenv("LEDGER_LISTEN", "")
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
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
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Int("replicas", 0, "")
	if err := Parse(flags, nil); err == nil || !strings.Contains(err.Error(), "LEDGER_REPLICAS") {
		t.Errorf("got %v", err)
	}
}

func TestOneDashStillWorks(t *testing.T) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	data, listen, demo := flags.String("data", "", ""), flags.String("listen", "", ""), flags.Bool("demo", false, "")
	if err := Parse(flags, []string{"-data", "-folder", "-listen=:80", "-demo"}); err != nil || *data != "-folder" || *listen != ":80" || !*demo {
		t.Errorf("got %q, %q, %v, %v", *data, *listen, *demo, err)
	}
}
