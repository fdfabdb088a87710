package triggers

import (
	"cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// landingsSearched is how many of a partition's newest landings are read to find
// those of a run. The writer reads them in its turn.
const landingsSearched = 32

// recentLandings visits, newest first, a partition's landings after a position that have not been deleted.
func recentLandings(view index.View, a *index.Artifact, key partition.Key, after uint64, visit func(*events.Version) (more bool, err error)) error {
	earlier := view
	for range landingsSearched {
		position, err := earlier.LivePosition(a, key)
		if position <= after || err != nil {
			return err
		}
		version, err := view.VersionAt(a, position)
		if err != nil {
			return err
		}
		if version.Deleted == nil {
			if more, err := visit(version); !more || err != nil {
				return err
			}
		}
		earlier = view.Rewind(position-1, view.Now())
	}
	return nil
}

// Unlanded returns those of a run's partitions that have had no landing after a
// position that cites the run or none. The run must have an output.
func (r *Reader) Unlanded(run *events.Run, after uint64) (unlanded []partition.Key, err error) {
	output := r.view.FindArtifact(run.Output)
	for i := 0; i < len(run.Partitions) && err == nil; i++ {
		landed := false
		if key, fits := keyIn(output, run.Partitions[i]); fits {
			err = recentLandings(r.view, output, key, after, func(version *events.Version) (bool, error) {
				landed = version.Run == "" || version.Run == run.ID
				return !landed, nil
			})
		}
		if !landed {
			unlanded = append(unlanded, run.Partitions[i])
		}
	}
	return unlanded, err
}

// Cited is what a run's current attempt has published of its output, citing it.
type Cited struct {
	Landed bool
	// Flagged is the first version that was flagged, or nil.
	Flagged *events.Version
	through uint64
}

// CitedBy reads the publishes of a run's current attempt. Given an earlier answer, it reads only those since.
func (r *Reader) CitedBy(run *events.Run, earlier *Cited) (cited Cited, failure error) {
	if cited.through = run.Claimed; earlier != nil {
		cited = *earlier
	}
	if cited.Landed {
		return cited, nil
	}
	err := r.view.CitationsAfter(run.ID, cited.through, func(pin index.Pin) bool {
		if failure = r.view.Step(); failure != nil || run.Output != "" && pin.Artifact != run.Output {
			return failure == nil
		}
		var version *events.Version
		if version, failure = r.view.Pinned(pin); failure != nil {
			return false
		}
		if cited.Landed = !version.Flagged; version.Flagged && cmp.Or(version.Attempt, run.Attempt) == run.Attempt {
			cited.Flagged = cmp.Or(cited.Flagged, version)
		}
		return !cited.Landed
	})
	cited.through = r.view.Position()
	return cited, cmp.Or(err, failure)
}

// Overtaker returns the id of a run of the same trigger that had newer inputs
// than this one, and whose output has landed in a partition. It is "" if there is none.
func (r *Reader) Overtaker(run index.RunEntry, a *index.Artifact, key partition.Key) (id string, err error) {
	err = recentLandings(r.view, a, key, run.Position, func(version *events.Version) (bool, error) {
		if version.Run == "" {
			return true, nil
		}
		other, err := r.view.FindRun(version.Run)
		if err != nil || other.Trigger != run.Trigger {
			return true, err
		}
		if other.Position > run.Position {
			id = version.Run
		}
		// The trigger's earlier landings had no newer inputs than this one.
		return false, nil
	})
	return id, err
}

// Overtaken is [Reader.Overtaker] for any of a run's own partitions.
func (r *Reader) Overtaken(run *events.Run) (id string, err error) {
	if run.Output == "" {
		return "", nil
	}
	output := r.view.FindArtifact(run.Output)
	for i := 0; i < len(run.Partitions) && id == "" && err == nil; i++ {
		if key, fits := keyIn(output, run.Partitions[i]); fits {
			id, err = r.Overtaker(index.RunEntry{Trigger: run.Trigger, Position: run.Position}, output, key)
		}
	}
	return id, err
}

// keyIn gives a run's partition its windows, unless the artifact's keys have changed so that nothing can land in it.
func keyIn(a *index.Artifact, text partition.Key) (key partition.Key, fits bool) {
	definition, err := a.Definition()
	if err == nil {
		key, err = definition.Parse(text)
	}
	return key, err == nil
}
