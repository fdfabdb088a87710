package index

import "github.com/partledger/partledger/events"

// Backfill returns a backfill as its last event left it, or a 404 [events.Problem].
func (v View) Backfill(id string) (*events.Backfill, error) {
	trigger, changed, err := v.getVersioned(newKey(tableBackfill).text(id))
	if err != nil {
		return nil, err
	}
	if len(trigger) == 0 {
		return nil, events.Unknown("there is no backfill %q", id)
	}
	event, err := v.ownedEvent(triggerOwner(string(trigger)), changed)
	if err != nil {
		return nil, err
	}
	return event.Backfill, nil
}

// BackfillProgress is Backfill with its runs counted, and done once none is open.
func (v View) BackfillProgress(id string) (*events.Backfill, error) {
	backfill, err := v.Backfill(id)
	if err != nil {
		return nil, err
	}
	counts, err := v.RunCounts(BackfillRuns(id))
	backfill.Progress = map[events.RunState]int{}
	for i, count := range counts {
		if count > 0 {
			backfill.Progress[events.RunStates[i]] = int(count)
		}
	}
	if backfill.State == events.BackfillRunning && counts.Of(events.Waiting)+counts.Of(events.Running) == 0 {
		backfill.State = events.BackfillDone
	}
	return backfill, err
}

// BackfillIDs visits the backfills' ids, oldest first.
func (v View) BackfillIDs(after []byte, visit Visit) error {
	return v.scanNames(newKey(tableBackfill), after, visit)
}
