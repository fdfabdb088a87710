package audit_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
)

func TestRestoreAndReplayGiveIdenticalAnswers(t *testing.T) {
	original := start(t, daemon.Config{})
	empty := original.backup()
	original.publish("early", "01", "e1")
	whole := original.backup("--since", empty)
	original.tellStory()
	later, head := original.backup("--since", whole), original.head()
	want := original.answers(head.Position)

	restored := start(t, daemon.Config{})
	restored.run("restore", later, whole)
	for name, s := range map[string]server{"restored": restored, "replayed": start(t, daemon.Config{Replay: []string{whole, later}})} {
		if diff := cmp.Diff(want, s.answers(head.Position)); diff != "" || !s.head().Equal(head) {
			t.Errorf("%s at %+v: %s", name, s.head(), diff)
		}
		if got := s.run("get", "model", "--download", "-"); got != storedContent {
			t.Errorf("%s: the stored file is %q", name, got)
		}
	}
	restored.awaitViews()
	restored.run("audit", "verify", "--checkpoint", saved(t, []byte(original.run("audit", "checkpoint"))))

	// Causes are taken in order, so once a new one has its run, no old one is still to fire.
	before := len(restored.runs("report", ""))
	restored.publish("raw", "04", "new")
	restored.awaitRuns("report", events.Waiting, 2)
	if after := len(restored.runs("report", "")); after != before+1 {
		t.Errorf("%d runs became %d", before, after)
	}
}

func TestAnInterruptedRestoreStaysClosedAndResumes(t *testing.T) {
	original := start(t, daemon.Config{})
	original.Post(`{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"raw"}],"lease_seconds":0.01,"attempts":1}`)
	for i := range 5 {
		original.publish("raw", "02", fmt.Sprint("v", i))
	}
	original.claim("notify")
	original.awaitRuns("notify", events.Failed, 1)
	original.awaitRuns("notify", events.Waiting, 4)
	path, head := original.backup(), original.head()

	// Cut at every commit, among them those with a landing yet to fire and a lease yet to expire.
	s := start(t, daemon.Config{})
	must.Do(s.client.BeginRestore(t.Context(), events.Restore{Target: head}))
	var loaded events.Head
	for i, commit := range commitsOf(path)[:head.Commits-1] {
		part := backupOf(loaded, commit)
		loaded = must.Get(s.client.LoadBackup(t.Context(), bytes.NewReader(part), int64(len(part)))).Head
		if i%3 == 1 {
			must.Do(s.Close())
			s = start(t, s.Config)
		}
		for _, request := range [][3]string{{"GET", "/readyz"}, {"GET", "/v1/runs"}, {"GET", "/v1/backup"}, {"POST", "/v1/events", `{"type":"publish","artifact":"fork"}`}} {
			if status, answer := s.Do(request[0], request[1], request[2]); status != http.StatusServiceUnavailable || !strings.Contains(answer, "being restored") {
				t.Fatalf("%v at position %d: %d %s", request, loaded.Position, status, answer)
			}
		}
	}
	if _, err := s.client.EndRestore(t.Context(), false); events.StatusOf(err) != http.StatusConflict {
		t.Errorf("ending early: %v", err)
	}
	s.run("restore", path)
	if !s.head().Equal(head) {
		t.Errorf("got %+v, want %+v", s.head(), head)
	}
}

func TestLandingsThatHadNotFiredFireAfterARestore(t *testing.T) {
	original := start(t, daemon.Config{})
	original.Post(`{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"raw"}]}`)
	original.publish("raw", "01", "fired")
	original.awaitRuns("notify", events.Waiting, 1)
	original.publish("raw", "02", "pending")
	commits := commitsOf(original.backup())
	for commits[len(commits)-1].Events[0].ID != "pending" {
		commits = commits[:len(commits)-1]
	}
	s := start(t, daemon.Config{})
	s.run("restore", saved(t, backupOf(events.Head{}, commits...)))
	s.publish("raw", "03", "new")
	for i, run := range s.awaitRuns("notify", events.Waiting, 3) {
		if want := fmt.Sprintf("date=2026-08-0%d", i+1); run.Partitions[0].String() != want {
			t.Errorf("run %d is for %v", i, run.Partitions)
		}
	}
}

