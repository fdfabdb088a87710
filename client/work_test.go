package client_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// land sets the trigger "t", and makes a run for each key.
func land(t *testing.T, c *client.Client, spec events.TriggerSpec, keys ...string) {
	spec.Name, spec.Inputs = "t", []events.Input{{Artifact: "raw"}}
	must.Get(c.SetTrigger(t.Context(), spec))
	for _, key := range keys {
		publish(t, c, "raw", "k="+key)
	}
}

// work returns the runs as the worker left them.
func work(t *testing.T, c *client.Client, options client.WorkOptions, handler client.Handler) []events.Run {
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	if err := c.Work(t.Context(), "t", handler, options); err != nil {
		t.Fatal(err)
	}
	return must.Get(client.Collect(c.Runs(t.Context(), client.RunFilter{Trigger: "t"}, client.Query{})))
}

func TestWorkInParallel(t *testing.T) {
	c := connect(t, ledgertest.Start(t).URL)
	land(t, c, events.TriggerSpec{Attempts: 1}, "ok", "error", "panic")
	var together sync.WaitGroup
	together.Add(3)
	runs := work(t, c, client.WorkOptions{Parallel: 3, MaxRuns: 3}, func(_ context.Context, run *events.Run) error {
		together.Done()
		together.Wait()
		switch run.Partitions[0].Get("k") {
		case "error":
			return errors.New(strings.Repeat("\xff\x00é", 100_000) + "the end")
		case "panic":
			panic("oops")
		}
		return nil
	})
	if runs[0].State != events.Succeeded || !strings.HasSuffix(runs[1].Error, "the end") || runs[2].Error != "panic: oops" {
		t.Errorf("got %+v", runs)
	}
}

func TestLostLeaseStopsTheHandler(t *testing.T) {
	c := connect(t, ledgertest.Start(t).URL)
	land(t, c, events.TriggerSpec{LeaseSeconds: 1}, "a")
	runs := work(t, c, client.WorkOptions{MaxRuns: 1}, func(ctx context.Context, run *events.Run) error {
		must.Get(c.CancelRun(t.Context(), run.ID))
		if <-ctx.Done(); !errors.Is(context.Cause(ctx), client.ErrLeaseLost) {
			t.Errorf("stopped by %v", context.Cause(ctx))
		}
		return nil
	})
	if runs[0].State != events.Cancelled {
		t.Errorf("got %+v", runs)
	}
}

func TestWorkOutlastsARestart(t *testing.T) {
	ledger := startRestartable(t)
	c := connect(t, ledger.url)
	land(t, c, events.TriggerSpec{LeaseSeconds: 600}, "a")
	runs := work(t, c, client.WorkOptions{Parallel: 2, MaxRuns: 2}, func(_ context.Context, run *events.Run) error {
		if run.Partitions[0].Get("k") == "a" {
			ledger.restart()
			publish(t, c, "raw", "k=b")
		}
		return nil
	})
	if len(runs) != 2 || runs[0].State != events.Succeeded || runs[0].Attempt != 1 || runs[1].State != events.Succeeded {
		t.Errorf("got %+v", runs)
	}
}

func TestWorkRefusesAnUnknownTrigger(t *testing.T) {
	if err := connect(t, ledgertest.Start(t).URL).Work(t.Context(), "nope", nil, client.WorkOptions{}); !client.IsNotFound(err) {
		t.Errorf("got %v", err)
	}
}

func TestTriggersTakeTurnsUnderOneParallel(t *testing.T) {
	c := connect(t, ledgertest.Start(t).URL)
	must.Get(c.SetTrigger(t.Context(), events.TriggerSpec{Name: "u", Inputs: []events.Input{{Artifact: "raw"}}}))
	land(t, c, events.TriggerSpec{}, "a", "b")
	count := func(state events.RunState) int {
		return len(must.Get(client.Collect(c.Runs(t.Context(), client.RunFilter{State: state}, client.Query{}))))
	}
	ledgertest.Eventually(t, "four runs", func() bool { return count(events.Waiting) == 4 })
	var order string
	must.Do(c.WorkAll(t.Context(), []string{"t", "u"}, func(_ context.Context, run *events.Run) error {
		if order += run.Trigger; count(events.Running) != 1 {
			t.Error("more than one run was claimed")
		}
		return nil
	}, client.WorkOptions{MaxRuns: 4, Logger: slog.New(slog.DiscardHandler)}))
	if order != "tutu" {
		t.Errorf("the order was %s", order)
	}
}
