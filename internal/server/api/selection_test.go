package api_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestASelectionIsReadAsLedgerctlReadsIt(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"raw","keys":{"date":{"kind":"day","skip":["sat"]},"region":"string"}}`)
	for args, want := range map[[2]string]string{
		{"2026-12-01", "us, eu"}: `"texts":{"date":"2026-12-01","region":"us,eu"},"one":false}`,
		{"2026-12-01", `a\,b`}:   `"one":true,"partitions":{"date":"2026-12-01","region":"a,b"}`,
		{"2026-12", "us"}:        `"one":false}`,
		{"2026-12-01..", "us"}:   `"one":false}`,
		{"2026-12-05", "us"}:     `"one":true`,
		{"someday", "us"}:        `"status":400`,
		{"2026-12-01", "a,b..c"}: `"status":400`,
	} {
		query := url.Values{"arg": {"date=" + args[0], "region=" + args[1]}}
		if _, got := s.Do("GET", "/v1/artifacts/raw/selection?"+query.Encode(), ""); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
	if status, got := s.Do("GET", "/v1/artifacts/raw/why?p.date=2026-12&p.region=us", ""); status != 400 {
		t.Errorf("why takes a month for one of its days: %s", got)
	}
}

func TestTimesAndActorsAsPeopleTypeThem(t *testing.T) {
	s := ledgertest.Start(t)
	at := s.Post(`{"type":"publish","artifact":"raw"}`).Time
	// The start of the event's hour is before it at any offset east of UTC, and after it two hours west.
	hour := at.Format("2006-01-02 15")
	for query, want := range map[string]int{
		"actor=anonymous": 1, "actor=http:anonymous": 1, "actor=nats:anonymous": 0, "actor=http": 0,
		"since=" + url.QueryEscape(hour+":00 UTC"):   1,
		"since=" + url.QueryEscape(hour+":00+02:00"): 1,
		"since=" + url.QueryEscape(hour+":00 02:00"): 1,
		"since=" + url.QueryEscape(hour+":00-02:00"): 0,
	} {
		if status, got := s.Do("GET", "/v1/events?"+query, ""); status != 200 || strings.Count(got, `"publish"`) != want {
			t.Errorf("%s: got %s, want %d events", query, got, want)
		}
	}
}
