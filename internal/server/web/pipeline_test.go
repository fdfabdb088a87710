//go:build e2e

package web_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func connect(t testing.TB, s *ledgertest.Server) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{URLs: []string{s.URL}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func claim(t *testing.T, c *client.Client, trigger string) *events.Run {
	t.Helper()
	run, err := c.Claim(t.Context(), trigger, 30*time.Second)
	if run == nil {
		t.Fatalf("no run of %s: %v", trigger, err)
	}
	return run
}

func finish(s *ledgertest.Server, run *events.Run, failure string) {
	s.Post(fmt.Sprintf(`{"type":"run.finish","run":%q,"attempt":%d,"ok":%t,"error":%q}`, run.ID, run.Attempt, failure == "", failure))
}

func TestRunsFromWaitingToStale(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	c := connect(t, s)
	sixPartitions(s)
	s.Post(`{"type":"declare","artifact":"report","keys":{"date":{"kind":"day","start":"2024-08-01","end":"2024-08-04"}}}`)
	s.Post(`{"type":"trigger.set","trigger":"daily","output":"report","inputs":[{"artifact":"raw_events"}],"attempts":1,"lease_seconds":600}`)
	b := newBrowser(t, s.URL)
	b.open("#/triggers")
	b.click("tbody a", "daily")
	b.sees("tbody tr", "date=2024-08-02", "not ready", "raw_events")
	b.click("tbody a", "date=2024-08-02")
	b.sees(".node", "raw_events", "1 of 2", "region=eu")

	if _, err := c.StartBackfill(t.Context(), events.BackfillSpec{Trigger: "daily"}); err != nil {
		t.Fatal(err)
	}
	first, second := claim(t, c, "daily"), claim(t, c, "daily")
	b.open("#/artifacts/report")
	b.hasTotals("running", "2")
	s.Post(fmt.Sprintf(`{"type":"publish","artifact":"report","partitions":{"date":%q},"run":%q,"attempt":1}`, first.Partitions[0].Get("date"), first.ID))
	finish(s, first, "")
	finish(s, second, "out of memory")
	b.hasTotals("running", "0", "landed", "1", "failed", "1")
	b.counts(".heat .cell[data-state=failed]", 1)

	b.click(".top a", "Backfills")
	b.sees("tbody tr", "daily", "1 succeeded", "1 failed")
	b.click("tbody .id")
	b.sees(".fields", "1 partition left out", "date=2024-08-02")
	b.click(".tabs a", "Failed")
	b.counts("tbody tr", 1)
	b.click("tbody .id")
	b.sees(".fields", "out of memory")
	b.sees(".node", "raw_events", "region=us", "region=eu")

	s.Post(`{"type":"trigger.pause","trigger":"daily"}`)
	publishRaw(s, first.Partitions[0].Get("date")[len("2024-08-"):], "us", "corrected")
	b.open("#/artifacts/report")
	b.click(".heat .cell[data-state=stale]")
	b.sees(".notice", "inputs changed")
	b.click(".flow a", "region=us")
	b.sees(".fields", "s3://lake/first")
	b.sees(".flow > :last-child", "report")

	b.open("#/runs?state=waiting")
	b.click("tbody .id")
	b.sees(".notice", "paused")
	s.Post(`{"type":"trigger.resume","trigger":"daily"}`)
	b.sees(".notice", "No worker")
}

func TestMarkupIsShownAsText(t *testing.T) {
	t.Parallel()
	const value = `<script>document.title='run'</script><img src=x>, a..b & #?%/\`
	s := ledgertest.Start(t)
	c := connect(t, s)
	post := func(format string) events.Verdict { return s.Post(fmt.Sprintf(format, value)) }
	post(`{"type":"keys.add","set":"names","keys":[%q]}`)
	s.Post(`{"type":"declare","artifact":"source","keys":{"name":{"kind":"dynamic","set":"names"}}}`)
	s.Post(`{"type":"declare","artifact":"result","keys":{"name":{"kind":"dynamic","set":"names"}}}`)
	post(`{"type":"trigger.set","trigger":"build","output":"result","attempts":1,"inputs":[{"artifact":"source","where":{"name":[%q]}}]}`)
	post(`{"type":"publish","artifact":"source","version":"v1","partitions":{"name":%q},"uri":%[1]q,"description":%[1]q,"attrs":{%[1]q:%[1]q}}`)
	post(`{"type":"publish","artifact":"source","version":"stray","partitions":{"name":%q,"extra":%[1]q}}`)
	post(`{"type":"publish","artifact":"dated","version":"v1","partitions":{"date":"2024-08-01","name":%q},"parents":[{"artifact":"source","version":"v1"}]}`)
	post(`{"type":"publish","artifact":"gone","version":"v1","uri":%q}`)
	post(`{"type":"delete","artifact":"gone","version":"v1","reason":%q}`)
	run := claim(t, c, "build")
	finish(s, run, value)

	b := newBrowser(t, s.URL)
	b.open("#/triggers")
	partition := "?p.name=" + url.QueryEscape(value)
	for _, route := range []string{
		"artifacts?q=" + url.QueryEscape(value), "artifacts/source", "artifacts/source?tab=flagged", "artifacts/source?tab=history", "artifacts/source" + partition,
		"artifacts/source/versions/v1", "artifacts/source/versions/stray", "artifacts/gone/versions/v1", "artifacts/dated", "artifacts/dated/versions/v1",
		"artifacts/result?tab=missing", "artifacts/result" + partition, "triggers/build", "runs", "runs/" + run.ID, "history", "status",
	} {
		b.visit("#/" + route)
		b.sees("main", value)
		b.counts("main script, main img, main .problem", 0)
	}

	// The value also survives a cell's link, and the box that it is then shown in.
	b.open("#/artifacts/source")
	b.click(".heat .cell")
	b.sees(".card", "Latest version", value)
	b.click(".controls button")
	b.until(script(`new URLSearchParams(location.hash.split('?')[1]).getAll('p.name').join('|') === %s`, value))
}
