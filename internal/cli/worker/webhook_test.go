package worker

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

var sampleRun = &events.Run{ID: "r1", Trigger: "report", Attempt: 1, Partitions: []partition.Key{{{Name: "tag", Text: `","x":"{{id}}`}}}}

func post(t *testing.T, config WebhookConfig, receiver http.HandlerFunc) error {
	server := httptest.NewServer(receiver)
	defer server.Close()
	config.URL, config.Logger = server.URL+"/hook?key=private", slog.New(slog.DiscardHandler)
	webhook, err := NewWebhook(config)
	if err != nil {
		t.Fatal(err)
	}
	return webhook.Handle(t.Context(), sampleRun)
}

func TestWebhookPostsASignedCloudEvent(t *testing.T) {
	const secret = "whsec_dGhpcyBpcyBvbmx5IGZvciBhIHRlc3Q="
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	err = post(t, WebhookConfig{Secret: secret, Header: http.Header{"Authorization": {"Bearer t"}}}, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil {
			t.Error(err)
		}
		if !strings.HasPrefix(string(body), `{"specversion":"1.0","id":"r1"`) || r.Header.Get("Webhook-Id") != "r1" ||
			r.Header.Get("Authorization") != "Bearer t" || r.Header.Get("Content-Type") != "application/cloudevents+json" {
			t.Errorf("got %v %s", r.Header, body)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestWebhookFollowsNoRedirect(t *testing.T) {
	var posts atomic.Int32
	err := post(t, WebhookConfig{}, func(w http.ResponseWriter, r *http.Request) {
		posts.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	if err == nil || !strings.Contains(err.Error(), "307") || posts.Load() != 1 {
		t.Errorf("got %v after %d posts", err, posts.Load())
	}
}

func TestWebhookHonoursRetryAfter(t *testing.T) {
	var notBefore atomic.Pointer[time.Time]
	err := post(t, WebhookConfig{Accept: []int{http.StatusConflict}}, func(w http.ResponseWriter, _ *http.Request) {
		if notBefore.CompareAndSwap(nil, new(time.Now().Add(time.Second))) || time.Now().Before(*notBefore.Load()) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		w.WriteHeader(http.StatusConflict)
	})
	if err != nil {
		t.Error(err)
	}
}

func TestWebhookFailureKeepsNoAddressOrAnswer(t *testing.T) {
	for _, receiver := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private", http.StatusForbidden) },
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		if err := post(t, WebhookConfig{}, receiver); err == nil || strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTemplateKeepsValuesAsData(t *testing.T) {
	for document, want := range map[string]string{
		`{"id": "ledger__{{ id }}", "n": "{{attempt}}", "{{id}}": [1.50, null]}`: `{"id":"ledger__r1","n":1,"{{id}}":[1.50,null]}`,
		`{"tag": "<{{partition.tag}}>"}`:                                         `{"tag":"<\",\"x\":\"{{id}}>"}`,
		`{"conf": "{{partition}}"}`:                                              `{"conf":{"tag":"\",\"x\":\"{{id}}"}}`,
	} {
		template, err := ParseTemplate([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Render(sampleRun); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", document, got, err)
		}
	}
	for _, document := range []string{`{"id": {{id}}}`, `"{{idd}}"`, ``} {
		if _, err := ParseTemplate([]byte(document)); err == nil {
			t.Errorf("%q was accepted", document)
		}
	}
	template, _ := ParseTemplate([]byte(`"{{window.start}} {{partition.date}}"`))
	if body, err := template.Render(sampleRun); err == nil {
		t.Errorf("values that the run lacks gave %s", body)
	}
}
