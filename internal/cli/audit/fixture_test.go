package audit_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
)

// The fixture stands for backups that users hold. It is never made again: a
// new format gets a new file beside it.
const (
	fixture           = "testdata/format1.backup"
	fixtureCheckpoint = "testdata/format1.checkpoint.json"
)

var newFixture = flag.String("new-fixture", "", "write a backup with every type of event to this `path`, plus .backup")

func TestTheStoryHasEveryTypeOfEvent(t *testing.T) {
	s := start(t, daemon.Config{})
	s.tellStory()
	s.tellFormat2Story()
	s.tellDeadlineStory()
	s.awaitViews()
	s.run("audit", "verify")
	expectEveryType(t, s.backup(), events.Format)
	if *newFixture != "" {
		s.run("backup", *newFixture+".backup")
		must.Do(os.WriteFile(*newFixture+".checkpoint.json", []byte(s.run("audit", "checkpoint")), 0o644))
	}
}

// tellFormat2Story adds the types of event that format 1 lacks.
func (s server) tellFormat2Story() {
	run := s.claim("report")
	for _, request := range []string{
		fmt.Sprintf(`{"type":"run.handover","run":%q,"attempt":%d}`, run.ID, run.Attempt),
		fmt.Sprintf(`{"type":"run.release","run":%q,"attempt":%d,"reason":"the target is down"}`, run.ID, run.Attempt),
		`{"type":"waive","artifact":"raw","partitions":{"date":"2026-08-03"},"reason":"lost"}`,
		`{"type":"waive","artifact":"raw","partitions":{"date":"2026-08-04"},"reason":"lost"}`,
		`{"type":"unwaive","artifact":"raw","partitions":{"date":"2026-08-04"}}`,
		`{"type":"artifact.retire","artifact":"orders"}`,
		`{"type":"artifact.retire","artifact":"model"}`,
		`{"type":"artifact.revive","artifact":"orders"}`,
	} {
		s.Post(request)
	}
}

// expectEveryType wants a backup to hold each type of event that a format has.
func expectEveryType(t *testing.T, path string, format int) {
	missing := slices.DeleteFunc(slices.Clone(events.EventKinds), func(kind events.Kind) bool { return kind.Info().Format > format })
	for _, commit := range commitsOf(path) {
		for _, event := range commit.Events {
			missing = slices.DeleteFunc(missing, func(kind events.Kind) bool { return kind == event.Type })
		}
	}
	if len(missing) > 0 {
		t.Errorf("%s has no event of the types %v", path, missing)
	}
}

func TestFormat1StillOpens(t *testing.T) {
	expectEveryType(t, fixture, 1)
	s := start(t, daemon.Config{})
	s.run("restore", fixture, "--checkpoint", fixtureCheckpoint)
	s.awaitViews()
	s.run("audit", "verify", "--checkpoint", fixtureCheckpoint)
	if !bytes.Equal(must.Get(os.ReadFile(s.backup())), must.Get(os.ReadFile(fixture))) {
		t.Error("a backup of the restored ledger is not the fixture")
	}
	for command, want := range map[string]string{
		"get raw -p date=2026-08-02":            "s3://lake/first",
		"get raw -p date=2026-08-02 --as-of 18": "s3://lake/second",
		"get raw second --deleted":              "bad load",
		"get orders bare":                       "flagged",
		"get model --download -":                storedContent,
		"keys list customers":                   "Zürich AG\nacme\n",
		"missing raw":                           "2026-08-05",
		"stale report":                          "r1",
		"lineage report r1":                     "second",
		"trigger list":                          "report",
		"backfill list":                         "cancelled",
	} {
		if got := s.run(strings.Fields(command)...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", command, got, want)
		}
	}
	var states []events.RunState
	for _, run := range s.runs("", "") {
		states = append(states, run.State)
	}
	if want := []events.RunState{events.Superseded, events.Succeeded, events.Waiting, events.Cancelled, events.Failed}; !slices.Equal(states, want) {
		t.Errorf("the runs are %v", states)
	}
}

func TestThePythonExampleVerifiesABackup(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	sound, commits := must.Get(os.ReadFile(fixture)), commitsOf(fixture)
	head := commits[len(commits)-1].Head
	waive := &events.Event{Type: events.KindWaive, Version: events.Version{Artifact: "a", Position: head.Position + 1, Time: head.Time}}
	waive.Raw = must.Get(waive.AppendJSON(nil))
	newestFormat := head.Seal([]*events.Event{waive}, 0)
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{sound, "verified ledger " + commits[0].Ledger},
		{backupOf(commits[4].Head, commits[5:]...), "verified ledger " + commits[0].Ledger},
		{backupOf(events.Head{}, append(commits, newestFormat...)...), "verified ledger " + commits[0].Ledger},
		{bytes.Replace(sound, []byte("lake/first"), []byte("lake/other"), 1), "does not name the hash"},
		{bytes.Replace(sound, []byte("weights"), []byte("Weights"), 1), "is damaged"},
		{sound[:len(sound)-1], "cut short"},
		{rewritten(), "does not pass the checkpoint"},
	} {
		out, err := exec.Command(python, "../../../examples/verify_backup.py", saved(t, c.content), fixtureCheckpoint).CombinedOutput()
		if !strings.Contains(string(out), c.want) || (err == nil) != strings.HasPrefix(c.want, "verified") {
			t.Errorf("got %v: %s; want %q", err, out, c.want)
		}
	}
}
