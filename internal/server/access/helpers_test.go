package access_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

const adminSecret = "the-first-admin-secret"

func startLocked(t *testing.T) *ledgertest.Server {
	return ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
}

// as is the same server, called with another token.
func as(s *ledgertest.Server, secret string) *ledgertest.Server {
	other := *s
	other.Token = secret
	return &other
}

// newToken makes a token and returns its secret.
func newToken(t *testing.T, s *ledgertest.Server, name string, role events.Role, prefixes ...string) string {
	t.Helper()
	status, answer := s.Do("POST", "/v1/tokens", string(must.Get(json.Marshal(events.AccessToken{Name: name, Role: role, Prefixes: prefixes}))))
	var token events.AccessToken
	if err := json.Unmarshal([]byte(answer), &token); status != http.StatusCreated || err != nil {
		t.Fatalf("make token %s: %d %s", name, status, answer)
	}
	return token.Secret
}

func expect(t *testing.T, s *ledgertest.Server, status int, cause, method, path, body string) {
	t.Helper()
	if got, answer := s.Do(method, path, body); got != status || !strings.Contains(answer, cause) {
		t.Errorf("%s %s %s: got %d %.300s, want %d with %q", method, path, body, got, answer, status, cause)
	}
}

// open starts a request whose answer may never end. Headers come in pairs.
func open(t *testing.T, s *ledgertest.Server, method, path, body string, headers ...string) *http.Response {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response := must.Get(http.DefaultClient.Do(request))
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func rest(response *http.Response) string {
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func publishing(artifact string) string {
	return fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"date":"2026-08-02"}}`, artifact)
}

// connect is a NATS client whose refusals are read with [refuses].
func connect(s *ledgertest.Server, options ...nats.Option) *nats.Conn {
	return s.NATS(append(options, nats.Token(s.Token), nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
}

// refuses reports whether the server answers something with a permissions violation.
func refuses(conn *nats.Conn, attempt func() error) bool {
	before := conn.LastError()
	must.Do(attempt())
	must.Do(conn.Flush())
	return conn.LastError() != before && strings.Contains(conn.LastError().Error(), "Permissions Violation")
}
