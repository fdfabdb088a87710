//go:build slow

package demo_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/demo"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestTheDemoShowsEveryStateAndKeepsWorking(t *testing.T) {
	s := ledgertest.Start(t)
	c := s.Client()
	pipeline, err := demo.Seed(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	counts := func(artifact string) events.Counts {
		return ledgertest.Get[events.Coverage](s, "/v1/artifacts/"+artifact+"/coverage").Counts
	}
	if got := counts("clicks_hourly"); got.Missing < 98 || got.Late < 98 || got.Landed < 10_000 {
		t.Errorf("clicks: %+v, want two months with 98 hours of outages", got)
	}
	if got := counts("daily_report"); got.Late == 0 || got.Stale == 0 || got.Failed != 1 {
		t.Errorf("reports: %+v, want some late, some stale and one failed", got)
	}
	if got := counts("monthly_rollup"); got.Landed == 0 {
		t.Errorf("rollups: %+v, want a whole month", got)
	}
	for _, artifact := range []string{"clicks_hourly", "fx_rates"} {
		if got := ledgertest.Get[events.Page[events.Version]](s, "/v1/artifacts/"+artifact+"/versions?flagged=true").Items; len(got) != 1 {
			t.Errorf("%s has %d flagged versions, want 1", artifact, len(got))
		}
	}

	seeded := ledgertest.Get[events.Head](s, "/v1/head").Position
	ctx, stop := context.WithCancel(t.Context())
	played := make(chan error)
	go func() { played <- pipeline.Play(ctx, 20*time.Millisecond) }()
	ledgertest.Eventually(t, "a correction to remake a report", func() bool {
		return ledgertest.Get[events.Version](s, "/v1/artifacts/daily_report/latest").Position > seeded
	})
	stop()
	if err := <-played; !errors.Is(err, context.Canceled) {
		t.Errorf("Play ended with %v", err)
	}
}
