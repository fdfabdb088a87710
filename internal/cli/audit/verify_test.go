package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func TestAnyOneEventChangedDroppedOrMovedIsSeen(t *testing.T) {
	sound := must.Get(os.ReadFile(fixture))
	var all [][]byte
	for _, commit := range commitsOf(fixture) {
		for _, event := range commit.Events {
			all = append(all, event.Raw)
		}
	}
	for i, event := range all {
		at, next := bytes.Index(sound, event), all[(i+1)%len(all)]
		before, after := sound[:at], sound[at+len(event):]
		for name, content := range map[string][]byte{
			"changed": slices.Concat(before, bytes.Replace(event, []byte(`"actor":"`), []byte(`"actor":"x`), 1), after),
			"dropped": bytes.Replace(slices.Concat(before, bytes.TrimPrefix(after, []byte(","))), []byte(",]"), []byte("]"), 1),
			"moved":   []byte(strings.NewReplacer(string(event), string(next), string(next), string(event)).Replace(string(sound))),
		} {
			if code, out := ledgerctl(t, "audit", "verify", "--file", saved(t, content)); code != 1 || !strings.Contains(out, "line ") || !strings.Contains(out, "position") {
				t.Errorf("position %d %s: exit %d: %s", i+1, name, code, out)
			}
		}
	}
}

// rewritten is the fixture with one uri changed, and every hash computed afresh.
func rewritten() []byte {
	var forged []*events.Commit
	var head events.Head
	for _, commit := range commitsOf(fixture) {
		for _, event := range commit.Events {
			event.Raw = bytes.ReplaceAll(event.Raw, []byte("lake/first"), []byte("lake/other"))
		}
		head.Ledger = commit.Ledger
		forged = append(forged, head.Seal(commit.Events, commit.Cursor)...)
		head = forged[len(forged)-1].Head
	}
	return backupOf(events.Head{}, forged...)
}

func TestOnlyACheckpointShowsARewrittenHistory(t *testing.T) {
	path, s := saved(t, rewritten()), start(t, daemon.Config{})
	s.run("restore", path)
	early := saved(t, []byte(start(t, daemon.Config{Replay: []string{fixture}}).run("audit", "checkpoint", "--as-of", "3")))
	for _, verify := range [][]string{{"audit", "verify"}, {"audit", "verify", "--file", path}} {
		s.run(append(verify, "--checkpoint", early)...)
		s.refuses("has been rewritten", append(verify, "--checkpoint", early, "--checkpoint", fixtureCheckpoint)...)
		s.refuses("is not a checkpoint", append(verify, "--checkpoint", saved(t, nil))...)
	}
	other := start(t, daemon.Config{})
	other.publish("raw", "01", "v1")
	other.refuses("the checkpoint is of ledger", "audit", "verify", "--checkpoint", early)
}

func TestAServerThatMisreportsIsCaught(t *testing.T) {
	s := start(t, daemon.Config{})
	s.run("restore", fixture)
	for _, c := range []struct{ path, truth, lie, want string }{
		{"/v1/audit/log", "lake/first", "lake/other", "the server's log: line"},
		{"/v1/events", "bad load", "all fine", "the server's history shows another event"},
		{"/v1/artifacts", `"orders",`, "", "artifact orders, as of"},
		{"/v1/artifacts/raw/partitions", "lake/first", "lake/other", "partition raw.2026-08-02, as of"},
		{"/v1/artifacts/raw/schema", "2026-08-06", "2026-08-07", "schema of raw"},
		{"/v1/sets/customers", `"acme"`, `"acme","globex"`, `key "globex" of set customers`},
		{"/v1/triggers", `"paused":false`, `"paused":true`, "trigger report"},
		{"/v1/runs", `"failed"`, `"succeeded"`, "run "},
	} {
		liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, answer := s.Do(r.Method, r.URL.RequestURI(), "")
			if r.URL.Path == c.path {
				answer = strings.Replace(answer, c.truth, c.lie, 1)
			}
			_, _ = io.WriteString(w, answer)
		}))
		if code, out := ledgerctl(t, "audit", "verify", "--url", liar.URL); code != 1 || !strings.Contains(out, c.want) {
			t.Errorf("%s: exit %d: %s; want %q", c.path, code, out, c.want)
		}
		liar.Close()
	}
}

func TestVerifyAndBackupAreRightWhileWritesGoOn(t *testing.T) {
	s := start(t, daemon.Config{})
	s.Post(`{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"a0"}]}`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writers errgroup.Group
	for w := range 2 {
		writers.Go(func() error {
			for i := 0; ctx.Err() == nil && i < 3000; i++ {
				publish := &events.Publish{Artifact: fmt.Sprint("a", w), Version: fmt.Sprint("v", i), Partitions: partition.Values{"k": {Text: fmt.Sprint(i % 7)}}}
				batch := []events.Request{publish}
				if i%3 > 0 {
					batch = append(batch, &events.Delete{Artifact: publish.Artifact, Version: fmt.Sprint("v", i-i%5)})
				}
				if _, err := s.client.SendBatch(t.Context(), batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for range 8 {
		s.run("audit", "verify")
		s.run("audit", "verify", "--file", s.backup())
	}
	stop()
	must.Do(writers.Wait())
}
