package broker

import (
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/test/storedir"
)

func TestEveryWriteIsSynced(t *testing.T) {
	b, err := Start(Config{Dir: storedir.New(t), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if !b.server.JetStreamConfig().SyncAlways {
		t.Error("the server acknowledges writes before syncing them")
	}
}

func TestBadAddressesNameTheFlag(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for _, listen := range []string{taken.Addr().String(), "4222", "127.0.0.1:99999"} {
		if _, err := Start(Config{Dir: t.TempDir(), Listen: listen}); err == nil || !strings.Contains(err.Error(), "--nats-listen") {
			t.Errorf("%s: got %v", listen, err)
		}
	}
}

func TestDialVerifiesTheServerAndKeepsPasswordsOutOfErrors(t *testing.T) {
	https := httptest.NewTLSServer(nil) // Only for its certificate.
	https.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, Username: "ledger", Password: "sesame",
		TLSConfig: &tls.Config{Certificates: https.TLS.Certificates}, TLSTimeout: 30,
	})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	defer s.Shutdown()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	url := "tls://ledger:sesame@" + s.Addr().String()
	nc, err := Dial(Outside{URL: url, CA: ca}, "test")
	if err != nil {
		t.Fatal(err)
	}
	nc.Close()
	for name, outside := range map[string]Outside{
		"an unknown authority":      {URL: url},
		"a wrong password":          {URL: strings.Replace(url, "sesame", "sesame2", 1), CA: ca},
		"a malformed URL":           {URL: url + "x"},
		"a certificate, but no key": {URL: url, CA: ca, Cert: ca},
	} {
		if _, err := Dial(outside, "test"); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
