//go:build e2e

package web_test

import (
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/partition"
)

// BenchmarkMillionPartitions times pages of 10,000 hours by 100 regions, all landed.
func BenchmarkMillionPartitions(b *testing.B) {
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	hour := func(n int) string { return start.Add(time.Duration(n) * time.Hour).Format(time.RFC3339) }
	tab := browserOn(b, func(yield func(events.Request) bool) {
		more := yield(&events.Declare{Artifact: "clicks", Keys: partition.Schema{
			"hour": {Kind: partition.Hour, Start: hour(0), End: hour(10_000)}, "region": {Kind: partition.String},
		}})
		for i := 0; more && i < 1_000_000; i++ {
			more = yield(&events.Publish{Artifact: "clicks", Partitions: partition.Values{
				"hour": {Text: hour(i / 100)}, "region": {Text: fmt.Sprintf("r%02d", i%100)},
			}})
		}
	})
	timePage(b, tab, "status", "", "All is well")
	timePage(b, tab, "list", "#/artifacts", "1,000,000 landed")
	timePage(b, tab, "heatmap", "#/artifacts/clicks", "1,000,000")
	timePage(b, tab, "week", "#/artifacts/clicks?from.hour=2024-06-03&to.hour=2024-06-09", "16,800")
	timePage(b, tab, "partition", "#/artifacts/clicks?p.hour=2024-06-03T09&p.region=r42", "Latest version")
	timePage(b, tab, "history", "#/history", "#1,000,001")
}

// BenchmarkTenThousandArtifacts times pages of 10,000 artifacts, of which 1,000 are in one graph.
func BenchmarkTenThousandArtifacts(b *testing.B) {
	tab := browserOn(b, func(yield func(events.Request) bool) {
		table := func(i int) string { return fmt.Sprintf("table_%04d", i) }
		for i := range 10_000 {
			if !yield(&events.Declare{Artifact: table(i), Keys: partition.Schema{"date": {Kind: partition.Day}}}) ||
				!yield(&events.Publish{Artifact: table(i), Partitions: partition.Values{"date": {Text: "2024-08-01"}}}) {
				return
			}
		}
		for i := 3; i < 1000; i++ {
			spec := events.TriggerSpec{Name: "make_" + table(i), Output: table(i), Inputs: []events.Input{{Artifact: table(i / 3)}, {Artifact: table(i/3 - 1)}}}
			if !yield(&events.TriggerSet{TriggerSpec: spec}) {
				return
			}
		}
		// These landings give every trigger a waiting run.
		for i := 0; i < 334; i++ {
			if !yield(&events.Publish{Artifact: table(i), Partitions: partition.Values{"date": {Text: "2024-08-02"}}}) {
				return
			}
		}
	})
	timePage(b, tab, "status", "", "All is well")
	timePage(b, tab, "graph", "#/graph", "80 of 1,997")
	timePage(b, tab, "around", "#/graph?around=table_0100", "table_0300")
	timePage(b, tab, "day", "#/graph?around=table_0100&day=2024-08-01", "landed")
	timePage(b, tab, "artifact", "#/artifacts/table_0100", "make_table_0100")
	timePage(b, tab, "triggers", "#/triggers", "1 waiting")
	timePage(b, tab, "list", "#/artifacts", "10,000 artifacts")
	timePage(b, tab, "search", "#/artifacts?q=999", "table_9999")
}

func browserOn(b *testing.B, requests iter.Seq[events.Request]) *browser {
	s := ledgertest.StartWith(b, daemon.Config{NoProjector: true})
	for verdict, err := range connect(b, s).SendAll(b.Context(), requests) {
		if err != nil || verdict.Err() != nil || verdict.Flagged {
			b.Fatalf("%v %s", err, verdict.Reason)
		}
	}
	return newBrowser(b, s.URL)
}

// timePage times a fresh load of a route, scripts included, until every part of it is drawn and painted.
func timePage(b *testing.B, tab *browser, name, route, shows string) {
	b.Run(name, func(b *testing.B) {
		own := *tab
		own.t = b
		for b.Loop() {
			b.StopTimer()
			own.check(own.driver.navigate("about:blank"))
			b.StartTimer()
			own.check(own.driver.navigate(own.url + "/" + route))
			own.sees("main", shows)
			evaluate[bool](&own, `new Promise(painted => requestAnimationFrame(() => setTimeout(painted, 0, true)))`)
		}
		b.ReportMetric(float64(b.Elapsed().Milliseconds())/float64(b.N), "ms/page")
	})
}
