// Package triggers decides what should run.
//
// A [Scene] is one trigger at one moment of the ledger: it says which
// partitions are ready, what they read, and what a backfill would do. An
// [Evaluator] turns each event into [Decision] values, and a [Consumer] feeds
// it the log and hands its decisions to whoever records them. Nothing here
// writes, and all reading goes through [Moment].
//
// An event is always judged as of its own position, and a run's id follows from
// its cause. So judging an event again, after a crash, gives the same runs.
package triggers

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Moment is the ledger as of one position.
type Moment interface {
	Position() uint64
	// Now says which windows have ended.
	Now() time.Time
	// At returns the same ledger at another position that it has reached.
	At(position uint64, now time.Time) Moment

	// Artifact and Trigger return nil for an unknown name.
	Artifact(name string) Artifact
	Trigger(name string) *events.Trigger
	// Triggers returns them all, and Readers those with an artifact as an input.
	Triggers() []*events.Trigger
	Readers(artifact string) []*events.Trigger

	// Runs visits a trigger's runs for one partition, newest first, until visit returns false.
	Runs(trigger *events.Trigger, key partition.Key, visit func(PastRun) bool) error
	// Run returns the run that a position created. Its keys have no windows.
	Run(created uint64) (*events.Run, error)
	// Backfill returns a backfill as its last event left it.
	Backfill(id string) (*events.Backfill, error)
	// Stale reports whether what a version was made from has changed.
	Stale(version *events.Version) (bool, error)
}

// Artifact is one artifact at a [Moment]. Keys given to it need their windows.
type Artifact interface {
	partition.World
	Keys() events.Schema
	// Definition returns the same pointer for as long as the keys do not change.
	Definition() (*partition.Definition, error)
	// Probe lends use a function that gives the position of a partition's
	// latest version, or 0. It is quickest in key order.
	Probe(use func(live func(partition.Key) uint64) error) error
	// Landed visits, in key order, the partitions past after that have a live
	// version. The key is reused, and of a time it has only the window's start.
	Landed(filter partition.Filter, after partition.Key, visit func(key partition.Key, position uint64) bool) error
	// Latest visits the latest version of each of those partitions.
	Latest(filter partition.Filter, visit func(*events.Version) bool) error
	// Version returns the version that a position published.
	Version(position uint64) (*events.Version, error)
}

// PastRun is the little that is usually needed of a run.
type PastRun struct {
	State events.RunState
	// Position and Time are its cause's; Created and Changed are its first and last event's.
	Position, Created, Changed uint64
	Time                       time.Time
}

// Decision is one thing to record. One of its first three fields is set.
type Decision struct {
	// Create is a new run, to be dropped if its id is taken. The recorder
	// applies OnRepublish, since only it knows which runs have started.
	Create *events.Run
	// Cancel is the id of a run to cancel for Reason, if it is still waiting.
	Cancel string
	// Plan is a backfill whose runs have all been decided.
	Plan *events.Backfill

	OnRepublish events.OnRepublish
	Reason      string
}
