package api_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

const adminSecret = "the-first-admin-secret"

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// team is one team's artifacts, set and trigger, all named with its prefix.
type team struct{ prefix, run, backfill string }

// startTeams fills a ledger with the pipelines of the teams "own." and "other.".
func startTeams(t *testing.T) (s *ledgertest.Server, own, other team) {
	s = ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	own, other = addTeam(s, "own."), addTeam(s, "other.")
	s.Post(`{"type":"publish","artifact":"other.copy","parents":[{"artifact":"own.raw","version":"v1"}]}`)
	s.Post(`{"type":"trigger.set","trigger":"other.mixed","output":"own.mixed","inputs":[{"artifact":"other.out"}]}`)
	return s, own, other
}

func addTeam(s *ledgertest.Server, prefix string) team {
	m := team{prefix: prefix}
	for _, request := range []string{
		`{"type":"keys.add","set":"@set","keys":["us"],"from":"2026-08-01"}`,
		`{"type":"declare","artifact":"@raw","keys":{"date":{"kind":"day","start":"2026-08-01","end":"2026-08-04","due":"7h"},"region":{"kind":"dynamic","set":"@set"}}}`,
		`{"type":"declare","artifact":"@out","keys":{"date":"day"}}`,
		`{"type":"declare","artifact":"@mixed","keys":{"date":"day"}}`,
		`{"type":"publish","artifact":"@raw","partitions":{"date":"2026-08-01","region":"us"},"version":"v0"}`,
		`{"type":"trigger.set","trigger":"@report","output":"@out","inputs":[{"artifact":"@raw","where":{"region":["us"]}}],"on_republish":"ignore","lease_seconds":600}`,
		`{"type":"publish","artifact":"@raw","partitions":{"date":"2026-08-02","region":"us"},"version":"v1","uri":"s3://a","attrs":{"rows":"1"}}`,
	} {
		s.Post(m.fill(request))
	}
	var run events.Run
	_, claimed := s.Do("POST", m.fill("/v1/triggers/@report/claim?wait=1m"), "")
	orPanic(0, json.Unmarshal([]byte(claimed), &run))
	m.run = run.ID
	s.Post(m.fill(`{"type":"publish","artifact":"@out","partitions":{"date":"2026-08-02"},"run":"RUN","attempt":1}`))
	s.Post(m.fill(`{"type":"publish","artifact":"@raw","partitions":{"date":"2026-08-02","region":"us"},"version":"v2"}`))
	s.Post(m.fill(`{"type":"publish","artifact":"@raw","partitions":{"date":"soon"},"version":"odd"}`))
	s.Post(m.fill(`{"type":"delete","artifact":"@raw","version":"odd","reason":"a typo"}`))
	m.backfill = s.Post(m.fill(`{"type":"backfill.start","trigger":"@report","where":{"date":["2026-08-01"]}}`)).Backfill
	return m
}

var storedDigest = "sha256:" + events.Hash([]byte("content"))

func (m team) fill(text string) string {
	return strings.NewReplacer("@", m.prefix, "RUN", m.run, "BACKFILL", m.backfill, "DIGEST", storedDigest).Replace(text)
}

// stop is a call that succeeds for an admin when the tour is made in order.
type stop struct{ method, path, body string }

