package audit_test

import (
	"fmt"
	"strings"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// tellDeadlineStory adds the types of event that the clock causes, and then stops the timers.
func (s server) tellDeadlineStory() {
	await := func(kind events.Kind, artifact string) (first *events.Event) {
		ledgertest.Eventually(s.t, string(kind), func() bool {
			found := must.Get(client.Collect(s.client.History(s.t.Context(), client.EventFilter{Artifact: artifact, Types: []events.Kind{kind}}, client.Period{}, client.Query{})))
			if len(found) > 0 {
				first = found[0]
			}
			return len(found) > 0
		})
		return first
	}
	const slot = "slot=interval:1s,start=2026-01-01,due=0s"
	s.run("declare", "pulse", slot)
	s.run("trigger", "set", "clock", "--on", "ended", "--output", "pulse")
	// One window of a million partitions is enough work to call for a checkpoint.
	var thousand []string
	for n := range 1000 {
		thousand = append(thousand, fmt.Sprint(n))
	}
	list := "=static:" + strings.Join(thousand, ",")
	s.run("declare", "wide", slot, "a"+list, "b"+list)
	s.run("publish", "pulse", "-p", await(events.KindLate, "pulse").Partitions.String())
	await(events.KindCaughtUp, "pulse")
	await(events.KindTriggerTick, "")
	await(events.KindTimersCheckpoint, "")
	s.run("trigger", "remove", "clock")
	s.run("retire", "pulse")
	s.run("retire", "wide")
}
