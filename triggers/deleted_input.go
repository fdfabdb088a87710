package triggers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// DeletedInput is why a run that would read a deleted version is cancelled.
func DeletedInput(artifact, version string) string {
	return fmt.Sprintf("its input, version %s of %s, was deleted", version, artifact)
}

// InputCheck says whether any of a run's inputs had been deleted by some position.
type InputCheck struct {
	// Deleted is such a version, or nil.
	Deleted *events.Version
	through uint64
}

// CheckInputs looks for a deleted version among a run's inputs. Given an
// earlier check of that run, it reads only the deletes since.
func (r *Reader) CheckInputs(run *events.Run, earlier *InputCheck) (InputCheck, error) {
	if earlier != nil && earlier.Deleted != nil {
		return *earlier, nil
	}
	check, since := InputCheck{through: r.view.Position()}, run.Position
	if earlier != nil {
		since = earlier.through
	}
	cause := r.view.Rewind(run.Position, run.Time)
	hasLost := func(input events.Input) bool { return r.view.FindArtifact(input.Artifact).LastDelete() > since }
	if !slices.ContainsFunc(cause.FindTrigger(run.Trigger).Inputs, hasLost) {
		return check, nil
	}
	in, err := r.InputsOf(run)
	if err != nil {
		return check, err
	}
	for i := 0; i < len(in.List()) && check.Deleted == nil && err == nil; i++ {
		switch {
		case !hasLost(in.List()[i]):
		case earlier == nil:
			check.Deleted, err = in.firstDeleted(i)
		default:
			check.Deleted, err = in.deletedSince(i, since)
		}
	}
	return check, err
}

// firstDeleted goes through the versions of input i.
func (in *Inputs) firstDeleted(i int) (*events.Version, error) {
	var positions []uint64
	err := in.binding.pinned(i, in.partitions, 0, func(position uint64) bool {
		positions = append(positions, position)
		return true
	})
	if err != nil {
		return nil, err
	}
	a := in.view.FindArtifact(in.List()[i].Artifact)
	deleted, err := in.view.FirstDeleted(a, positions)
	if deleted == 0 || err != nil {
		return nil, err
	}
	return in.view.VersionAt(a, deleted)
}

// deletedSince goes through the deletes of input i's artifact after a position.
func (in *Inputs) deletedSince(i int, position uint64) (deleted *events.Version, failure error) {
	deletes := index.HistoryQuery{Artifact: in.List()[i].Artifact, Types: []events.Kind{events.KindDelete}, After: position}
	err := in.view.History(deletes, func(entry *index.Entry) bool {
		var event *events.Event
		if event, failure = entry.Event(); failure != nil {
			return false
		}
		var read bool
		if read, failure = in.binding.readsVersion(in.partitions, event.Removed); read {
			deleted = event.Removed
		}
		return deleted == nil && failure == nil
	})
	return deleted, cmp.Or(err, failure)
}