var tour = []stop{
	{"GET", "/", ""}, {"GET", "/healthz", ""}, {"GET", "/readyz", ""}, {"GET", "/openapi.json", ""}, {"GET", "/metrics", ""},
	{"GET", "/v1/head", ""}, {"GET", "/v1/events", ""}, {"GET", "/v1/events?artifact=@raw", ""},
	{"GET", "/v1/watch?artifact=@raw", ""}, {"GET", "/v1/diff?base=0", ""}, {"GET", "/v1/artifacts", ""},
	{"GET", "/v1/artifacts/@raw/schema", ""}, {"GET", "/v1/artifacts/@raw/zones", ""}, {"GET", "/v1/artifacts/@raw/latest?p.region=us", ""},
	{"GET", "/v1/artifacts/@raw/versions?deleted=true&limit=2", ""}, {"GET", "/v1/artifacts/@raw/versions/v1", ""},
	{"GET", "/v1/artifacts/@raw/versions/v1/lineage", ""}, {"GET", "/v1/artifacts/@raw/partitions", ""},
	{"GET", "/v1/artifacts/@raw/values/date", ""}, {"GET", "/v1/artifacts/@raw/defined", ""}, {"GET", "/v1/artifacts/@raw/missing", ""},
	{"GET", "/v1/artifacts/@raw/coverage", ""}, {"GET", "/v1/artifacts/@out/stale", ""},
	{"GET", "/v1/artifacts/@raw/late", ""}, {"GET", "/v1/artifacts/@mixed/why?p.date=2026-08-01", ""}, {"GET", "/v1/status", ""},
	{"POST", "/v1/events", `{"type":"waive","artifact":"@raw","partitions":{"date":"2026-08-03","region":"us"},"reason":"lost"}`},
	{"GET", "/v1/artifacts/@raw/waived", ""}, {"GET", "/v1/artifacts/@raw/wait?p.date=2026-08-02&timeout=1", ""},
	{"GET", "/v1/reads?path=/v1/head&path=/v1/artifacts/@raw/schema", ""},
	{"GET", "/v1/caller", ""}, {"GET", "/v1/artifacts/@raw/selection?arg=region%3Dus&p.date=2026-08-02", ""},
	{"GET", "/v1/sets", ""}, {"GET", "/v1/sets/@set", ""}, {"GET", "/v1/sets/@set/us", ""},
	{"GET", "/v1/triggers", ""}, {"GET", "/v1/triggers/@report", ""}, {"GET", "/v1/triggers/@report/explain?p.date=2026-08-02", ""},
	{"GET", "/v1/runs", ""}, {"GET", "/v1/runs?trigger=@report", ""}, {"GET", "/v1/runs/RUN", ""}, {"GET", "/v1/runs/RUN/inputs", ""},
	{"GET", "/v1/backfills", ""}, {"GET", "/v1/backfills/BACKFILL", ""},
	{"POST", "/v1/events", `{"type":"publish","artifact":"@new","partitions":{"n":1,"month":{"time":"2026-08-15","granularity":"month"}}}`},
	{"POST", "/v1/events/batch", `[{"type":"keys.remove","set":"@set","keys":["eu"]}]`},
	{"POST", "/v1/runs/RUN/heartbeat", `{"attempt":1}`}, {"POST", "/v1/runs/RUN/handover", `{"attempt":1,"url":"https://jobs.example/1"}`},
	{"GET", "/v1/runs?trigger=@report&handed_over=true", ""}, {"POST", "/v1/runs/RUN/release", `{"attempt":1,"reason":"down"}`},
	{"POST", "/v1/runs/RUN/finish", `{"attempt":1,"ok":false,"error":"no"}`},
	{"POST", "/v1/runs/RUN/cancel", ""}, {"POST", "/v1/runs/RUN/retry", ""}, {"POST", "/v1/triggers/@report/claim", ""},
	{"POST", "/v1/backfills", `{"trigger":"@report","only":"all","where":{"date":{"from":"2026-08-01","to":"2026-08-03"}}}`},
	{"POST", "/v1/backfills/BACKFILL/cancel", ""},
	{"PUT", "/v1/files/DIGEST", "content"}, {"GET", "/v1/files/DIGEST", ""}, {"POST", "/v1/files/reclaim", ""},
	{"POST", "/v1/tokens", `{"name":"passing","role":"read","prefixes":["a"]}`}, {"GET", "/v1/tokens", ""}, {"DELETE", "/v1/tokens/passing", ""},
	{"GET", "/v1/backup", ""}, {"GET", "/v1/audit/log", ""}, {"GET", "/v1/audit/views/latest", ""}, {"GET", "/v1/restore", ""},
}

// answer is a response with its body read, unless that is a stream of events.
type answer struct {
	*http.Response
	body string
}

func visit(t *testing.T, s *ledgertest.Server, secret string, at stop) answer {
	request := orPanic(http.NewRequestWithContext(t.Context(), at.method, s.URL+at.path, strings.NewReader(at.body)))
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	response := orPanic(http.DefaultClient.Do(request))
	defer func() { _ = response.Body.Close() }()
	var body bytes.Buffer
	if response.Header.Get("Content-Type") != "text/event-stream" {
		orPanic(io.Copy(&body, response.Body))
	}
	return answer{response, body.String()}
}

func (m team) at(template stop) stop {
	return stop{template.method, m.fill(template.path), m.fill(template.body)}
}

func (a answer) String() string {
	return fmt.Sprintf("%s %s: %d %.400s", a.Request.Method, a.Request.URL.RequestURI(), a.StatusCode, a.body)
}

func loadOpenAPI(t *testing.T, s *ledgertest.Server) *openapi3.T {
	document := orPanic(openapi3.NewLoader().LoadFromData([]byte(visit(t, s, "", stop{"GET", "/openapi.json", ""}).body)))
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return document
}

// operationOf finds a route's entry, which only the web UI's files lack.
func operationOf(document *openapi3.T, pattern string) *openapi3.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	if item := document.Paths.Value(strings.Replace(path, "...}", "}", 1)); item != nil {
		return item.GetOperation(method)
	}
	return nil
}

func isWebUI(pattern string) bool {
	return pattern == "GET /{$}" || strings.HasPrefix(pattern, "GET /assets/")
}

// patternOf is the route that answers a stop.
func patternOf(s *ledgertest.Server, at stop) string {
	mux := http.NewServeMux()
	for _, route := range s.API.Routes() {
		mux.Handle(route.Pattern, http.NotFoundHandler())
	}
	_, pattern := mux.Handler(orPanic(http.NewRequest(at.method, at.path, nil)))
	return pattern
}
