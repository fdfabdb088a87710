package api_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func expect(t *testing.T, s *ledgertest.Server, at stop, status int, text string) {
	t.Helper()
	if got, body := s.Do(at.method, at.path, at.body); got != status || !strings.Contains(body, text) {
		t.Errorf("%v: got %d %s, want %d with %q", at, got, body, status, text)
	}
}

func TestACursorContinuesOnlyItsOwnList(t *testing.T) {
	s := ledgertest.Start(t)
	for _, artifact := range []string{"a", "b"} {
		for _, value := range []string{"x", "y"} {
			s.Post(`{"type":"publish","artifact":"` + artifact + `","partitions":{"k":"` + value + `"}}`)
		}
	}
	lists := []string{
		"artifacts?", "events?", "events?artifact=a&", "artifacts/a/versions?", "artifacts/a/values/k?", "artifacts/a/defined?",
		"artifacts/a/partitions?", "artifacts/b/partitions?", "artifacts/a/partitions?order=desc&", "artifacts/a/partitions?from.k=x&",
	}
	for _, source := range lists {
		next := ledgertest.Get[events.Page[any]](s, "/v1/"+source+"limit=1").Next
		for _, list := range lists {
			if at := (stop{"GET", "/v1/" + list + "limit=5&cursor=" + next, ""}); list == source {
				expect(t, s, at, 200, "items")
			} else {
				expect(t, s, at, 400, "cursor")
			}
		}
		expect(t, s, stop{"GET", "/v1/" + source + "cursor=" + next[:len(next)-2], ""}, 400, "cursor")
	}
}

func TestASlipIsRefusedByName(t *testing.T) {
	s := ledgertest.Start(t)
	for at, cause := range map[stop]string{
		{"GET", "/v1/events?artifact=a&artifact=b", ""}:                       "given 2 times",
		{"GET", "/v1/runs?state=waiting&state=running", ""}:                   "given 2 times",
		{"POST", "/v1/events?dry_run=false&dry_run=true", ""}:                 "given 2 times",
		{"GET", "/v1/events?artifact=", ""}:                                   "artifact name",
		{"GET", "/v1/events?artifact=set:s", ""}:                              "artifact name",
		{"GET", "/v1/events?trigger=a,b", ""}:                                 "trigger name",
		{"GET", "/v1/sets/a%20b", ""}:                                         "set name",
		{"GET", "/v1/sets/a%20b/k", ""}:                                       "set name",
		{"POST", "/v1/runs/r/finish", `{"attempt":1}`}:                        "ok is required",
		{"POST", "/v1/events", `{"type":"run.finish","run":"r","attempt":1}`}: "ok is required",
	} {
		expect(t, s, at, 400, cause)
	}
	expect(t, s, stop{"GET", "/v1/events?type=publish&type=delete", ""}, 200, "items")
}

func TestASetHoldsAnyValue(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"keys.add","set":"s","keys":["/","//","a/b","..","%","a\u0000b","Zürich",1.50,true,7]}`)
	s.Post(`{"type":"keys.remove","set":"s","keys":[7]}`)
	keys := ledgertest.Get[events.Page[string]](s, "/v1/sets/s").Items
	if want := []string{"%", "..", "/", "//", "1.50", "Zürich", "a\x00b", "a/b", "true"}; !slices.Equal(keys, want) {
		t.Fatalf("the set holds %q, want %q", keys, want)
	}
	for _, key := range keys {
		path := "/v1/sets/s/" + strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
		if got := ledgertest.Get[map[string]string](s, path)["key"]; got != key {
			t.Errorf("%s names %q, want %q", path, got, key)
		}
	}
}

func TestAByteOrderMarkIsIgnored(t *testing.T) {
	s := ledgertest.Start(t)
	const mark, publish = "\uFEFF", `{"type":"publish","artifact":"a"}`
	expect(t, s, stop{"POST", "/v1/events", mark + publish}, 201, "landed")
	expect(t, s, stop{"POST", "/v1/events/batch", mark + publish + "\r\n"}, 200, "landed")
	for _, body := range []string{publish, "[" + publish + "]"} {
		reply := orPanic(s.NATS().Request("ledger.events.editor", []byte(mark+body), time.Minute))
		if !strings.Contains(string(reply.Data), "landed") {
			t.Errorf("%s over NATS: %s", body, reply.Data)
		}
	}
}
