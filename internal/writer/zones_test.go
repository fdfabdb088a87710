package writer

import (
	"context"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// The rules of real zones stand for releases of one: winter is at -08:00 in the old, and at -07:00 in the new.
const (
	oldRules   = "America/Vancouver"
	newRules   = "America/Phoenix"
	otherRules = "America/Chicago"
	zonedDays  = `{"date":{"kind":"day","timezone":"Test/Zone"}}`
)

func useHost(t *testing.T, rules, release string) {
	t.Cleanup(func() { readHostZone = partition.HostZone })
	readHostZone = func(string) (*partition.ZoneRules, string, error) {
		return partition.NewZoneRules(must.Get(time.LoadLocation(rules))), release, nil
	}
}

func (l *paperLedger) send(request string) events.Verdict {
	l.t.Helper()
	verdict := l.commit(must.Get(events.ParseRequest([]byte(request))))[0]
	if verdict.Status == events.Rejected {
		l.t.Fatalf("%s: %s", request, verdict.Reason)
	}
	return verdict
}

// Append implements [Log].
func (l *paperLedger) Append(_ context.Context, _ events.Head, commits []*events.Commit) error {
	for _, commit := range commits {
		l.log = append(l.log, commit.Data)
	}
	return nil
}

// beginTerm returns the format of the commit that a new writer makes, or 0 if it makes none.
func (l *paperLedger) beginTerm() int {
	before := len(l.log)
	w := New(Config{Index: l.index, Log: l, Held: func() bool { return true }, Clock: l.now})
	l.check(w.RecordZones(context.Background()))
	if len(l.log) == before {
		return 0
	}
	return must.Get(events.DecodeCommit(l.log[before])).Format
}

// startsAt checks the hour, in UTC, at which a day begins: in the index, after a rebuild, and after reopening that.
func startsAt(t *testing.T, l *paperLedger, position uint64, artifact, date string, want int) {
	t.Helper()
	dir := t.TempDir()
	look := func(which string, ix *index.Index) {
		t.Helper()
		view := ix.Current()
		a := view.Rewind(min(position, view.Position()), l.clock).FindArtifact(artifact)
		if got := must.Get(must.Get(a.Definition()).Dims()[0].Parse(date)).Window.Start.Hour(); got != want {
			t.Errorf("in the %s index, %s of %s begins at %d:00, not %d:00", which, date, artifact, got, want)
		}
	}
	look("writer's", l.index)
	for _, which := range []string{"rebuilt", "reopened"} {
		ix := l.replay(dir, len(l.log))
		look(which, ix)
		l.check(ix.Close())
	}
}

const newest = ^uint64(0)

func TestZoneUpdates(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	useHost(t, oldRules, "2025b")
	l.send(`{"type":"declare","artifact":"a","keys":` + zonedDays + `}`)
	l.send(`{"type":"declare","artifact":"b","keys":` + zonedDays + `}`)
	if first, second := must.Get(events.DecodeCommit(l.log[0])), must.Get(events.DecodeCommit(l.log[1])); first.Format != 1 ||
		len(first.Events[0].Zones) != 1 || second.Events[0].Zones != nil {
		t.Errorf("the zone was not recorded once, in format 1:\n%s\n%s", l.log[0], l.log[1])
	}
	before := l.send(`{"type":"publish","artifact":"a","partitions":{"date":"2090-01-10"}}`).Position

	for _, term := range []struct {
		rules, release string
		format         int
	}{{oldRules, "2025b", 0}, {oldRules, "2025c", 0}, {otherRules, "2024a", 0}, {newRules, "", 2}, {oldRules, "2025b", 0}, {newRules, "", 0}} {
		useHost(t, term.rules, term.release)
		if got := l.beginTerm(); got != term.format {
			t.Errorf("a writer with %v made a commit of format %d", term, got)
		}
	}
	l.send(`{"type":"declare","artifact":"c","keys":` + zonedDays + `}`)
	for _, artifact := range []string{"b", "c"} {
		startsAt(t, l, newest, artifact, "2026-01-10", 8)
		startsAt(t, l, newest, artifact, "2027-01-10", 7)
	}
	startsAt(t, l, newest, "a", "2090-01-10", 8)
	startsAt(t, l, before, "a", "2027-01-10", 8)
	if again := l.send(`{"type":"declare","artifact":"a","keys":` + zonedDays + `}`); again.Status != events.Unchanged || again.Position != 1 {
		t.Errorf("declaring again: %+v", again)
	}
}

// commitAsReleased stores an event as the release before zone records would have.
func (l *paperLedger) commitAsReleased(event *events.Event) {
	g := l.newGroup()
	l.check(g.Emit(event))
	commits := l.index.Head().Seal(g.events, 0)
	l.check(l.Append(context.Background(), events.Head{}, commits))
	l.check(g.tx.Commit(commits))
}

func (l *paperLedger) landAsReleased(artifact, date, rules string) {
	keys := partition.Schema{"date": {Kind: partition.Day, Timezone: "Test/Zone"}}
	if l.index.Current().FindArtifact(artifact) == nil {
		declare := &events.Event{Type: events.KindDeclare}
		declare.Artifact, declare.Schema = artifact, &events.Schema{Keys: keys, Declared: true}
		l.commitAsReleased(declare)
	}
	definition := must.Get(partition.Zones{"Test/Zone": partition.NewZoneRules(must.Get(time.LoadLocation(rules)))}.Load(keys))
	publish := &events.Event{Type: events.KindPublish, Version: events.Version{Artifact: artifact, ID: events.NewID()}}
	publish.SetKey(must.Get(definition.Parse(partition.Key{{Name: "date", Text: date}})))
	l.commitAsReleased(publish)
}

func TestZonesOfFormat1(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	l.landAsReleased("a", "2026-01-10", oldRules)
	l.landAsReleased("a", "2026-01-11", oldRules)
	// The host's zone data is updated before partledger is.
	l.landAsReleased("a", "2026-01-12", newRules)
	l.landAsReleased("b", "2026-01-10", newRules)
	useHost(t, newRules, "2026c")
	if first, second := l.beginTerm(), l.beginTerm(); first != 1 || second != 0 {
		t.Errorf("the first two terms made commits of the formats %d and %d", first, second)
	}
	useHost(t, otherRules, "2027a")
	l.beginTerm()
	for _, position := range []uint64{6, newest} {
		startsAt(t, l, position, "a", "2026-01-10", 8)
		startsAt(t, l, position, "a", "2026-01-12", 7)
		startsAt(t, l, position, "b", "2026-01-10", 7)
	}
	startsAt(t, l, newest, "a", "2027-01-10", 6)
	startsAt(t, l, newest, "b", "2027-01-10", 6)
}
