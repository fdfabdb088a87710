//go:build e2e

package web_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

// sixPartitions is three days of two regions, with eu's second day missing and one flagged version.
func sixPartitions(s *ledgertest.Server) {
	s.Post(`{"type":"declare","artifact":"raw_events","keys":{"date":{"kind":"day","start":"2024-08-01","end":"2024-08-04"},"region":{"kind":"static","keys":["us","eu"]}}}`)
	for _, cell := range []string{"01 us", "01 eu", "02 us", "03 us", "03 eu"} {
		day, region, _ := strings.Cut(cell, " ")
		publishRaw(s, day, region, "first")
	}
	publishRaw(s, "01", "mars", "stray")
}

func publishRaw(s *ledgertest.Server, day, region, name string) events.Verdict {
	return s.Post(fmt.Sprintf(`{"type":"publish","artifact":"raw_events","partitions":{"date":"2024-08-%s","region":%q},"uri":"s3://lake/%s"}`, day, region, name))
}

func TestFromAnEmptyLedgerToOnePartition(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	b := newBrowser(t, s.URL)
	b.open("#/")
	b.sees(".welcome", "export LEDGER_URL="+s.URL, "ledgerctl declare raw_events", "ledgerd --demo")

	s.Post(`{"type":"declare","artifact":"model","keys":{}}`)
	b.sees(".welcome", "Nothing has been published", "ledgerctl publish model")
	s.Post(`{"type":"publish","artifact":"model"}`)
	b.sees("main", "All is well")
	sixPartitions(s)
	b.sees("tbody tr", "flagged", "raw_events", "1 version")
	b.click(".top a", "Artifacts")
	b.sees("tbody tr", "raw_events", "83.3%", "1 missing", "1 flagged")
	b.click("#search")
	b.press("EVENT")
	b.counts("tbody tr", 1)

	b.click("tbody a", "raw_events")
	b.hasTotals("landed", "5", "missing", "1")
	b.counts(".heat .cell[data-state=landed]", 5)
	b.click(".tabs a", "Flagged")
	b.sees("tbody tr", "region=mars", `"mars"`)
	b.click(".tabs a", "Missing")
	b.sees("tbody tr", "date=2024-08-02", "region=eu")
	b.click(".heat .cell[data-state=missing]")
	b.sees(".card", "No live version", "ledgerctl publish raw_events -p date=2024-08-02 -p region=eu")

	publishRaw(s, "02", "eu", "good")
	bad := publishRaw(s, "02", "eu", "bad")
	b.sees(".card", "Latest version", "s3://lake/bad")
	s.Post(`{"type":"delete","artifact":"raw_events","version":"` + bad.Version + `","reason":"half a file"}`)
	b.sees(".card", "Latest version", "s3://lake/good")
	b.sees("tbody tr", "s3://lake/bad", "deleted")
	b.click("tbody a", bad.Version)
	b.sees(".fields", "Deleted", "half a file")

	b.click(".top a", "History")
	b.counts("tbody tr", 12)
	b.click(".tabs a", "Deletes")
	b.counts("tbody tr", 1)
}

func TestRewindingHoldsAcrossPagesAndLinks(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	late := publishRaw(s, "02", "eu", "late")
	b := newBrowser(t, s.URL)
	b.open("#/artifacts/raw_events")
	b.hasTotals("landed", "6")

	b.click("#as-of-text")
	b.press("#3", kb.Enter)
	b.hasTotals("landed", "2", "missing", "4")
	b.sees("#status", "Rewound")
	b.click(".top a", "History")
	b.counts("tbody tr", 3)
	b.click("a.position", "#2")
	b.counts("tbody tr", 2)
	b.open(evaluate[string](b, "location.hash"))
	b.counts("tbody tr", 2)
	b.press("]")
	b.counts("tbody tr", 3)
	b.click("#go-live")
	b.counts("tbody tr", 8)
	b.sees("#status", "Live")

	b.open("#/artifacts/raw_events?as_of=" + url.QueryEscape(late.Time.Add(-1000).Format("2006-01-02T15:04:05.999999Z07:00")))
	b.hasTotals("missing", "1")
	b.open("#/artifacts?as_of=0")
	b.sees("main", "no artifacts at this moment")

	b.expectInConsole("400", "404")
	b.open("#/artifacts/raw_events?as_of=0")
	b.sees(".message", "Not there at this moment")
	b.open("#/artifacts/raw_events?as_of=999")
	b.sees(".message", "in the future")
	b.click("a", "Show it live")
	b.hasTotals("landed", "6")
	b.open("#/artifacts/raw_events?p.date=someday")
	b.sees(".problem", "someday")
}

