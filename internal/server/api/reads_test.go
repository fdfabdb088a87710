package api_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

type pathAnswer struct {
	Code int            `json:"code"`
	Body jsontext.Value `json:"body"`
}

func readsOf(paths ...string) stop {
	return stop{"GET", "/v1/reads?" + url.Values{"path": paths}.Encode(), ""}
}

func readOnce(t *testing.T, s *ledgertest.Server, secret string, paths []string) []pathAnswer {
	var page events.Page[pathAnswer]
	got := visit(t, s, secret, readsOf(paths...))
	if err := json.Unmarshal([]byte(got.body), &page); err != nil || len(page.Items) == 0 {
		t.Fatalf("%s: %v", got, err)
	}
	return page.Items
}

func readAll(t *testing.T, s *ledgertest.Server, secret string, paths []string) (answers []pathAnswer) {
	for len(answers) < len(paths) {
		answers = append(answers, readOnce(t, s, secret, paths[len(answers):])...)
	}
	return answers
}

func TestReadsInOneCallAreAnsweredAsAlone(t *testing.T) {
	s, own, _ := startTeams(t)
	confined := addToken(s, "confined", events.RoleRead, "own.")
	var paths []string
	for _, path := range []string{
		"caller", "tokens", "artifacts", "artifacts/@raw/latest?p.region=us", "artifacts/@raw/coverage?rows=1", "artifacts/@raw/versions?as_of=5",
		"artifacts/other.raw/schema", "artifacts/@none/schema", "artifacts/@raw/schema?typo=1", "sets/@set/a%2Fb", "triggers/@report",
	} {
		paths = append(paths, own.fill("/v1/"+path))
	}
	for _, secret := range []string{adminSecret, confined} {
		for i, got := range readAll(t, s, secret, paths) {
			if want := visit(t, s, secret, stop{"GET", paths[i], ""}); got.Code != want.StatusCode || string(got.Body) != strings.TrimSpace(want.body) {
				t.Errorf("%d %s, but alone %s", got.Code, got.Body, want)
			}
		}
	}
}

func TestOnlyBriefReadsShareACall(t *testing.T) {
	s := ledgertest.Start(t)
	paths := []string{
		"/v1/watch", "/v1/artifacts/a/wait", "/v1/backup", "/v1/audit/log", "/v1/reads?path=/v1/head", "/v1/events/batch",
		"/metrics", "/", "/v1/nothing", "/v1/runs/../head", "v1/head", "", "*", "/v1/%zz",
	}
	for i, got := range readAll(t, s, "", paths) {
		if got.Code != 400 || !strings.Contains(string(got.Body), "path: ") {
			t.Errorf("%q: %d %s", paths[i], got.Code, got.Body)
		}
	}
	for _, count := range []int{0, api.MaxReadsAtOnce + 1} {
		if got := visit(t, s, "", readsOf(slices.Repeat([]string{"/v1/head"}, count)...)); got.StatusCode != 400 {
			t.Errorf("%d paths: %s", count, got)
		}
	}
}

func TestLargeReadsEndACallEarly(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"publish","artifact":"a","uri":"` + strings.Repeat("x", 60_000) + `"}`)
	if got := readOnce(t, s, "", slices.Repeat([]string{"/v1/artifacts/a/latest"}, api.MaxReadsAtOnce)); len(got) > 5 || got[0].Code != 200 {
		t.Errorf("%d answers, the first with %d", len(got), got[0].Code)
	}
}
