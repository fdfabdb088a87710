//go:build e2e

package web_test

import (
	"os"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	t.Parallel()
	axe, err := os.ReadFile("testdata/node_modules/axe-core/axe.min.js")
	if err != nil {
		t.Fatalf("run npm ci in testdata: %v", err)
	}
	s := ledgertest.Start(t)
	sixPartitions(s)
	failed := incident(t, s)
	backfill := s.Post(`{"type":"backfill.start","trigger":"reporting"}`).Backfill
	b := newBrowser(t, s.URL)
	b.open("")
	b.check(b.driver.evaluate(string(axe)+";'true'", new(bool)))
	check := func(what, theme string) {
		t.Helper()
		faults, err := tryToEvaluate[[]string](b, script(`(
			document.documentElement.dataset.theme = %s,
			axe.run({preload: false, resultTypes: ['violations'], runOnly: %[1]s === 'dark' ? ['color-contrast'] : undefined}).then(({violations}) => violations
				.filter(fault => ['serious', 'critical'].includes(fault.impact))
				.map(fault => [fault.id, fault.nodes[0].html, fault.nodes[0].failureSummary].join(': '))))`, theme))
		if err != nil || len(faults) > 0 {
			t.Errorf("%s, %s: %v %q", what, theme, err, faults)
		}
	}
	routes := []string{
		"status", "graph", "artifacts", "artifacts/raw_events", "artifacts/orders/versions/first", "triggers", "triggers/reporting",
		"runs", "runs/" + failed.ID, "backfills", "backfills/" + backfill, "history", "history/1", "artifacts/report?p.date=2024-08-02",
	}
	for _, route := range routes {
		b.visit("#/" + route)
		check(route, "light")
		check(route, "dark")
	}
	b.click("main button", "Waive")
	b.sees("#action .primary:enabled")
	check("a dialog", "light")

	b.check(b.driver.resize(375, 700))
	for _, route := range routes {
		b.visit("#/" + route)
		b.until(`document.documentElement.scrollWidth <= 375`)
	}
	// A partition's values are not broken up, however narrow their column.
	b.visit("#/artifacts/raw_events?tab=missing")
	b.until(`[...document.querySelectorAll('td bdi')].every(value => value.getClientRects().length === 1)`)
}
