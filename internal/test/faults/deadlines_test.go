//go:build slow && linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// The artifact beats has a window each second, which is due a second after its end. Its trigger has no worker.
const beatDue = 2 * time.Second

// declareBeats returns the time from which the ledger keeps the deadlines of beats, and runs its windows.
func (l *load) declareBeats(admin *client.Client) (since time.Time) {
	keys := partition.Schema{"slot": {Kind: partition.Interval, Seconds: 1, Start: "2026-01-01", Due: "1s"}}
	for _, request := range []events.Request{
		&events.Declare{Once: events.Once{ID: "beats"}, Artifact: "beats", Keys: keys},
		&events.TriggerSet{Once: events.Once{ID: "clock"}, TriggerSpec: events.TriggerSpec{Name: "clock", On: events.OnEnded, Output: "beats"}},
	} {
		eventually(l.d.t, "the deadlines are set", func() error {
			verdict, err := admin.Send(l.d.t.Context(), request)
			since = verdict.Time
			return err
		})
	}
	return since
}

// writeBeat lands a recent window, so that some are on time, some catch up and some stay late.
func (l *load) writeBeat(c *client.Client) {
	slot := time.Now().UTC().Truncate(time.Second).Add(-time.Duration(rand.IntN(6)) * time.Second)
	l.insist(c, &events.Publish{Artifact: "beats", Partitions: partition.Values{"slot": {Text: slot.Format(time.RFC3339)}}, Version: events.NewID()})
}

// checkDeadlines finds one run for each window, one late event for each that had not landed
// by its deadline, and one caught_up for each of those that has landed since.
func (l *load) checkDeadlines() {
	t, c, stopped := l.d.t, l.d.client(ledgerds...), time.Now()
	eventually(t, "each deadline has had its events", func() error {
		time.Sleep(200 * time.Millisecond)
		history, err := client.Collect(c.History(t.Context(), client.EventFilter{Artifact: "beats"}, client.Period{}, client.Query{PageSize: events.MaxLimit}))
		if err != nil {
			return err
		}
		runs, err := client.Collect(c.Runs(t.Context(), client.RunFilter{Trigger: "clock"}, client.Query{PageSize: events.MaxLimit}))
		if err != nil {
			return err
		}
		type outcome struct{ late, caughtUp, runs int }
		got, landed := map[int64]outcome{}, map[int64]time.Time{}
		for _, event := range history {
			slot := event.Window.Start.Unix()
			o := got[slot]
			switch {
			case event.Type == events.KindLate:
				o.late++
			case event.Type == events.KindCaughtUp:
				o.caughtUp++
			case event.Landed() && landed[slot].IsZero():
				landed[slot] = event.Time
			}
			got[slot] = o
		}
		for _, run := range runs {
			o := got[run.Window.Start.Unix()]
			o.runs++
			got[run.Window.Start.Unix()] = o
		}
		var total outcome
		for slot := l.beatsSince.Truncate(time.Second); slot.Before(stopped); slot = slot.Add(time.Second) {
			want := outcome{runs: 1}
			if at := landed[slot.Unix()]; at.IsZero() {
				want.late = 1
			} else if !at.Before(slot.Add(beatDue)) {
				want.late, want.caughtUp = 1, 1
			}
			if got[slot.Unix()] != want {
				return fmt.Errorf("the window at %s has %+v, want %+v", slot, got[slot.Unix()], want)
			}
			total = outcome{total.late + want.late, total.caughtUp + want.caughtUp, total.runs + 1}
		}
		t.Logf("checked %d windows, of which %d were late and %d caught up", total.runs, total.late, total.caughtUp)
		return nil
	})
}
