package writer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func (l *paperLedger) lastFormat() int {
	return must.Get(events.DecodeCommit(l.log[len(l.log)-1])).Format
}

func TestOnlyNewFeaturesNeedFormat2(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	for _, step := range []struct {
		request string
		format  int
	}{
		{`"declare","artifact":"a","keys":{"date":"day","id":{"kind":"dynamic","set":"s"}}`, 1},
		{`"keys.add","set":"s","keys":["x","y","z"],"from":"2026-01-01"`, 1},
		{`"keys.add","set":"s","members":["x"]`, 1},
		{`"publish","artifact":"a","version":"v","partitions":{"date":"2026-01-02","id":"x"}`, 1},
		{`"keys.remove","set":"s","keys":["y"]`, 1},
		{`"keys.remove","set":"s","keys":["x"]`, 2},
		{`"keys.remove","set":"s","keys":["x"],"from":"always"`, 1},
		{`"keys.remove","set":"s","keys":["z"],"from":"2026-02-01"`, 2},
		{`"trigger.set","trigger":"t","inputs":[{"artifact":"a","where":{"date":{"from":"2026-01-01"},"id":{"from":"a"}}}]`, 1},
		{`"trigger.set","trigger":"t","inputs":[{"artifact":"a","where":{"id":{"from":"9","to":"100"}}}]`, 2},
		{`"declare","artifact":"a","amend":true,"keys":{"date":{"kind":"day","keep":"1d"},"id":{"kind":"dynamic","set":"s"}}`, 2},
		{`"delete","artifact":"a","version":"v"`, 2},
		{`"declare","artifact":"a","amend":true,"keys":{"date":"month","id":"string"}`, 2},
	} {
		if l.send(`{"type":` + step.request + `}`); l.lastFormat() != step.format {
			t.Errorf("%s made a commit of format %d", step.request, l.lastFormat())
		}
	}
}

func TestATriggerOfFormat1ComparesBytes(t *testing.T) {
	const inputs = `"inputs":[{"artifact":"loads","where":{"batch":{"from":"150","to":"300"}}}]}`
	s := newScript(t, `{"type":"declare","artifact":"loads","keys":{"batch":"string"}}`, `{"type":"trigger.set","trigger":"new",`+inputs)
	old := parseAll(`{"type":"trigger.set","trigger":"old",` + inputs)[0].(*events.TriggerSet)
	s.turn(func(g *Group) error {
		position := g.View().Position() + 1
		return g.Emit(triggerEvent(events.KindTriggerSet, &events.Trigger{TriggerSpec: old.WithDefaults(), Position: position, Created: position}))
	})
	if again := s.require(old); again.Status != events.Unchanged {
		t.Errorf("setting it again is %s", again.Status)
	}
	runs, _ := s.consequences(`{"type":"publish","artifact":"loads","partitions":{"batch":1500}}`, `{"type":"publish","artifact":"loads","partitions":{"batch":200}}`)
	if slices.Sort(runs); !slices.Equal(runs, []string{"new batch=200", "old batch=1500", "old batch=200"}) {
		t.Errorf("the runs are %q", runs)
	}
}

func TestFindingTheLastLiveWindowScansNothing(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	l.send(`{"type":"keys.add","set":"s","keys":["old","kept"]}`)
	l.send(`{"type":"declare","artifact":"a","keys":{"date":"day","a":"string","b":{"kind":"dynamic","set":"s"},"c":{"kind":"dynamic","set":"s"}}}`)
	publish := func(day int, member string) events.Request {
		date := time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		return &events.Publish{Artifact: "a", Version: fmt.Sprint(member, day), Partitions: partition.Values{
			"date": {Text: date}, "a": {Text: "x"}, "b": {Text: member}, "c": {Text: member},
		}}
	}
	requests := []events.Request{publish(0, "old"), publish(2, "old"), publish(4, "old"), &events.Delete{Artifact: "a", Version: "old4"}}
	for day := range 2000 {
		requests = append(requests, publish(day, "kept"))
	}
	l.commit(requests...)

	steps := 0
	view := l.index.Current().WithSteps(func() error {
		steps++
		return nil
	})
	for _, dimension := range []int{2, 3} {
		spans := must.Get(newCutoffs(view, "s").retire(partition.Always, valueAt{view.FindArtifact("a"), dimension, "old"}))
		if spans.String() != "until 2020-01-04 (optional)" || steps > 10 {
			t.Errorf("by key %d, the member is expected %s, which took %d steps to find", dimension, spans, steps)
		}
	}
}
