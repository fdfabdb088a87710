package api_test

import (
	"bufio"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func addToken(s *ledgertest.Server, name string, role events.Role, prefixes ...string) string {
	token := events.AccessToken{Name: name, Role: role, Prefixes: prefixes, Secret: events.NewSecret()}
	if status, answer := s.Do("POST", "/v1/tokens", string(orPanic(json.Marshal(token)))); status != http.StatusCreated {
		panic(answer)
	}
	return token.Secret
}

var ladder = []any{"none", "read", "write", "admin"}

// The role that a route should need is the one that /openapi.json promises.
func TestEveryRouteAgainstEveryRole(t *testing.T) {
	s := ledgertest.Start(t)
	document := loadOpenAPI(t, s)
	admin := addToken(s, "admin", events.RoleAdmin)
	s.Token = admin
	revoked := addToken(s, "revoked", events.RoleAdmin)
	s.Do("DELETE", "/v1/tokens/revoked", "")
	callers := []struct {
		name, secret, reaches string
		refusal               int
	}{
		{"no token", "", "none", 401},
		{"a wrong token", events.NewSecret(), "none", 401},
		{"a revoked token", revoked, "none", 401},
		{"server", addToken(s, "server", events.RoleServer), "none", 403},
		{"read", addToken(s, "read", events.RoleRead), "read", 403},
		{"write", addToken(s, "write", events.RoleWrite), "write", 403},
		{"admin", admin, "admin", 0},
	}
	for _, route := range s.API.Routes() {
		var needs any = "admin"
		if operation := operationOf(document, route.Pattern); operation != nil {
			needs = operation.Extensions["x-role"]
		} else if isWebUI(route.Pattern) {
			needs = "none"
		}
		method, path, _ := strings.Cut(strings.TrimSuffix(route.Pattern, "{$}"), " ")
		at := stop{method, regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x"), ""}
		if slices.Contains(route.Params, "timeout") {
			at.path += "?timeout=0"
		}
		for _, caller := range callers {
			got := visit(t, s, caller.secret, at)
			if slices.Index(ladder, any(caller.reaches)) >= slices.Index(ladder, needs) {
				if got.StatusCode == 401 || got.StatusCode == 403 {
					t.Errorf("%s was refused: %s", caller.name, got)
				}
			} else if got.StatusCode != caller.refusal {
				t.Errorf("%s should get %d: %s", caller.name, caller.refusal, got)
			}
		}
	}
}

func TestEveryRequestAgainstRolesAndPrefixes(t *testing.T) {
	s, own, other := startTeams(t)
	writer, confined := addToken(s, "writer", events.RoleWrite), addToken(s, "confined", events.RoleAdmin, "own.")
	for _, c := range []struct {
		request          string
		writer, confined bool
	}{
		{`"publish","artifact":"@new"`, true, true},
		{`"publish","artifact":"own.new","parents":[{"artifact":"@raw","version":"v1"}]`, true, true},
		{`"publish","artifact":"own.out","partitions":{"date":"2026-08-02"},"run":"RUN","attempt":1`, true, true},
		{`"declare","artifact":"@new","keys":{}`, true, true},
		{`"declare","artifact":"own.new","keys":{"k":{"kind":"dynamic","set":"@set"}}`, true, true},
		{`"keys.add","set":"@set","keys":["eu"]`, true, true},
		{`"keys.remove","set":"@set","keys":["us"]`, true, true},
		{`"run.claim","trigger":"@report"`, true, true},
		{`"run.heartbeat","run":"RUN","attempt":1`, true, true},
		{`"run.finish","run":"RUN","attempt":1,"ok":true`, true, true},
		{`"run.cancel","run":"RUN"`, true, true},
		{`"run.retry","run":"RUN"`, true, true},
		{`"delete","artifact":"@raw","version":"v1"`, false, true},
		{`"trigger.set","trigger":"@report","inputs":[{"artifact":"@raw"}]`, false, false},
		{`"trigger.pause","trigger":"@report"`, false, false},
		{`"trigger.resume","trigger":"@report"`, false, false},
		{`"trigger.remove","trigger":"@report"`, false, false},
		{`"backfill.start","trigger":"@report"`, false, false},
		{`"backfill.cancel","backfill":"BACKFILL"`, false, false},
	} {
		for _, try := range []struct {
			secret  string
			team    team
			allowed bool
		}{{adminSecret, own, true}, {writer, own, c.writer}, {confined, own, c.confined}, {confined, other, false}} {
			request := try.team.fill(`{"type":` + c.request + "}")
			cloudEvent := orPanic(http.NewRequest("POST", s.URL+"/v1/events?dry_run=true", strings.NewReader(request)))
			cloudEvent.Header = http.Header{"Authorization": {"Bearer " + try.secret}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {"s"}, "Ce-Type": {"t"}}
			response := orPanic(http.DefaultClient.Do(cloudEvent))
			_ = response.Body.Close()
			alone := visit(t, s, try.secret, stop{"POST", "/v1/events?dry_run=true", request})
			batch := visit(t, s, try.secret, stop{"POST", "/v1/events/batch?dry_run=true", "[" + request + "]"})
			refusals := [...]bool{alone.StatusCode == 403, response.StatusCode == 403, strings.Contains(batch.body, `"code":403`)}
			if slices.Contains(refusals[:], try.allowed) {
				t.Errorf("%s: allowed should be %t; refused alone, as a CloudEvent, in a batch: %v", request, try.allowed, refusals)
			}
		}
	}
}

func TestPrefixesHoldOnEveryRoute(t *testing.T) {
	s, own, other := startTeams(t)
	confined := addToken(s, "confined", events.RoleAdmin, "own.")
	closed := regexp.MustCompile(`^/(metrics|v1/(backfills|backup|audit|restore|tokens|files/reclaim))`)
	for _, template := range tour {
		got := visit(t, s, confined, own.at(template))
		if closed.MatchString(template.path) != (got.StatusCode == 403) || got.StatusCode != 403 && got.StatusCode >= 300 {
			t.Errorf("unexpected: %s", got)
		}
		if strings.HasPrefix(template.path, "/v1") && strings.Contains(got.body, `"other.`) {
			t.Errorf("it shows the other team: %s", got)
		}
		if strings.HasPrefix(got.body, `{"items":[]`) {
			t.Errorf("it hides the token's own: %s", got)
		}
		if at := other.at(template); at != own.at(template) {
			if got := visit(t, s, confined, at); got.StatusCode != 403 && !strings.Contains(got.body, `"code":403`) {
				t.Errorf("it reaches the other team: %s", got)
			}
		}
	}

	// Once a trigger is the token's own, its earlier runs and definitions still are not.
	before := ledgertest.Get[events.Head](s, "/v1/head").Position
	s.Post(`{"type":"trigger.set","trigger":"other.report","output":"own.mixed","inputs":[{"artifact":"own.out"}]}`)
	for path, status := range map[string]int{
		"triggers/other.report": 200, fmt.Sprint("triggers/other.report?as_of=", before): 403, "triggers/other.mixed": 403,
		"triggers/unknown": 403, "runs/" + other.run: 403, "runs?trigger=other.report": 200, "events?trigger=other.report": 403,
		"triggers/other.report/explain?p.date=2026-08-02": 200,
	} {
		if got := visit(t, s, confined, stop{"GET", "/v1/" + path, ""}); got.StatusCode != status || status == 200 && strings.Contains(got.body, other.run) {
			t.Errorf("want %d: %s", status, got)
		}
	}

	s.Post(`{"type":"publish","artifact":"own.last"}`)
	request := orPanic(http.NewRequest("GET", s.URL+"/v1/watch?after=0", nil))
	request.Header.Set("Authorization", "Bearer "+confined)
	response := orPanic(http.DefaultClient.Do(request))
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), "own.last"); {
		if !lines.Scan() || strings.Contains(lines.Text(), "other.") {
			t.Fatalf("the watch sent %q", lines.Text())
		}
	}
}
