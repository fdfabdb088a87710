package api_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestIdempotencyKey(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	other := addToken(s, "other", events.RoleWrite)
	post := func(secret, key, path, body string) string {
		request := orPanic(http.NewRequest("POST", s.URL+"/v1/"+path, strings.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + secret}, "Idempotency-Key": {key}}
		response := orPanic(http.DefaultClient.Do(request))
		defer func() { _ = response.Body.Close() }()
		return response.Status[:3] + " " + string(orPanic(io.ReadAll(response.Body)))
	}
	const publish = `{"type":"publish","artifact":"a"}`
	for _, c := range []struct{ secret, key, path, body, want string }{
		{adminSecret, "k", "events", publish, `201 {"status":"landed","position":1`},
		{adminSecret, "k", "events", publish, `200 {"status":"unchanged","position":1`},
		{adminSecret, `"k"`, "events", publish, `200 {"status":"unchanged","position":1`},
		{adminSecret, "k", "events", `{"type":"publish","artifact":"a","uri":"x"}`, `409 `},
		{other, "k", "events", publish, `201 {"status":"landed","position":2`},
		{other, "k", "events", `{"type":"publish","artifact":"a","version":"own"}`, `"version":"own"`},
		{other, `""`, "events", publish, `400 `},
		{other, "b", "events/batch", publish + publish, `{"status":"landed","position":5`},
		{other, "b", "events/batch", publish + publish, `{"status":"unchanged","position":5`},
	} {
		if got := post(c.secret, c.key, c.path, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s with the key %s: got %s, want %s", c.body, c.key, got, c.want)
		}
	}

	s.Post(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"a"}],"lease_seconds":600}`)
	s.Post(publish)
	s.Post(publish)
	runOf := func(answer string) string { return strings.Split(answer, `"`)[3] }
	run := runOf(post(other, "c", "triggers/t/claim?wait=1m", ""))
	if again := runOf(post(other, "c", "triggers/t/claim?wait=1m", "")); again != run {
		t.Errorf("a repeated claim took %s after %s", again, run)
	}
	for _, want := range []string{"201 ", "200 "} {
		if got := post(other, "f", "runs/"+run+"/finish", `{"attempt":1,"ok":false}`); !strings.HasPrefix(got, want) {
			t.Errorf("finish: got %s, want %s", got, want)
		}
	}
}