func TestRestoreRefusesAndChangesNothing(t *testing.T) {
	original := start(t, daemon.Config{})
	original.publish("raw", "01", "v1")
	whole := original.backup()
	original.publish("raw", "02", "v2")
	later, both := original.backup("--since", whole), original.backup()
	content := must.Get(os.ReadFile(both))

	s := start(t, daemon.Config{})
	s.refuses("cut short", "restore", saved(t, content[:len(content)-10]))
	s.refuses("line 3: the last commit, of position 2", "restore", saved(t, bytes.Replace(content, []byte("lake/v2"), []byte("lake/v3"), 1)))
	s.refuses("name the backups before it", "restore", later)
	s.refuses("short of the checkpoint", "restore", whole, "--checkpoint", saved(t, []byte(original.run("audit", "checkpoint"))))
	if _, err := s.client.LoadBackup(t.Context(), bytes.NewReader(content), int64(len(content))); events.StatusOf(err) != http.StatusConflict || s.head().Position != 0 {
		t.Errorf("loading without a restore: %v, at %+v", err, s.head())
	}
	s.run("restore", whole)
	s.publish("raw", "02", "fork")
	s.refuses("holds other events", "restore", both)
	s.refuses("holds other events", "restore", later)
	s.refuses("holds other events", "restore", whole)
	s.refuses("another ledger or history", "backup", "-", "--since", both)
	if err := s.client.BeginRestore(t.Context(), events.Restore{Target: original.head()}); events.StatusOf(err) != http.StatusConflict {
		t.Errorf("beginning from an old head: %v", err)
	}

	foreign := start(t, daemon.Config{})
	foreign.publish("other", "01", "v1")
	foreign.refuses("holds other events", "restore", both)
}

func TestIncrementalRestoresAndAbandoning(t *testing.T) {
	original := start(t, daemon.Config{})
	original.publish("raw", "01", "v1")
	whole := original.backup()
	original.publish("raw", "02", "v2")
	s := start(t, daemon.Config{})
	s.run("restore", whole)
	must.Do(s.client.BeginRestore(t.Context(), events.Restore{Head: s.head(), Target: original.head()}))
	s.refuses("--abandon", "restore", whole)
	if out := s.run("restore", "--abandon"); !strings.Contains(out, "position 1 of 2") || s.head().Position != 1 {
		t.Errorf("abandoning printed %q", out)
	}
	if out := s.run("restore", original.backup("--since", whole)); !strings.Contains(out, "1 event (positions 2 to 2)") {
		t.Errorf("restoring printed %q", out)
	}
}

func TestBackupReplacesNothingSilently(t *testing.T) {
	s := start(t, daemon.Config{})
	s.publish("raw", "01", "v1")
	path := saved(t, []byte("precious"))
	s.refuses("--force", "backup", path)
	s.refuses("not a partledger backup", "backup", path+"2", "--since", path)
	s.run("backup", path, "--force")
	if code, out := ledgerctl(t, "backup", path, "--since", path, "--force", "--url", s.URL); code != 2 {
		t.Errorf("replacing the earlier backup: exit %d: %s", code, out)
	}
	other := start(t, daemon.Config{})
	other.refuses("another ledger", "backup", path+"2", "--since", path)
	if left := must.Get(os.ReadDir(filepath.Dir(path))); len(left) != 1 || len(commitsOf(path)) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestReplayIsReadOnlyAndNeverOfADamagedBackup(t *testing.T) {
	const secret = "a-secret-of-some-length"
	s := start(t, daemon.Config{Replay: []string{fixture}, AdminToken: secret})
	if _, err := s.client.Publish(t.Context(), events.Publish{Artifact: "a"}); events.StatusOf(err) != http.StatusConflict {
		t.Errorf("a publish: %v", err)
	}
	s.refuses("needs a token", "artifacts")
	for _, route := range s.API.Routes() {
		method, path, _ := strings.Cut(strings.NewReplacer("{name}", "report", "{$}", "").Replace(route.Pattern), " ")
		if path != "/v1/watch" {
			if status, answer := s.Do(method, path, "{}"); status >= 500 {
				t.Errorf("%s: %d %s", route.Pattern, status, answer)
			}
		}
	}
	content := must.Get(os.ReadFile(fixture))
	s.Config.Replay = []string{saved(t, content[:len(content)-1])}
	if _, err := daemon.Start(t.Context(), s.Config); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a backup cut short: %v", err)
	}
}

func commitsOf(path string) (all []*events.Commit) {
	must.Do(must.Get(backup.OpenSeries(path)).Read(backup.Visitor{Commits: func(commits []*events.Commit) error {
		all = append(all, commits...)
		return nil
	}}))
	return all
}

func backupOf(after events.Head, commits ...*events.Commit) []byte {
	var out bytes.Buffer
	w := must.Get(backup.NewWriter(&out, after, commits[len(commits)-1].Head))
	for _, commit := range commits {
		must.Do(w.Commit(commit.Data))
	}
	must.Do(w.Close(nil))
	return out.Bytes()
}
