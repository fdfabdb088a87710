package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/projections"
)

type server struct {
	*ledgertest.Server
	t      testing.TB
	client *client.Client
}

func start(t testing.TB, config daemon.Config) server {
	s := ledgertest.StartWith(t, config)
	return server{s, t, s.Client()}
}

// ledgerctl runs a command, and returns its exit code and all that it printed.
func ledgerctl(t testing.TB, args ...string) (int, string) {
	var out bytes.Buffer
	code := cli.Run(t.Context(), args, strings.NewReader(""), &out, &out)
	return code, out.String()
}

func (s server) run(args ...string) string {
	s.t.Helper()
	code, out := ledgerctl(s.t, append(args, "--url", s.URL)...)
	if code != 0 {
		s.t.Fatalf("ledgerctl %q: exit %d: %s", args, code, out)
	}
	return out
}

func (s server) refuses(want string, args ...string) {
	s.t.Helper()
	if code, out := ledgerctl(s.t, append(args, "--url", s.URL)...); code != 1 || !strings.Contains(out, want) {
		s.t.Errorf("ledgerctl %q: exit %d: %s; want exit 1 with %q", args, code, out, want)
	}
}

func (s server) head() events.Head { return must.Get(s.client.Head(s.t.Context(), client.Now)) }

func (s server) backup(flags ...string) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "ledger.backup")
	s.run(append([]string{"backup", path}, flags...)...)
	return path
}

func (s server) awaitViews() {
	for _, view := range []projections.View{projections.Latest, projections.Schemas} {
		must.Do(s.Projector.Await(s.t.Context(), view, s.head().Position))
	}
}

func (s server) publish(artifact, day, version string) {
	s.t.Helper()
	s.Post(fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"date":"2026-08-%s"},"version":%q,"uri":"s3://lake/%s"}`, artifact, day, version, version))
}

func (s server) runs(trigger string, state events.RunState) []events.Run {
	return must.Get(client.Collect(s.client.Runs(s.t.Context(), client.RunFilter{Trigger: trigger, State: state}, client.Query{})))
}

func (s server) awaitRuns(trigger string, state events.RunState, count int) []events.Run {
	s.t.Helper()
	ledgertest.Eventually(s.t, fmt.Sprintf("%d %s runs of %s", count, state, trigger), func() bool { return len(s.runs(trigger, state)) == count })
	return s.runs(trigger, state)
}

func (s server) claim(trigger string) (run events.Run) {
	s.t.Helper()
	_, answer := s.Do("POST", "/v1/triggers/"+trigger+"/claim?wait=60s", "")
	must.Do(json.Unmarshal([]byte(answer), &run))
	return run
}

func saved(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must.Do(os.WriteFile(path, content, 0o600))
	return path
}

const storedContent = "weights\n\x00\xff"

// tellStory makes every type of event, and leaves the ledger at rest.
func (s server) tellStory() {
	for _, request := range []string{
		`{"type":"keys.add","set":"customers","keys":["acme","globex","Zürich AG"]}`,
		`{"type":"keys.remove","set":"customers","keys":["globex"]}`,
		`{"type":"declare","artifact":"raw","keys":{"date":{"kind":"day","start":"2026-08-01","end":"2026-08-06"}}}`,
		`{"type":"declare","artifact":"report","keys":{"date":{"kind":"day","start":"2026-08-01","end":"2026-08-06"}}}`,
		`{"type":"publish","artifact":"orders","version":"bare"}`,
		`{"type":"publish","artifact":"orders","version":"o1","partitions":{"customer":"acme"},"attrs":{"rows":"7"}}`,
		`{"type":"publish","artifact":"raw","version":"misfit","partitions":{"day":"2026-08-01"}}`,
		`{"type":"publish","artifact":"raw","version":"past","partitions":{"date":"2026-08-01"}}`,
		`{"type":"publish","artifact":"scratch","version":"s1","partitions":{"k":"v"}}`,
		`{"type":"delete","artifact":"scratch","version":"s1"}`,
		`{"type":"trigger.set","trigger":"report","output":"report","inputs":[{"artifact":"raw"}],"attempts":1,"lease_seconds":3600}`,
	} {
		s.Post(request)
	}
	s.run("publish", "model", "--version", "m1", "--from-file", saved(s.t, []byte(storedContent)))

	s.publish("raw", "02", "first")
	s.awaitRuns("report", events.Waiting, 1)
	s.publish("raw", "02", "second")
	s.awaitRuns("report", events.Superseded, 1)
	run := s.claim("report")
	s.Post(fmt.Sprintf(`{"type":"publish","artifact":"report","version":"r1","partitions":{"date":"2026-08-02"},"run":%q,"attempt":1}`, run.ID))
	s.Post(fmt.Sprintf(`{"type":"run.finish","run":%q,"attempt":1,"ok":true}`, run.ID))
	s.Post(`{"type":"delete","artifact":"raw","version":"second","reason":"bad load"}`)
	run = s.awaitRuns("report", events.Waiting, 1)[0]
	s.Post(fmt.Sprintf(`{"type":"run.cancel","run":%q}`, run.ID))
	s.Post(fmt.Sprintf(`{"type":"run.retry","run":%q}`, run.ID))
	s.Post(`{"type":"trigger.pause","trigger":"report"}`)
	s.Post(`{"type":"trigger.resume","trigger":"report"}`)

	backfill := must.Get(s.client.StartBackfill(s.t.Context(), events.BackfillSpec{Trigger: "report"}))
	s.awaitRuns("report", events.Waiting, 2)
	must.Get(s.client.CancelBackfill(s.t.Context(), backfill.ID))
	s.awaitRuns("report", events.Waiting, 1)

	s.Post(`{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"orders"}],"attempts":1,"lease_seconds":0.05}`)
	s.Post(`{"type":"publish","artifact":"orders","version":"o2","partitions":{"customer":"Zürich AG"},"parents":[{"artifact":"raw","version":"first"}]}`)
	s.claim("notify")
	s.awaitRuns("notify", events.Failed, 1)
	s.Post(`{"type":"trigger.remove","trigger":"notify"}`)
}

// answers asks a server every sort of question, as of each position up to last.
func (s server) answers(last uint64) map[string]string {
	paths := []string{
		"head", "events", "artifacts", "sets", "sets/customers", "triggers", "triggers/report", "runs", "backfills",
		"triggers/report/explain?p.date=2026-08-02", "artifacts/report/versions/r1/lineage", "diff?base=0",
	}
	for _, artifact := range []string{"raw", "report", "orders", "scratch", "model"} {
		for _, read := range []string{"schema", "latest", "partitions", "versions?deleted=true", "missing", "stale"} {
			paths = append(paths, "artifacts/"+artifact+"/"+read)
		}
	}
	for _, run := range must.Get(client.Collect(s.client.Runs(s.t.Context(), client.RunFilter{}, client.Query{AsOf: client.AtPosition(last)}))) {
		paths = append(paths, "runs/"+run.ID)
	}
	answers := map[string]string{}
	for position := range last + 1 {
		for _, path := range paths {
			if !strings.Contains(path, "?") {
				path += "?"
			}
			path = fmt.Sprintf("/v1/%s&as_of=%d", path, position)
			status, body := s.Do("GET", path, "")
			if status != 200 && status != 404 && position == last {
				s.t.Errorf("%s: %d %s", path, status, body)
			}
			answers[path] = fmt.Sprint(status, " ", body)
		}
	}
	return answers
}
