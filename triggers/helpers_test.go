package triggers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/partition"
)

// server is a real ledgerd, with shorthand for what these tests ask of it.
type server struct {
	*ledgertest.Server
	t testing.TB
}

func start(t testing.TB) server {
	return server{ledgertest.StartWith(t, daemon.Config{NoProjector: true}), t}
}

// startPair runs two servers on one NATS. The first is the writer.
func startPair(t testing.TB) (first, second server) {
	config := daemon.Config{NATS: broker.Outside{URL: brokertest.Serve(t, broker.Config{}).URL()}, NoProjector: true}
	first = server{ledgertest.StartWith(t, config), t}
	ledgertest.Eventually(t, "a writer", func() bool { return first.Ledger.Writer() != nil })
	return first, server{ledgertest.StartWith(t, config), t}
}

func (s server) restart() server {
	s.t.Helper()
	if err := s.Close(); err != nil {
		s.t.Fatal(err)
	}
	return server{ledgertest.StartWith(s.t, s.Config), s.t}
}

func get[T any](s server, path string) T {
	s.t.Helper()
	return ledgertest.Get[T](s.Server, path)
}

func list[T any](s server, path string) (items []T) {
	s.t.Helper()
	if !strings.Contains(path, "?") {
		path += "?limit=10000"
	}
	for cursor := ""; ; {
		page := get[events.Page[T]](s, path+cursor)
		if items = append(items, page.Items...); page.Next == "" {
			return items
		}
		cursor = "&cursor=" + page.Next
	}
}

func post[T any](s server, path, body string) (value T) {
	s.t.Helper()
	status, answer := s.Do(http.MethodPost, path, body)
	if err := json.Unmarshal([]byte(answer), &value); err != nil || status >= http.StatusBadRequest {
		s.t.Fatalf("POST %s %.200s: %d %s", path, body, status, answer)
	}
	return value
}

// refuses checks that a request gets a status, with an answer that says something.
func (s server) refuses(path, body string, status int, saying string) {
	s.t.Helper()
	if got, answer := s.Do(http.MethodPost, path, body); got != status || !strings.Contains(answer, saying) {
		s.t.Errorf("POST %s %.200s:\n got %d %s\nwant %d saying %q", path, body, got, answer, status, saying)
	}
}

func (s server) declare(artifact, keys string) {
	s.t.Helper()
	s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":%s}`, artifact, keys))
}

// set sets a trigger from the members of its request.
func (s server) set(name, members string) {
	s.t.Helper()
	s.Post(fmt.Sprintf(`{"type":"trigger.set","trigger":%q,%s}`, name, members))
}

