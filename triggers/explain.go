package triggers

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

const (
	explainedPartitions = 1000
	explainedRuns       = 100
)

// room is how many bytes an explanation may still list. A list always has its first item.
type room int

// allows spends the room for one more item of a list, and reports whether another may follow.
func (r *room) allows(listed, most int, keys ...partition.Key) bool {
	for _, key := range keys {
		*r -= room(events.KeyBytes(key))
	}
	return listed < most && *r > 0
}

// Explain says why the one partition that a selection names waits, or why it ran.
func (b *Binding) Explain(selection partition.Selection) (*events.Explanation, error) {
	output, err := b.selectOne(selection)
	if err != nil {
		return nil, err
	}
	e := &events.Explanation{Partitions: output, Inputs: make([]events.InputExplanation, len(b.Inputs))}
	left := room(events.MaxPageBytes)
	if e.Runs, err = b.recentRuns(output, &left); err != nil {
		return nil, err
	}
	var obstacles []string
	err = b.probing(func() error {
		for i := range b.Inputs {
			obstacle, err := b.explainInput(i, output, &e.Inputs[i], &left)
			if err != nil {
				return err
			}
			expired, err := b.partlyExpired(i, output)
			if err != nil {
				return err
			}
			if expired && b.Output != "" {
				obstacles = append(obstacles, "some of what it reads of "+b.Inputs[i].Artifact+" has expired, and nothing runs on the rest")
			} else if obstacle != "" && !b.Inputs[i].Optional {
				obstacles = append(obstacles, obstacle)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if waiver, _, err := b.at.Waiver(b.output.stored, output); err != nil {
		return nil, err
	} else if waiver > 0 && b.ownInput() >= 0 {
		obstacles = append(obstacles, "it is waived, so the next window steps over it")
	}
	if b.On == events.OnEnded && len(e.Runs) == 0 && !hasEnded(output, b.at.Now()) {
		obstacles = append(obstacles, "it waits for its window to end")
	}
	if e.Ready = obstacles == nil; e.Ready {
		e.Reason, err = b.explainReady(output, e.Runs)
	} else {
		e.Reason = strings.Join(obstacles, "; ")
	}
	return e, err
}

func (b *Binding) selectOne(selection partition.Selection) (partition.Key, error) {
	output, err := b.Definition().AsOf(b.at.Now()).One(selection)
	if err != nil {
		return nil, events.Malformed("explain %s: %v", b.Name, err)
	}
	return output, nil
}

// explainInput fills in e, and returns how the input would hold the partition up.
func (b *Binding) explainInput(i int, output partition.Key, e *events.InputExplanation, left *room) (obstacle string, err error) {
	e.Artifact, e.Optional = b.Inputs[i].Artifact, b.Inputs[i].Optional
	if b.Output == "" {
		switch {
		case !b.passes(output):
			return `the trigger's "where" leaves this partition out`, nil
		case b.On == events.OnLate:
			due := b.Definition().Due(output)
			if b.probers[0].Settled(output) || due.IsZero() || due.After(b.at.Now()) {
				return "it is not late", nil
			}
			e.Missing, e.MissingCount = []partition.Key{output}, 1
			return "", nil
		case b.probers[0].Live(output) == 0:
			e.Missing, e.MissingCount = []partition.Key{output}, 1
			return "it waits for " + e.Artifact, nil
		}
		e.Present, e.PresentCount = []partition.Key{output}, 1
		return "", nil
	}
	space, err := b.inputSpace(i, output)
	if err != nil {
		return "", err
	}
	switch err := b.listInputs(i, space, e, left); {
	case err != nil:
		return "", err
	case e.MissingCount+e.PresentCount == 0 && e.WaivedCount > 0 && b.ownInput() < 0:
		return fmt.Sprintf("all that it reads of %s is waived, so it is waived in turn", e.Artifact), nil
	case e.MissingCount+e.PresentCount+e.WaivedCount == 0 && !b.mayBeEmpty(i, output):
		return fmt.Sprintf("it maps to no partition of %s, which is not optional", e.Artifact), nil
	case e.MissingCount == 0:
		return "", nil
	case b.stopsWaiting(i):
		if blocker, err := b.gapBeforeDue(i, output, space); blocker == nil || err != nil {
			return "", err
		}
	}
	obstacle = fmt.Sprintf("it waits for %d of %d partitions of %s", e.MissingCount, e.MissingCount+e.PresentCount, e.Artifact)
	if first := e.Missing[0]; len(first) > 0 {
		obstacle += ", first " + first.String()
	}
	return obstacle, nil
}

// listInputs takes time by what has landed, however large the space.
func (b *Binding) listInputs(i int, space *partition.Space, e *events.InputExplanation, left *room) error {
	more := true
	listMissing := func(key partition.Key) {
		e.Missing = append(e.Missing, key.Clone())
		more = left.allows(len(e.Missing), explainedPartitions, key)
	}
	for key := range space.Keys(nil) {
		if !b.probers[i].Settled(key) {
			if listMissing(key); !more {
				break
			}
		}
	}
	err := b.sources[i].waivedIn(space, func(*events.Event) bool {
		e.WaivedCount++
		return true
	})
	if err != nil {
		return err
	}
	e.MissingCount = space.Count() - e.WaivedCount
	err = newDebts(b.at, b.compiler).eachOwed(b, i, space, func(key partition.Key) bool {
		if e.MissingCount++; more {
			listMissing(key)
		}
		return true
	})
	if err != nil {
		return err
	}
	err = b.sources[i].latest(space.Filter(), func(version *events.Version) bool {
		if !space.Admits(version.Partitions) {
			return true
		}
		e.Present = append(e.Present, version.Partitions)
		return left.allows(len(e.Present), explainedPartitions, version.Partitions)
	})
	if err != nil {
		return err
	}
	return b.landedIn(i, space, nil, func(key partition.Key, _ uint64) bool {
		if e.PresentCount++; space.Contains(key) {
			e.MissingCount--
		}
		return true
	})
}

// recentRuns returns a partition's last runs, newest first.
func (b *Binding) recentRuns(output partition.Key, left *room) (runs []events.Run, failure error) {
	err := b.runsOf(b.at, output, func(past index.RunEntry) bool {
		var run *events.Run
		if run, failure = b.at.RunAt(past.Created); failure == nil {
			runs = append(runs, *run)
		}
		return failure == nil && left.allows(len(runs), explainedRuns, run.Partitions...)
	})
	return runs, cmp.Or(err, failure)
}

func (b *Binding) explainReady(output partition.Key, runs []events.Run) (string, error) {
	if len(runs) == 0 && b.On == events.OnLate {
		return "it is late, but no deadline has passed on it since the trigger was set", nil
	}
	if len(runs) == 0 {
		return "it is ready, but has had no cause since the trigger was set; a backfill would run it", nil
	}
	last := runs[0]
	reason := fmt.Sprintf("run %s, caused by the %s at position %d, ", last.ID, last.Cause, last.Position)
	switch {
	case last.State == events.Succeeded:
		reason += "succeeded"
	case last.State == events.Running:
		reason += fmt.Sprintf("is on attempt %d of %d", last.Attempt, last.Attempts)
	case last.State != events.Waiting:
		reason += fmt.Sprintf("ended as %s: %s", last.State, last.Error)
	case b.Paused:
		reason += "waits because the trigger is paused"
	case len(runs) > 1 && runs[1].State.Open():
		reason += "waits behind run " + runs[1].ID
	case last.NotBefore.After(b.at.Now()):
		reason += fmt.Sprintf("waits to try again after attempt %d failed", last.Attempt)
	default:
		reason += fmt.Sprintf("waits for a worker, or for one of the trigger's %d slots", b.Concurrency)
	}
	current, err := b.upToDate(b.at, index.RunEntry{State: last.State, Position: last.Position, Time: last.Time}, output)
	if !current {
		reason += "; its inputs have changed since"
	}
	return reason, err
}
