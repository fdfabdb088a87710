package access_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestWithoutTokensWebPagesAreKeptOut(t *testing.T) {
	s := ledgertest.Start(t)
	for _, c := range []struct {
		method, header, value string
		status                int
	}{
		{"GET", "Host", "localhost:7420", 200},
		{"GET", "Host", "[::1]:7420", 200},
		{"GET", "Host", "pages.example", 403},
		{"GET", "Host", "localhost.example:7420", 403},
		{"POST", "Host", "127.0.0.1.example", 403},
		{"POST", "Origin", "https://pages.example", 403},
		{"POST", "Sec-Fetch-Site", "same-site", 403},
		{"POST", "Origin", s.URL, 201},
	} {
		if response := open(t, s, c.method, "/v1/events", publishing("a"), c.header, c.value); response.StatusCode != c.status {
			t.Errorf("%+v: got %d %s", c, response.StatusCode, rest(response))
		}
	}
	if head := ledgertest.Get[events.Head](s, "/v1/head"); head.Position != 1 {
		t.Errorf("%d writes got through", head.Position)
	}
}

func TestListeningWideNeedsTokens(t *testing.T) {
	config := daemon.Config{Data: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}
	for flag, addresses := range map[string][2]string{"--listen": {":0", "127.0.0.1:0"}, "--nats-listen": {"127.0.0.1:0", "0.0.0.0:0"}} {
		config.Listen, config.NATSListen = addresses[0], addresses[1]
		if _, err := daemon.Start(t.Context(), config); err == nil || !strings.HasPrefix(err.Error(), flag) || !strings.Contains(err.Error(), "no tokens") {
			t.Errorf("%s: %v", flag, err)
		}
	}
	config.AdminTokenFile = filepath.Join(t.TempDir(), "token")
	must.Do(os.WriteFile(config.AdminTokenFile, []byte("short\n"), 0o600))
	if _, err := daemon.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), "16 to 256") {
		t.Errorf("a weak secret: %v", err)
	}
	must.Do(os.WriteFile(config.AdminTokenFile, []byte("\ufeff"+adminSecret+"\r\n"), 0o600))
	config.Listen, config.NATSListen = "127.0.0.1:0", "0.0.0.0:0"
	s := ledgertest.StartWith(t, config)
	expect(t, s, 401, "LEDGER_TOKEN", "GET", "/v1/head", "")
	if verdict := as(s, adminSecret).Post(publishing("a")); verdict.Status != events.Landed {
		t.Errorf("the admin got %+v", verdict)
	}
}

