package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

const (
	// MaxRootCauses bounds the causes of one answer, and MaxFollowedGaps the partitions that are followed to find them.
	MaxRootCauses   = 100
	MaxFollowedGaps = 10_000
)

// inquiry is one search for root causes.
type inquiry struct {
	*Reader
	why   *events.Why
	lines map[string]Line
	// gaps holds the partitions that are to be followed, nearest first, and seen all that have been among them.
	gaps []placedKey
	seen map[string]bool
}

type placedKey struct {
	artifact *index.Artifact
	key      partition.Key
}

// Why gives the state of the one partition that a selection names. For one that has not
// landed it follows the triggers upstream, and for a stale one it names what has changed.
func (r *Reader) Why(a *index.Artifact, selection partition.Selection) (*events.Why, error) {
	definition, err := a.Definition()
	if err != nil {
		return nil, err
	}
	key, err := definition.AsOf(r.view.Now()).One(selection)
	if err != nil {
		return nil, events.Malformed("why %s: %v", a.Name, err)
	}
	q := &inquiry{Reader: r, lines: map[string]Line{}, seen: map[string]bool{}}
	q.why = &events.Why{Artifact: a.Name, Partitions: key, Due: definition.Due(key)}
	latest, err := r.view.LatestOf(a, key)
	if err != nil {
		return nil, err
	}
	if latest != nil {
		return q.why, q.explainLanded(latest.Clone())
	}
	if waiver, _, err := r.view.Waiver(a, key); waiver > 0 || err != nil {
		q.why.State = events.StateWaived
		return q.why, err
	}
	if wanted, err := q.isWanted(a, definition, key); !wanted {
		q.why.State = events.StateNotDue
		return q.why, err
	}
	q.why.State = q.absence(definition, key)
	for q.follow(a, key); len(q.gaps) > 0 && err == nil; q.gaps = q.gaps[1:] {
		if len(q.why.Causes) >= MaxRootCauses {
			q.why.Truncated = true
			break
		}
		err = q.explainGap(q.gaps[0])
	}
	return q.why, err
}

// isWanted reports whether a partition is expected, now or once its windows have ended.
func (q *inquiry) isWanted(a *index.Artifact, definition *partition.Definition, key partition.Key) (bool, error) {
	if a.Retired || definition.Expired(key, q.view.Now()) {
		return false, nil
	}
	space, err := definition.Asked(key.Filter(), q.view.World(a))
	if err != nil || !space.Admits(key) {
		return false, err
	}
	if space.Contains(key) {
		return true, nil
	}
	return q.Owed(a, key)
}

// absence is the state of a partition that is expected, and neither landed nor waived.
func (q *inquiry) absence(definition *partition.Definition, key partition.Key) events.PartitionState {
	switch due, now := definition.Due(key), q.view.Now(); {
	case !hasEnded(key, now):
		return events.StateNotDue
	case due.IsZero() || due.After(now):
		return events.StateMissing
	}
	return events.StateLate
}

// follow adds a gap to those that are to be explained, and reports whether there is room for more.
func (q *inquiry) follow(a *index.Artifact, key partition.Key) bool {
	if len(q.seen) == MaxFollowedGaps {
		q.why.Truncated = true
		return false
	}
	if name := events.ViewKey(a.Name, key); !q.seen[name] {
		q.seen[name], q.gaps = true, append(q.gaps, placedKey{a, key.Clone()})
	}
	return true
}

// add notes a cause, and reports whether there is room for more.
func (q *inquiry) add(cause events.RootCause) bool {
	if len(q.why.Causes) == MaxRootCauses {
		q.why.Truncated = true
		return false
	}
	q.why.Causes = append(q.why.Causes, cause)
	return true
}