func TestKeyboardAloneAndUpdatesLeaveFocusBe(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	b := newBrowser(t, s.URL)
	b.open("#/history")
	b.press(kb.Tab)
	b.hasFocusOn("#skip")
	b.press("/")
	b.hasFocusOn("#search")
	b.press("raw")
	s.Post(`{"type":"publish","artifact":"raw_logs"}`)
	b.counts("tbody tr", 2)
	b.hasFocusOn("#search")
	b.press("_ev")
	b.counts("tbody tr", 1)
	b.press(kb.Enter)
	b.sees("h1", "raw_events")

	b.tabTo("[data-selects=date]")
	b.press("2024-08-02..")
	publishRaw(s, "03", "us", "second")
	b.sees("tbody", "s3://lake/second")
	b.press(kb.Enter)
	b.hasTotals("landed", "3", "missing", "1")
	b.tabTo(".heat")
	b.press(kb.ArrowDown, kb.ArrowDown, kb.Home)
	b.sees("#readout", "2024-08-02 · eu: missing")
	publishRaw(s, "02", "eu", "late")
	b.sees("#readout", "2024-08-02 · eu: landed")
	b.hasFocusOn(".heat")
	b.press(kb.Enter)
	b.sees(".card", "Latest version", "s3://lake/late")

	b.press(kb.Backspace)
	b.hasFocusOn(".heat")
	b.sees("#readout", "2024-08-02 · eu: landed")

	b.press("?")
	b.until("keys.open")
	b.press(kb.Escape)
	b.until("!keys.open")
	b.press("gt")
	b.sees("h1", "Triggers")
}

func TestEveryShapeOfKeysLeadsToAPartition(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	b := newBrowser(t, s.URL)
	b.open("#/runs")
	for _, shape := range []struct{ name, keys, values string }{
		{"none", `{}`, `{}`},
		{"text", `{"customer":"string"}`, `{"customer":"acme"}`},
		{"two_texts", `{"a":"string","b":"string"}`, `{"a":"1","b":"2"}`},
		{"hours", `{"hour":{"kind":"hour","start":"2015-01-01","timezone":"Asia/Kolkata"}}`, `{"hour":"2020-05-05T05"}`},
		{"two_times", `{"day":{"kind":"day","end":"2020-06-01"},"for":{"kind":"hour","start":"2020-01-01","end":"2021-01-01"}}`, `{"day":"2020-05-05","for":"2020-07-07T07"}`},
		{"seconds", `{"at":{"kind":"interval","seconds":1,"start":"2020-01-01","end":"2020-02-01"}}`, `{"at":"2020-01-15T10:20:30"}`},
		{"eight", `{"t":"month","a":"string","b":"string","c":"string","d":"string","e":"string","f":"string","g":"string"}`,
			`{"t":"2024-01","a":"1","b":"2","c":"3","d":"4","e":"5","f":"6","g":"7"}`},
	} {
		s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":%s}`, shape.name, shape.keys))
		b.visit("#/artifacts/" + shape.name)
		b.counts(".problem", 0)
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":%s,"uri":"s3://lake/%[1]s"}`, shape.name, shape.values))
		b.visit("#/runs")
		b.visit("#/artifacts/" + shape.name)
		for clicks := 0; evaluate[bool](b, `Boolean(document.querySelector('.heat'))`); clicks++ {
			if clicks == 10 {
				t.Fatalf("%s: ten clicks reached no partition", shape.name)
			}
			before := evaluate[string](b, "location.hash")
			b.click(".heat .cell", "landed")
			b.until(script(`location.hash !== %s && !document.querySelector('.heat .cell[href="' + location.hash + '"]')`, before))
		}
		b.sees(".card", "Latest version", "s3://lake/"+shape.name)
	}
	b.open("#/artifacts")
	b.counts(".strip", 7)
}

func TestLongListsComeInPages(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	for i := range 30 {
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"table_%02d"}`, i))
	}
	b := newBrowser(t, s.URL)
	b.open("#/artifacts")
	b.counts("tbody tr", 20)
	if evaluate[bool](b, `performance.getEntriesByType('resource').some(entry => entry.name.includes('table_20'))`) {
		t.Error("the list read an artifact that it does not show")
	}
	b.click(".pager a", "Next")
	b.counts("tbody tr", 10)
	b.click(".top a", "History")
	b.counts("tbody tr", 25)
	b.click(".pager a", "Next")
	b.counts("tbody tr", 5)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	const secret = adminSecret
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: secret})
	sixPartitions(s)
	b := newBrowser(t, s.URL)
	b.expectInConsole("401")
	b.open("#/artifacts/raw_events?p.region=eu")
	b.hasFocusOn("#token")
	b.press("wrong", kb.Enter)
	b.sees(".problem", "refused")
	b.press(secret, kb.Enter)
	b.hasTotals("landed", "2", "missing", "1")

	publishRaw(s, "02", "eu", "late")
	b.hasTotals("missing", "0")
	if evaluate[bool](b, script(`[location.href, document.body.outerHTML, ...performance.getEntries().map(entry => entry.name)].join().includes(%s)`, secret)) {
		t.Error("the token is in an address or the page")
	}
	b.open(evaluate[string](b, "location.hash"))
	b.hasTotals("landed", "3")
	b.click("#sign-out")
	b.sees("h1", "needs a token")
}

func TestThePageOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	b := newBrowser(t, s.URL)
	b.expectInConsole("net::ERR_", "503")
	b.open("#/artifacts/raw_events")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	b.sees("#status", "Offline")
	b.hasTotals("landed", "5")

	s.Config.Listen = strings.TrimPrefix(s.URL, "http://")
	publishRaw(ledgertest.StartWith(t, s.Config), "02", "eu", "late")
	b.hasTotals("landed", "6")
	b.sees("#status", "Live")
}

func TestTheThemeIsRemembered(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	b := newBrowser(t, s.URL)
	b.open("#/artifacts")
	const background = `getComputedStyle(document.body).backgroundColor`
	b.click("#theme", "auto")
	light := evaluate[string](b, background)
	b.click("#theme", "light")
	b.open("#/history")
	b.until(script(background+` !== %s`, light))
}