func TestTheLifeOfTokens(t *testing.T) {
	s := ledgertest.Start(t)
	expect(t, s, 409, "first token", "POST", "/v1/tokens", `{"name":"a","role":"write"}`)
	expect(t, s, 409, "first token", "POST", "/v1/tokens", `{"name":"a","role":"admin","prefixes":["x"]}`)
	expect(t, s, 400, "token name", "POST", "/v1/tokens", `{"name":"a.>","role":"admin"}`)
	expect(t, s, 400, "token name", "POST", "/v1/tokens", `{"name":"anonymous","role":"admin"}`)
	expect(t, s, 400, "root", "POST", "/v1/tokens", `{"name":"a","role":"root"}`)
	expect(t, s, 400, "prefixes", "POST", "/v1/tokens", `{"name":"a","role":"read","prefixes":[""]}`)
	expect(t, s, 400, "prefix", "POST", "/v1/tokens", `{"name":"a","role":"read","prefix":"x"}`)
	watch, conn := open(t, s, "GET", "/v1/watch", ""), connect(s)

	// The second call is what a client does when the first answer is lost.
	c := s.Client()
	made := must.Get(c.CreateToken(t.Context(), events.AccessToken{Name: "ops", Role: events.RoleAdmin}))
	must.Get(c.CreateToken(t.Context(), made))
	ops := as(s, made.Secret)
	ops.Post(publishing("secret"))
	if seen := rest(watch); strings.Contains(seen, "secret") {
		t.Errorf("a watch from before there were tokens saw %s", seen)
	}
	ledgertest.Eventually(t, "the anonymous NATS client to be dropped", conn.IsClosed)
	expect(t, s, 401, "needs a token", "GET", "/v1/head", "")
	expect(t, ops, 200, `"actor":"http:ops"`, "GET", "/v1/events", "")
	expect(t, ops, 409, "revoke it first", "POST", "/v1/tokens", `{"name":"ops","role":"read"}`)
	expect(t, ops, 409, "another token's", "POST", "/v1/tokens", fmt.Sprintf(`{"name":"b","role":"read","secret":%q}`, made.Secret))
	expect(t, ops, 409, "last admin", "DELETE", "/v1/tokens/ops", "")
	expect(t, ops, 404, "nobody", "DELETE", "/v1/tokens/nobody", "")

	server := must.Get(jetstream.New(connect(as(s, newToken(t, ops, "projector", events.RoleServer)))))
	stored := must.Get(must.Get(server.Stream(t.Context(), "KV_LEDGER_TOKENS")).GetLastMsgForSubject(t.Context(), "$KV.LEDGER_TOKENS.tokens"))
	_, listed := ops.Do("GET", "/v1/tokens", "")
	if strings.Contains(string(stored.Data)+listed, made.Secret) || strings.Contains(listed, "sha256") || !strings.Contains(listed, "projector") {
		t.Errorf("stored %s\nlisted %s", stored.Data, listed)
	}
	if head := ledgertest.Get[events.Head](ops, "/v1/head"); head.Position != 1 {
		t.Errorf("tokens entered the log, which is at %d", head.Position)
	}

	must.Do(s.Close())
	s = ledgertest.StartWith(t, s.Config)
	expect(t, s, 401, "", "GET", "/v1/head", "")
	expect(t, as(s, made.Secret), 200, "", "GET", "/v1/head", "")
}

func TestARestartDoesNotUndoARevocation(t *testing.T) {
	s := startLocked(t)
	ops := newToken(t, s, "ops", events.RoleAdmin)
	expect(t, s, 204, "", "DELETE", "/v1/tokens/admin", "")
	must.Do(s.Close())
	s = ledgertest.StartWith(t, s.Config)
	expect(t, s, 401, "revoked", "GET", "/v1/head", "")

	// A new secret is the way back in for someone who has lost every token.
	must.Do(s.Close())
	s.Config.AdminToken += "-2"
	s = ledgertest.StartWith(t, s.Config)
	expect(t, s, 200, "", "GET", "/v1/tokens", "")
	expect(t, as(s, ops), 200, "", "GET", "/v1/tokens", "")
}

func TestEveryServerSeesARevocation(t *testing.T) {
	first := startLocked(t)
	outside := broker.Outside{URL: first.NATSURL, Token: newToken(t, first, "second", events.RoleServer)}
	second := ledgertest.StartWith(t, daemon.Config{NATS: outside})
	secret := newToken(t, first, "etl", events.RoleWrite)
	as(second, secret).Post(publishing("a"))
	watches := []*http.Response{open(t, as(first, secret), "GET", "/v1/watch", ""), open(t, as(second, secret), "GET", "/v1/watch", "")}
	conn := connect(as(first, secret))

	expect(t, as(second, adminSecret), 204, "", "DELETE", "/v1/tokens/etl", "")
	for _, watch := range watches {
		rest(watch)
	}
	ledgertest.Eventually(t, "the NATS client to be dropped", conn.IsClosed)
	expect(t, as(first, secret), 401, "", "GET", "/v1/head", "")
	expect(t, as(second, secret), 401, "", "GET", "/v1/head", "")
	for _, secret := range []string{secret, ""} {
		if _, err := nats.Connect(first.NATSURL, nats.Token(secret)); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connect with %q: %v", secret, err)
		}
	}
}

