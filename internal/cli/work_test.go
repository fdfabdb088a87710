package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

// commandLine runs ledgerctl in this process, against a new ledger, and returns its stdout.
func commandLine(t *testing.T) func(stdin string, args ...string) string {
	t.Setenv("LEDGER_URL", ledgertest.Start(t).URL)
	return func(stdin string, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		if code := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr); code != 0 {
			t.Fatalf("%v exited %d: %s", args, code, &stderr)
		}
		return stdout.String()
	}
}

func TestWebhookStartsAJobUnderTheRunsID(t *testing.T) {
	ledgerctl := commandLine(t)
	posts := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- fmt.Sprintf("%s %.3s %s", r.Header.Get("Authorization"), r.Header.Get("Webhook-Signature"), body)
		w.WriteHeader(http.StatusConflict)
	}))
	defer receiver.Close()
	template := filepath.Join(t.TempDir(), "body.json")
	if err := os.WriteFile(template, []byte(`{"job": "{{id}}", "from": "{{window.start}}"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("JOBS_AUTH", "Bearer t")
	t.Setenv("LEDGER_WEBHOOK_SECRET", "whsec_dGhpcyBpcyBvbmx5IGZvciBhIHRlc3Q=")

	ledgerctl("", "trigger", "set", "each", "--input", "raw")
	ledgerctl("", "publish", "raw", "-p", "date=2026-08-02")
	ledgerctl("", "work", "each", "--max-runs", "1", "--webhook", receiver.URL,
		"--header-env", "Authorization=JOBS_AUTH", "--body-template", template, "--accept", "409")

	var run events.Run
	if err := json.Unmarshal([]byte(ledgerctl("", "runs", "--json")), &run); err != nil || run.State != events.Succeeded {
		t.Fatalf("got %+v, %v", run, err)
	}
	if got, want := <-posts, `Bearer t v1, {"job":"`+run.ID+`","from":"2026-08-02T00:00:00Z"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCommandGetsEveryPageOfItsInputs(t *testing.T) {
	if _, err := exec.LookPath("cat"); err != nil {
		t.Skip(err)
	}
	ledgerctl := commandLine(t)
	const inputs = 2100
	var keys, manifest strings.Builder
	for i := range inputs {
		fmt.Fprintf(&keys, "c%d\n", i)
		fmt.Fprintf(&manifest, "c%d,s3://lake/%[1]d\n", i)
	}
	ledgerctl(keys.String(), "keys", "add", "customers", "--file", "-")
	ledgerctl("", "declare", "usage", "customer=dynamic:customers")
	ledgerctl("", "declare", "total", "--unpartitioned")
	ledgerctl("", "trigger", "set", "sum", "--output", "total", "--input", "usage")
	ledgerctl("customer,uri\n"+manifest.String(), "import", "usage", "-", "--fire")
	if got := strings.Count(ledgerctl("", "work", "sum", "--max-runs", "1", "--", "cat"), "s3://lake/"); got != inputs {
		t.Errorf("the command saw %d inputs", got)
	}
}

func TestAFailedRunShowsTheLineThatSaysWhy(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	const cause = "Binder Error: no column x"
	ledgerctl := commandLine(t)
	ledgerctl("", "trigger", "set", "each", "--input", "raw", "--attempts", "1")
	ledgerctl("", "publish", "raw")
	ledgerctl("", "work", "each", "--max-runs", "1", "--", "sh", "-c", `printf 'starting\n%s\nLINE 1: select x\n   ^\n' "$0" >&2; exit 1`, cause)
	if table := ledgerctl("", "runs"); !strings.Contains(table, cause) {
		t.Errorf("the table is:\n%s", table)
	}
	var run events.Run
	if err := json.Unmarshal([]byte(ledgerctl("", "runs", "--json")), &run); err != nil || run.ErrorLine != cause {
		t.Errorf("got %+v, %v", run, err)
	}
}
