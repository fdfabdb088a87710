package queue

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// landings follows the handed-over runs that succeed once their partitions have
// landed. It only says when one is worth checking against the index.
type landings struct {
	// unchecked lists the runs to check. Some may have ended since.
	unchecked []*openRun
	// awaited holds, by the view key of an output's partition, the runs that wait for it.
	awaited map[string][]*openRun
}

// MayHaveLanded returns a handed-over run whose partitions may all have landed,
// or 0. It returns the same run until that has ended, or has been given to [Queue.Await].
func (q *Queue) MayHaveLanded() uint64 {
	for ; len(q.unchecked) > 0; q.unchecked[0], q.unchecked = nil, q.unchecked[1:] {
		if r := q.unchecked[0]; r.untilLanded && len(r.awaits) == 0 {
			return r.created
		}
	}
	return 0
}

// Await has [Queue.MayHaveLanded] return a run again once these partitions of its output have each had a landing.
func (q *Queue) Await(run *events.Run, partitions []partition.Key) {
	r := q.runs[run.Created]
	r.awaits = make(map[string]struct{}, len(partitions))
	for _, key := range partitions {
		name := events.ViewKey(run.Output, key)
		r.awaits[name], q.awaited[name] = struct{}{}, append(q.awaited[name], r)
	}
}

func (l *landings) landed(version *events.Version) {
	if len(l.awaited) == 0 {
		return
	}
	name := events.ViewKey(version.Artifact, version.Partitions)
	for _, r := range l.awaited[name] {
		if delete(r.awaits, name); len(r.awaits) == 0 {
			l.unchecked = append(l.unchecked, r)
		}
	}
	delete(l.awaited, name)
}

// follow starts or stops following a run.
func (l *landings) follow(r *openRun, untilLanded bool) {
	if untilLanded == r.untilLanded {
		return
	}
	if r.untilLanded = untilLanded; untilLanded {
		l.unchecked = append(l.unchecked, r)
	}
	for name := range r.awaits {
		if l.awaited[name] = slices.DeleteFunc(l.awaited[name], func(other *openRun) bool { return other == r }); len(l.awaited[name]) == 0 {
			delete(l.awaited, name)
		}
	}
	r.awaits = nil
}