func openKeyring(t testing.TB, conn *nats.Conn) *access.Keyring {
	stream := must.Get(must.Get(jetstream.New(conn)).CreateStream(t.Context(), access.StreamSettings("ledger", 1)))
	keyring := must.Get(access.Open(access.Config{
		Conn: conn, Namespace: "ledger", Stream: stream, TrustFor: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	}))
	go func() { _ = keyring.Run(t.Context()) }()
	return keyring
}

func TestUnreadableTokensLetNobodyIn(t *testing.T) {
	conn := brokertest.Start(t)
	keyring, js := openKeyring(t, conn), must.Get(jetstream.New(conn))
	must.Do(keyring.Bootstrap(t.Context(), adminSecret))
	must.Do(js.DeleteStream(t.Context(), "KV_LEDGER_TOKENS"))
	ledgertest.Eventually(t, "the keyring to notice", func() bool { return keyring.Check() != nil })
	// An empty bucket in its place must not read as "no tokens".
	must.Get(js.CreateStream(t.Context(), access.StreamSettings("ledger", 1)))
	if _, err := keyring.List(); err == nil {
		t.Error("the empty bucket was believed")
	}
	for _, secret := range []string{"", adminSecret} {
		if _, err := keyring.Authenticate(secret); err == nil || events.StatusOf(err) != http.StatusServiceUnavailable {
			t.Errorf("with %q: %v", secret, err)
		}
	}
}

func TestRacesLeaveExactlyOneAdmin(t *testing.T) {
	conn := brokertest.Start(t)
	keyrings := []*access.Keyring{openKeyring(t, conn), openKeyring(t, conn)}
	race := func(act func(i int) error) (won int32) {
		var racing sync.WaitGroup
		for i := range keyrings {
			racing.Go(func() {
				if act(i) == nil {
					atomic.AddInt32(&won, 1)
				}
			})
		}
		racing.Wait()
		return won
	}
	anyone := []*access.Caller{must.Get(keyrings[0].Authenticate("")), must.Get(keyrings[1].Authenticate(""))}
	if won := race(func(i int) error {
		_, err := keyrings[i].Create(t.Context(), anyone[i], events.AccessToken{Name: fmt.Sprint("a", i), Role: events.RoleAdmin})
		return err
	}); won != 1 {
		t.Fatalf("%d first tokens were made", won)
	}
	must.Do(keyrings[0].Bootstrap(t.Context(), adminSecret))
	admins := must.Get(keyrings[0].List())
	if won := race(func(i int) error { return keyrings[i].Revoke(t.Context(), admins[i].Name) }); won != 1 {
		t.Errorf("%d of two admins were revoked", won)
	}
}

func TestTLS(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil) // its certificate is good for 127.0.0.1
	borrowed.Close()
	certificate, dir := borrowed.TLS.Certificates[0], t.TempDir()
	config := daemon.Config{AdminToken: adminSecret, TLSCert: filepath.Join(dir, "cert"), TLSKey: filepath.Join(dir, "key")}
	must.Do(os.WriteFile(config.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600))
	must.Do(os.WriteFile(config.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))}), 0o600))
	s := ledgertest.StartWith(t, config)

	js := must.Get(jetstream.New(connect(s, nats.RootCAs(config.TLSCert))))
	must.Get(js.Publish(t.Context(), "ledger.events.admin", []byte(publishing("a"))))
	c := must.Get(client.New(client.Config{URLs: []string{s.URL}, Token: adminSecret, CAFile: config.TLSCert}))
	defer c.Close()
	if names := must.Get(client.Collect(c.Artifacts(t.Context(), "", client.Query{}))); !strings.HasPrefix(s.URL, "https://") || len(names) != 1 {
		t.Errorf("%s lists %v", s.URL, names)
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	keyring := openKeyring(b, brokertest.Start(b))
	must.Do(keyring.Bootstrap(context.Background(), adminSecret))
	b.ReportAllocs()
	for b.Loop() {
		must.Get(keyring.Authenticate(adminSecret))
	}
}