// publication is a publish of a partition written "k=v k=v", with any further members.
func publication(artifact, key string, members ...string) string {
	values, err := partition.ParseValues(strings.Fields(key))
	if err != nil {
		panic(err)
	}
	encoded, _ := json.Marshal(values)
	members = append([]string{fmt.Sprintf(`"type":"publish","artifact":%q`, artifact)}, members...)
	if len(values) > 0 {
		members = append(members, `"partitions":`+string(encoded))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (s server) publish(artifact, key string, members ...string) events.Verdict {
	s.t.Helper()
	return s.Post(publication(artifact, key, members...))
}

func (s server) publishAll(artifact string, keys []string, members ...string) {
	s.t.Helper()
	requests := make([]string, len(keys))
	for i, key := range keys {
		requests[i] = publication(artifact, key, members...)
	}
	s.batch(requests)
}

func (s server) batch(requests []string) {
	s.t.Helper()
	for batch := range slices.Chunk(requests, events.MaxBatchRequests) {
		for _, verdict := range post[events.Page[events.Verdict]](s, "/v1/events/batch", strings.Join(batch, "\n")).Items {
			if verdict.Status == events.Rejected || verdict.Flagged {
				s.t.Fatalf("%s: %s", verdict.Status, verdict.Reason)
			}
		}
	}
}

func (s server) delete(v events.Verdict) {
	s.t.Helper()
	s.Post(fmt.Sprintf(`{"type":"delete","artifact":%q,"version":%q}`, v.Artifact, v.Version))
}

func hours(from string, count int) []string {
	return series("hour=", "2006-01-02T15", from, time.Hour, count)
}
func days(from string, count int) []string {
	return series("day=", time.DateOnly, from, 24*time.Hour, count)
}

func series(prefix, layout, from string, step time.Duration, count int) (keys []string) {
	first, err := time.Parse(layout, from)
	if err != nil {
		panic(err)
	}
	for i := range count {
		keys = append(keys, prefix+first.Add(time.Duration(i)*step).Format(layout))
	}
	return keys
}

// settle waits until triggers have seen every event. The server must be the writer.
func (s server) settle() {
	s.t.Helper()
	position := get[events.Head](s, "/v1/head").Position
	ledgertest.Eventually(s.t, "triggers to catch up", func() bool {
		w := s.Ledger.Writer()
		return w != nil && w.Cursor() >= position
	})
}

// runs returns a trigger's runs, once all have been made.
func (s server) runs(trigger string) []events.Run {
	s.t.Helper()
	s.settle()
	return list[events.Run](s, "/v1/runs?trigger="+trigger)
}

// hasRuns checks a trigger's runs, each written "STATE PARTITION".
func (s server) hasRuns(trigger string, want ...string) {
	s.t.Helper()
	var got []string
	for _, run := range s.runs(trigger) {
		got = append(got, strings.TrimSpace(string(run.State)+" "+keysText(run.Partitions)))
	}
	equal(s.t, "runs of "+trigger, got, want)
}

func keysText(keys []partition.Key) string {
	var texts []string
	for _, key := range keys {
		texts = append(texts, key.String())
	}
	return strings.Join(texts, ", ")
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", what, g, w)
	}
}

// claimWithin returns nil if no run came. query is added to the route.
func (s server) claimWithin(trigger, query string) (run *events.Run) {
	s.t.Helper()
	status, answer := s.Do(http.MethodPost, "/v1/triggers/"+trigger+"/claim?"+query, "")
	if status == http.StatusNoContent {
		return nil
	}
	if err := json.Unmarshal([]byte(answer), &run); err != nil || status != http.StatusOK {
		s.t.Fatalf("claim %s: %d %s", trigger, status, answer)
	}
	return run
}

func (s server) claim(trigger string) *events.Run {
	s.t.Helper()
	run := s.claimWithin(trigger, "wait=1m")
	if run == nil {
		s.t.Fatalf("no run of %s came", trigger)
	}
	return run
}

func (s server) nothingToClaim(trigger string) {
	s.t.Helper()
	s.settle()
	if run := s.claimWithin(trigger, ""); run != nil {
		s.t.Fatalf("claimed %s of %s, and expected nothing", keysText(run.Partitions), trigger)
	}
}

func (s server) finish(run *events.Run, ok bool) {
	s.t.Helper()
	post[events.Verdict](s, "/v1/runs/"+run.ID+"/finish", fmt.Sprintf(`{"attempt":%d,"ok":%t,"error":"boom"}`, run.Attempt, ok))
}

func cite(run *events.Run) string { return fmt.Sprintf(`"run":%q,"attempt":%d`, run.ID, run.Attempt) }

// build claims a run, publishes each of its partitions and finishes it.
func (s server) build(trigger string) (run *events.Run, last events.Verdict) {
	s.t.Helper()
	run = s.claim(trigger)
	for _, key := range run.Partitions {
		last = s.publish(run.Output, key.String(), cite(run))
	}
	s.finish(run, true)
	return run, last
}

func (s server) backfill(members string) events.Backfill {
	s.t.Helper()
	return post[events.Backfill](s, "/v1/backfills", "{"+members+"}")
}

// names writes versions as "ARTIFACT PARTITION".
func names(versions []events.Version) (texts []string) {
	for _, version := range versions {
		texts = append(texts, strings.TrimSpace(version.Artifact+" "+version.Partitions.String()))
	}
	return texts
}