// explainGap adds what each trigger that builds a partition says of it. With none, the partition is a source.
func (q *inquiry) explainGap(gap placedKey) error {
	definition, err := gap.artifact.Definition()
	if err != nil {
		return err
	}
	own := events.RootCause{Artifact: gap.artifact.Name, Partitions: gap.key, Due: definition.Due(gap.key), Reason: events.CauseReason(q.absence(definition, gap.key))}
	built := false
	for _, trigger := range q.view.Writers(gap.artifact.Name) {
		cause := own
		cause.Trigger = trigger.Name
		b, err := q.compiler.bind(q.view, trigger)
		switch {
		case events.IsProblem(err):
			cause.Reason, cause.Error = events.ReasonRunFailed, err.Error()
			q.add(cause)
		case err != nil:
			return err
		case slices.ContainsFunc(b.edges, func(edge *partition.Edge) bool { return !edge.Builds(gap.key) }):
			continue
		default:
			if err := b.probing(func() error { return q.explainUnbuilt(b, cause) }); err != nil {
				return err
			}
		}
		built = true
	}
	if !built {
		q.add(own)
	}
	return nil
}

// explainUnbuilt adds why a trigger has not built a partition, or follows the inputs that it lacks.
func (q *inquiry) explainUnbuilt(b *Binding, cause events.RootCause) error {
	run, err := q.decisiveRun(b, cause.Partitions)
	if err != nil {
		return err
	}
	if run != nil && run.State.Open() {
		cause.Run, cause.Error = run.ID, events.ErrorLine(run.Error)
		cause.Reason, err = q.progressOf(b.Trigger, run)
		q.add(cause)
		return err
	}
	ready, err := b.ready(cause.Partitions)
	switch {
	case err != nil:
		return err
	case !ready:
		if followed, err := q.followInputs(b, cause.Partitions); followed || err != nil {
			return err
		}
		cause.Error = "its trigger has nothing to build it from; 'ledgerctl explain' says why"
	case run != nil && run.State == events.Failed:
		cause.Reason, cause.Run, cause.Error = events.ReasonRunFailed, run.ID, events.ErrorLine(run.Error)
	case run != nil:
		// A run whose output has been deleted since did have one.
		cause.Reason, cause.Run = events.ReasonNoOutput, run.ID
		if !run.NoOutput && len(run.Partitions) == 1 {
			cause.Reason = events.ReasonNeedsBackfill
		}
	case cause.Reason != events.ReasonNotDue || !Ticks(b.Trigger):
		cause.Reason = events.ReasonNeedsBackfill
	}
	q.add(cause)
	return nil
}

// decisiveRun returns a partition's running run or else its last that was not withdrawn, or nil.
func (q *inquiry) decisiveRun(b *Binding, key partition.Key) (*events.Run, error) {
	var found index.RunEntry
	err := b.runsOf(q.view, key, func(run index.RunEntry) bool {
		if notWithdrawn(run) && (found.State == "" || run.State == events.Running) {
			found = run
		}
		return !notWithdrawn(run) || run.State == events.Waiting
	})
	if found.State == "" || err != nil {
		return nil, err
	}
	return q.view.LoadRun(found)
}

func (q *inquiry) progressOf(trigger *events.Trigger, run *events.Run) (reason events.CauseReason, err error) {
	if run.State == events.Running {
		return events.ReasonRunning, nil
	}
	if trigger.Paused {
		return events.ReasonPaused, nil
	}
	line, known := q.lines[trigger.Name]
	if !known {
		line, err = q.Line(trigger)
		q.lines[trigger.Name] = line
	}
	if line.HasNoWorker(q.view.Now()) {
		return events.ReasonNoWorker, err
	}
	return events.ReasonQueued, err
}

// followInputs follows the gaps of each input that holds a partition up, and reports whether there was any.
func (q *inquiry) followInputs(b *Binding, output partition.Key) (followed bool, err error) {
	for i, source := range b.sources {
		if b.Inputs[i].Optional {
			continue
		}
		blocker, err := b.gapIn(i, output)
		if err != nil {
			return false, err
		}
		if blocker == nil {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil {
			return false, err
		}
		if b.stopsWaiting(i) && blocker.key != nil {
			space = b.notLateYet(i, space)
		}
		err = q.Gaps(source.stored, space, nil, func(key partition.Key) bool {
			followed = true
			return q.follow(source.stored, key)
		})
		if err != nil {
			return false, err
		}
	}
	return followed, nil
}
