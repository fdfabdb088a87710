//go:build e2e

package web_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

// behind returns the address of a proxy to a ledger. It passes on the requests for which pass returns true.
func behind(t *testing.T, s *ledgertest.Server, pass func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pass(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAHungConnectionAndAFailedRead(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	var hangs, hasFailed atomic.Bool
	b := newBrowser(t, behind(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case hangs.Load():
			<-r.Context().Done()
		case strings.HasSuffix(r.URL.Path, "/partitions") && !hasFailed.Swap(true):
			w.WriteHeader(http.StatusBadGateway)
		default:
			return true
		}
		return false
	}))
	b.expectInConsole("502")
	// A rewound page is drawn again only because a read has failed.
	b.open("#/artifacts/raw_events?as_of=7")
	b.counts("tbody tr", 5)
	b.click("#go-live")
	b.sees("#status", "Live")

	hangs.Store(true)
	b.sees("#status", "Offline")
	b.hasTotals("landed", "5")
	hangs.Store(false)
	publishRaw(s, "02", "eu", "late")
	b.hasTotals("landed", "6")
	b.sees("#status", "Live")
}

func TestTypingOutrunsLatency(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	for _, name := range []string{"a_orders", "orders", "orders_eu", "other"} {
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":%q}`, name))
	}
	b := newBrowser(t, behind(t, s, func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(80 * time.Millisecond)
		return true
	}))
	b.open("#/history")
	for _, name := range []string{"orders_eu", "orders"} {
		b.press("/", name, kb.Enter)
		b.until(script(`document.querySelector('h1').textContent === %s`, name))
	}
}

func TestTheServerReadsWhatIsTyped(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"sales","keys":{"date":{"kind":"day","start":"2024-12-01","end":"2025-02-01","skip":["sat"]},"region":"string"}}`)
	for _, region := range []string{"us", "eu"} {
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"sales","partitions":{"date":"2024-12-02","region":%q}}`, region))
	}
	const date, region = "[data-selects=date]", "[data-selects=region]"
	b := newBrowser(t, s.URL)
	b.expectInConsole("400")
	b.open("#/artifacts/sales?p.date=2024-12-02")
	b.fill(region, "us, eu")
	b.sees("h1", "us, eu")
	b.hasTotals("landed", "2", "missing", "0")
	b.fill(region, "us")
	b.sees("h2", "Latest version")
	b.fill(date, "2024-13-45")
	b.sees(".control:has("+date+") + .problem", "2024-13-45")
	b.fill(date, "2024-12")
	b.counts(".heat .cell[data-state=landed]", 1)
	b.hasTotals("missing", "26")
	b.fill(date, "2024-12-07")
	b.sees(".card", "not expected")
	b.counts("main .commands, main .problem", 0)

	b.visit("#/history?actor=anonymous")
	b.counts("tbody tr", 3)
	b.sees("tbody time", "UTC")
	b.fill("#as-of-text", "2024-01-02 09:08+02:00")
	b.sees("main", "No events match")
}

func TestRowsAndPlacesHoldStill(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	publish := func(count int) {
		for range count {
			s.Post(`{"type":"publish","artifact":"model"}`)
		}
	}
	publish(60)
	b := newBrowser(t, s.URL)
	b.open("#/history")
	b.tabTo("tbody a")
	publish(30)
	b.sees("#moment", "#90")
	b.until(`document.activeElement.textContent === '#60' && document.activeElement.matches('tr:first-child a')`)
	b.press("/")
	b.sees("tbody tr:first-child", "#90")

	b.click(".pager a", "Next")
	b.sees("tbody tr:first-child", "#65")
	b.until(`document.querySelector('tbody tr').getBoundingClientRect().top > 100`)
	b.click("tbody tr:last-child a", "model")
	b.sees("h1", "model")
	b.press(kb.Backspace)
	b.sees("h1", "History")
	b.until(`scrollY > 0`)
}

func TestAListsReadsShareCalls(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	const rows, readsPerRow = 20, 4
	for i := range rows {
		// Versions this large make the server end some calls early.
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"table_%d","uri":%q}`, i, strings.Repeat("x", 60_000)))
	}
	var shared atomic.Int64
	b := newBrowser(t, behind(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		shared.Add(int64(len(r.URL.Query()["path"])))
		return true
	}))
	b.open("#/artifacts")
	b.counts("tbody time", rows)
	b.counts("tbody .strip", rows)
	if shared.Load() < rows*readsPerRow/2 {
		t.Errorf("only %d of %d reads shared a call", shared.Load(), rows*readsPerRow)
	}
}
