//go:build slow || e2e

// Package examples_test runs each example, and the Python client's tests, against a real ledger.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func startWithTokens(t *testing.T) *ledgertest.Server {
	return ledgertest.StartWith(t, daemon.Config{AdminToken: "the-examples-admin-secret"})
}

// run runs a program with the server's addresses in its environment, and returns what it printed.
func run(t *testing.T, s *ledgertest.Server, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Env = append(os.Environ(), "LEDGER_URL="+s.URL, "NATS_URL="+s.NATSURL, "LEDGER_TOKEN="+s.Token, "LEDGER_PRODUCER=admin", "no_proxy=127.0.0.1")
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", name, args, err, stdout, &stderr)
	}
	return string(stdout)
}

// expectStory checks what every example leaves in the ledger.
func expectStory(t *testing.T, s *ledgertest.Server) {
	t.Helper()
	latest := ledgertest.Get[events.Page[events.Version]](s, "/v1/artifacts/raw_events/partitions").Items
	for _, version := range latest {
		if want := "s3://lake/raw/" + version.Partitions[0].Text + "/" + version.Partitions[1].Text + ".parquet"; version.URI != want {
			t.Errorf("%s is at %s", version.Partitions, version.URI)
		}
	}
	if head := ledgertest.Get[events.Head](s, "/v1/head"); len(latest) != 6 || head.Position != 9 {
		t.Errorf("%d partitions after %d events", len(latest), head.Position)
	}
}

const latestThrice = `latest: s3://lake/raw/2026-08-02/us.parquet
latest: s3://lake/raw/fix.parquet
latest: s3://lake/raw/2026-08-02/us.parquet
`

func needs(t *testing.T, what, name string, args ...string) {
	if exec.Command(name, args...).Run() != nil {
		t.Skip("needs " + what)
	}
}

func usePythonSources(t *testing.T) {
	needs(t, "Python 3.10", "python3", "-c", "import sys; sys.exit(sys.version_info < (3, 10))")
	t.Setenv("PYTHONPATH", filepath.FromSlash("../clients/python/src"))
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
}

func TestCurl(t *testing.T) {
	needs(t, "sh and curl 7.76", "sh", "-c", "curl --fail-with-body --version")
	s := ledgertest.Start(t)
	lines := strings.Split(run(t, s, "sh", "curl/story.sh"), "\n")
	for i, want := range map[int]string{
		7: `"version":"2026-08-02-us"`, 9: `"version":"fix"`, 11: `"version":"2026-08-02-us"`, 12: `{"items":[{"partitions":{"date":"2026-08-04","region":"us"}`,
	} {
		if len(lines) <= i || !strings.Contains(lines[i], want) {
			t.Fatalf("line %d lacks %s:\n%s", i+1, want, strings.Join(lines, "\n"))
		}
	}
	expectStory(t, s)
}

func TestPython(t *testing.T) {
	usePythonSources(t)
	s := ledgertest.Start(t)
	if got := run(t, s, "python3", "python/story.py"); strings.ReplaceAll(got, "\r", "") != "partitions: 6\n"+latestThrice+"missing: 2026-08-04 us\n" {
		t.Errorf("printed:\n%s", got)
	}
	expectStory(t, s)
}

func TestPythonClient(t *testing.T) {
	usePythonSources(t)
	run(t, startWithTokens(t), "python3", "-m", "unittest", "discover", "-s", "../clients/python/tests")
}
