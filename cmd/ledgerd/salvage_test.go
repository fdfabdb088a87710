package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestSalvageWritesABackupFromTheIndexAlone(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"publish","artifact":"rates"}`)
	_, want := s.Do(http.MethodGet, "/v1/backup", "")
	path := filepath.Join(t.TempDir(), "saved.backup")
	expect := func(code int, text string) {
		t.Helper()
		var stderr strings.Builder
		if got := run(t.Context(), []string{"--data", s.Config.Data, "--salvage", path}, io.Discard, &stderr); got != code || !strings.Contains(stderr.String(), text) {
			t.Fatalf("exited %d: %s", got, &stderr)
		}
	}
	expect(1, "locked")
	must.Do(s.Close())
	must.Do(os.RemoveAll(filepath.Join(s.Config.Data, "nats")))
	expect(0, "")
	expect(1, "exists")
	if got := string(must.Get(os.ReadFile(path))); got != want {
		t.Errorf("saved\n%s\nin place of\n%s", got, want)
	}
}
