//go:build e2e

package web_test

import (
	"fmt"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestLateWaivedAndSpansAgreeWithCoverage(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"orders","keys":{"date":{"kind":"day","start":"2024-08-01","end":"2024-08-04","due":"7h"},
		"region":{"kind":"static","keys":["us",{"key":"eu","from":"2024-08-02"}]}}}`)
	s.Post(`{"type":"declare","artifact":"report","keys":{"date":{"kind":"day","start":"2024-08-01","end":"2024-08-04"}}}`)
	s.Post(`{"type":"trigger.set","trigger":"daily","output":"report","inputs":[{"artifact":"orders"}],"lease_seconds":600}`)
	s.Post(`{"type":"waive","artifact":"orders","partitions":{"date":"2024-08-02","region":"eu"},"reason":"the shop was shut"}`)
	s.Post(`{"type":"publish","artifact":"orders","partitions":{"date":"2024-08-02","region":"us"}}`)
	run := claim(t, connect(t, s), "daily")
	counts := ledgertest.Get[events.Coverage](s, "/v1/artifacts/orders/coverage").Counts
	if want := (events.Counts{Defined: 5, Landed: 1, Waived: 1, Missing: 3, Late: 3}); counts != want {
		t.Fatalf("coverage is %+v, want %+v", counts, want)
	}

	b := newBrowser(t, s.URL)
	b.open("#/artifacts/orders")
	b.hasTotals("landed", "1", "waived", "1", "missing", "3", "late", "3", "open", "0")
	b.sees(".note", "due 7h", "eu from 2024-08-02")
	for state, count := range map[string]int{"landed": 1, "waived": 1, "late": 3, "none": 1} {
		b.counts(fmt.Sprintf(".heat .cell[data-state=%s]", state), count)
	}
	b.click(".tabs a", "Late")
	b.sees("tbody tr", "date=2024-08-03", "2024-08-04 07:00:00 UTC")
	b.click(".heat .cell[data-state=waived]")
	b.sees(".card", "waived", "the shop was shut")
	b.visit("#/artifacts/orders?p.date=2024-08-01&p.region=eu")
	b.sees(".card", "not expected")
	s.Post(fmt.Sprintf(`{"type":"run.handover","run":%q,"attempt":1,"url":"https://jobs.example/1"}`, run.ID))
	b.visit("#/runs/" + run.ID)
	b.sees(`.fields a[href="https://jobs.example/1"]`)
	b.sees(".node", "1 waived", "region=eu")
	b.visit("#/history?kind=waivers")
	b.sees("tbody tr", "waived", "region=eu", "the shop was shut")
}
