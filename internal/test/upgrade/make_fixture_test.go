//go:build upgrade && unix

package upgrade

import (
	"archive/zip"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

var newFixture = flag.String("new-fixture", "", "have the released programs make a fixture in this new `folder`")

// reads do not depend on today's date.
var reads = []string{
	"artifacts", "artifacts/raw/schema", "artifacts/orders/schema", "artifacts/model/latest",
	"artifacts/raw/latest?p.date=2026-03-08&p.region=us", "artifacts/raw/partitions", "artifacts/raw/versions?deleted=true",
	"artifacts/raw/versions/bad", "artifacts/orders/versions", "artifacts/raw/values/region",
	"artifacts/raw/defined", "artifacts/raw/missing", "artifacts/raw/coverage", "artifacts/orders/defined",
	"artifacts/report/stale", "artifacts/report/versions/r8/lineage", "artifacts/raw/versions/us-06/lineage",
	"sets", "sets/customers", "sets/customers/globex", "diff?base=10",
	"triggers", "triggers/report/explain?p.date=2026-03-08", "triggers/report/explain?p.date=2026-03-10", "runs", "backfills",
}

func TestMakeFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("needs -new-fixture")
	}
	must.Do(os.Mkdir(*newFixture, 0o755))
	path := func(name string) string { return filepath.Join(*newFixture, name) }
	released, data, natsAddress := buildReleased(t), t.TempDir(), freeAddress(t)
	server := &service{
		t: t, name: "ledgerd", address: freeAddress(t),
		args: []string{"--data", data, "--nats-listen", natsAddress}, env: []string{"LEDGER_ADMIN_TOKEN=" + adminToken},
	}
	server.start(released)
	env := []string{"LEDGER_URL=" + server.url(), "LEDGER_TOKEN=" + adminToken, "FIXTURE=" + *newFixture}
	run(t, released.command(env, "/bin/sh", "testdata/story.sh"))

	c := must.Get(client.New(client.Config{URLs: []string{server.url()}, Token: adminToken}))
	ledgertest.Eventually(t, "the backfill's plan", func() bool {
		return must.Get(client.Collect(c.Backfills(t.Context(), client.Query{})))[0].State == events.BackfillRunning
	})
	r := recording{Position: must.Get(c.Position(t.Context())), Answers: map[string]answer{}}
	paths := []string{fmt.Sprint("events?as_of=", r.Position), fmt.Sprint("events?artifact=raw&p.region=us&as_of=", r.Position)}
	for _, read := range reads {
		path, query, _ := strings.Cut(read, "?")
		paths = append(paths, read, fmt.Sprintf("%s?as_of=%d&%s", path, r.Position*2/3, query))
	}
	runs := must.Get(client.Collect(c.Runs(t.Context(), client.RunFilter{}, client.Query{})))
	for _, run := range runs {
		paths = append(paths, "runs/"+run.ID)
	}
	for _, path := range paths {
		status, body := server.get("/v1/"+path, adminToken)
		if status != http.StatusOK {
			body = nil // The words of an error may change.
		}
		r.Answers["/v1/"+path] = answer{status, body}
	}

	conn := must.Get(nats.Connect(natsAddress, nats.Token(strings.TrimSpace(string(must.Get(os.ReadFile(path("reader.token"))))))))
	js := must.Get(jetstream.New(conn))
	whole := must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "whole"}))
	// The feed ends with the creation of the backfill's run.
	for position := uint64(0); position < runs[len(runs)-1].Created; {
		var entry jsontext.Value
		entry, position = nextEntry(t, whole)
		r.Feed = append(r.Feed, entry)
	}
	partway := must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: consumer}))
	for range consumed {
		nextEntry(t, partway)
	}
	ledgertest.Eventually(t, "the views", func() bool {
		return strings.Count(run(t, released.command(env, "ledgerctl", "audit", "verify", "--json")), fmt.Sprintf(`"position":%d`, r.Position)) == 3
	})
	r.Views = readViews(t, js)
	conn.Close()

	must.Do(os.WriteFile(path("recording.json"), must.Get(json.Marshal(r, json.Deterministic(true))), 0o644))
	must.Do(os.WriteFile(path("checkpoint.json"), []byte(run(t, released.command(env, "ledgerctl", "audit", "checkpoint"))), 0o644))
	run(t, released.command(env, "ledgerctl", "backup", path("ledger.backup")))
	server.stop()
	file := must.Get(os.Create(path("data.zip")))
	archive := zip.NewWriter(file)
	must.Do(archive.AddFS(os.DirFS(data)))
	must.Do(archive.Close())
	must.Do(file.Close())
}

func freeAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", brokertest.FreePort(t)) }
