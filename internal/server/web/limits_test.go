//go:build e2e

package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/partition"
)

// aroundLimit is a limit, one over it, and a hundred times it.
func aroundLimit(limit int) []int { return []int{limit, limit + 1, 100 * limit} }

func sendEach(t *testing.T, s *ledgertest.Server, count int, request func(i int) events.Request) {
	t.Helper()
	requests := make([]events.Request, count)
	for i := range requests {
		requests[i] = request(i)
	}
	verdicts, err := connect(t, s).SendBatch(t.Context(), requests)
	for i := 0; err == nil && i < len(verdicts); i++ {
		err = verdicts[i].Err()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestHeatMapLimits(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	b := newBrowser(t, s.URL)
	b.check(b.driver.resize(3000, 1200))
	start := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	days := func(count int) string {
		return fmt.Sprintf(`"date":{"kind":"day","start":"1980-01-01","end":%q}`, start.AddDate(0, 0, count).Format(time.DateOnly))
	}
	names := func(count int) string {
		set := fmt.Sprint("names", count)
		sendEach(t, s, count, func(i int) events.Request { return &events.KeysAdd{Set: set, Keys: []string{fmt.Sprintf("n%05d", i)}} })
		return fmt.Sprintf(`"name":{"kind":"dynamic","set":%q}`, set)
	}
	for _, shape := range []struct {
		name  string
		limit int
		keys  func(count int) string
	}{
		{"columns", 120, days},
		{"rows", 40, func(count int) string { return days(1) + "," + names(count) }},
		{"tiles", 120, names},
	} {
		for _, count := range aroundLimit(shape.limit) {
			artifact := fmt.Sprint(shape.name, count)
			s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{%s}}`, artifact, shape.keys(count)))
			// The page's own width allows fewer columns than the limit.
			b.open("#/triggers")
			evaluate[string](b, script(`main.style.maxWidth = 'none', location.hash = %s`, "#/artifacts/"+artifact))
			b.sees(".heat .cell")
			// A cell for one partition gives no number.
			sizes := evaluate[[]int](b, `[...document.querySelectorAll('.heat .cell')].map(cell => Number(cell.ariaLabel.split(': ').at(-1).replace(/\D/g, '') || 1))`)
			total := 0
			for _, size := range sizes {
				total += size
			}
			if total != count || len(sizes) > shape.limit || count == shape.limit && len(sizes) != count {
				t.Errorf("%s: %d cells hold %d partitions", artifact, len(sizes), total)
			}
			for clicks := 0; count > shape.limit && evaluate[bool](b, `Boolean(document.querySelector('.heat'))`); clicks++ {
				if clicks == 4 {
					t.Fatalf("%s: four clicks reached no partition", artifact)
				}
				before := evaluate[string](b, "location.hash")
				b.click(".heat .cell")
				b.until(script(`location.hash !== %s && !document.querySelector('.heat .cell[href="' + location.hash + '"]')`, before))
			}
		}
	}
}

func TestLineageLimit(t *testing.T) {
	t.Parallel()
	const limit = 500
	s := ledgertest.Start(t)
	b := newBrowser(t, s.URL)
	for _, count := range aroundLimit(limit) {
		source := events.Ref{Artifact: fmt.Sprint("source", count), Version: "v1"}
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":%q,"version":"v1"}`, source.Artifact))
		sendEach(t, s, count, func(int) events.Request { return &events.Publish{Artifact: "made", Parents: []events.Ref{source}} })
		b.open("#/artifacts/" + source.Artifact + "/versions/v1")
		b.counts(".flow li", limit)
		if says := evaluate[bool](b, `main.textContent.includes('the first 500; ledgerctl lineage lists them all')`); says != (count > limit) {
			t.Errorf("of %d versions, the page says that some are left out: %t", count, says)
		}
		var listed strings.Builder
		if code := cli.Run(t.Context(), []string{"lineage", source.Artifact, "v1", "--url", s.URL}, nil, &listed, t.Output()); code != 0 || strings.Count(listed.String(), "made") != count {
			t.Errorf("ledgerctl lineage lists %d of %d versions", strings.Count(listed.String(), "made"), count)
		}
	}
}

func TestBadgeLimit(t *testing.T) {
	t.Parallel()
	const limit = 99
	s := ledgertest.Start(t)
	b := newBrowser(t, s.URL)
	for _, count := range aroundLimit(limit) {
		name, shown := fmt.Sprintf("of%04d", count), "99"
		if count > limit {
			shown = "99+"
		}
		s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"k":"string"}}`, name))
		s.Post(fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"inputs":[{"artifact":%[1]q}]}`, name))
		sendEach(t, s, count, func(int) events.Request { return &events.Publish{Artifact: name} })
		sendEach(t, s, count, func(i int) events.Request {
			return &events.Publish{Artifact: name, Partitions: partition.Values{"k": {Text: fmt.Sprint("k", i)}}}
		})
		b.open("#/artifacts")
		b.sees("tbody tr", name, shown+" flagged")
		b.open("#/triggers")
		b.sees("tbody tr", name, shown+" waiting")
	}
}
