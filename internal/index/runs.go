package index

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Scope is a list of runs, in the order of their creation.
type Scope string

// AllRuns is the scope of every run.
const AllRuns Scope = ""

// TriggerRuns is the scope of one trigger's runs.
func TriggerRuns(trigger string) Scope { return Scope("t" + trigger) }

// BackfillRuns is the scope of one backfill's runs.
func BackfillRuns(id string) Scope { return Scope("b" + id) }

// PartitionRuns is the scope of one trigger's runs for one partition of its
// output. It has no counts.
func PartitionRuns(trigger, output string, k partition.Key) Scope {
	return Scope(events.AppendViewKey(append(append(append(make([]byte, 0, 96), 'p'), trigger...), ':'), output, k))
}

// withJobs stands for those of a scope's runs whose job may still be going. It has only counts.
func (s Scope) withJobs() Scope { return "j" + s }

// RunCounts is how many runs are in each of [events.RunStates].
type RunCounts [len(events.RunStates)]uint64

// Of returns the count of one state.
func (c RunCounts) Of(state events.RunState) uint64 { return c[stateNumber(state)] }

func stateNumber(state events.RunState) int { return slices.Index(events.RunStates[:], state) }

// RunEntry is what can be known of a run without decoding it.
type RunEntry struct {
	Trigger string
	State   events.RunState
	Attempt int
	// Position and Time are those as of which it reads its inputs; Created and Changed are its first and last event's.
	Position, Created, Changed uint64
	// Cause is its cause's position, which is before Position only in a chain.
	Cause uint64
	Depth int
	Time  time.Time
	// Released and HasJob are as in [events.Run].
	Released, HasJob bool
	// Chained is set for a run of a chain's backfill, and Several for one with more than one partition.
	Chained, Several bool
}

// Unpinned reports whether the run's inputs are yet to be decided, by its first claim.
func (e RunEntry) Unpinned() bool { return e.Chained && e.Attempt == 0 }

// packFlags and unpackFlags store flags as the bits of one number.
func packFlags(flags ...bool) (bits uint64) {
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return bits
}

func unpackFlags(bits uint64, flags ...*bool) {
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func appendRunEntry(dst []byte, run *events.Run) []byte {
	for _, n := range []uint64{
		uint64(stateNumber(run.State)), uint64(run.Attempt), run.Position, uint64(run.Time.UnixMicro()), run.CausePosition, uint64(run.Depth),
		packFlags(run.Released, run.HasJob(), run.ChainStep > 0, len(run.Partitions) > 1),
	} {
		dst = binary.AppendUvarint(dst, n)
	}
	return append(dst, run.Trigger...)
}

func readRunEntry(created, changed uint64, value fields) RunEntry {
	entry := RunEntry{State: events.RunStates[value.number()], Attempt: int(value.number()), Position: value.number(), Created: created, Changed: changed}
	entry.Time = time.UnixMicro(int64(value.number())).UTC()
	entry.Cause, entry.Depth = cmp.Or(value.number(), entry.Position), int(value.number())
	unpackFlags(value.number(), &entry.Released, &entry.HasJob, &entry.Chained, &entry.Several)
	entry.Trigger = string(value)
	return entry
}

func (tx *Tx) applyRun(run *events.Run) error {
	var before RunEntry
	if run.Created == tx.position {
		tx.setNumber(tx.key(tableRun).text(run.ID), tx.position)
	} else {
		var err error
		if before, err = tx.View().RunEntry(run.Created); err != nil {
			return err
		}
	}
	scopes := []Scope{AllRuns, TriggerRuns(run.Trigger), BackfillRuns(run.Backfill)}
	if run.Backfill == "" {
		scopes = scopes[:2]
	}
	for _, scope := range scopes {
		if err := tx.recount(scope, before.State, run.State); err != nil {
			return err
		}
		if err := tx.recount(scope.withJobs(), stateIf(before.HasJob, before.State), stateIf(run.HasJob(), run.State)); err != nil {
			return err
		}
	}
	tx.noteTrouble(run, before.State)
	queued := QueuedRunOf(run)
	tx.value = appendRunEntry(tx.value[:0], run)
	for _, scope := range append(scopes, queued.Partitions...) {
		tx.set(tx.key(tableRunState).text(string(scope)).position(run.Created).at(tx.position), tx.value)
	}
	k := tx.key(tableOpenRun).position(run.Created)
	if !run.State.Open() {
		return tx.batch.Delete(k, nil)
	}
	tx.value = queued.encode(tx.value[:0])
	tx.set(k, tx.value)
	return nil
}

func stateIf(counted bool, state events.RunState) events.RunState {
	if counted {
		return state
	}
	return ""
}

// recount moves one run of a scope between states. A state is empty where the run is not counted.
func (tx *Tx) recount(scope Scope, from, to events.RunState) error {
	if from == to {
		return nil
	}
	counts := tx.runCounts[string(scope)]
	if counts == nil {
		stored, err := tx.View().RunCounts(scope)
		if err != nil {
			return err
		}
		counts = &stored
		tx.runCounts[string(scope)] = counts
	}
	if from != "" {
		counts[stateNumber(from)]--
	}
	if to != "" {
		counts[stateNumber(to)]++
	}
	tx.value = tx.value[:0]
	for _, count := range counts {
		tx.value = binary.AppendUvarint(tx.value, count)
	}
	tx.set(tx.key(tableRunCounts).text(string(scope)).at(tx.position), tx.value)
	return nil
}

// RunCounts counts the runs of a scope by state.
func (v View) RunCounts(scope Scope) (counts RunCounts, err error) {
	value, _, err := v.getVersioned(newKey(tableRunCounts).text(string(scope)))
	stored := fields(value)
	for i := range counts {
		counts[i] = stored.number()
	}
	return counts, err
}

// RunCreation is the position that created a run, or 0.
func (v View) RunCreation(id string) (uint64, error) { return v.getPosition(newKey(tableRun).text(id)) }

// RunEntry returns the run that a position created.
func (v View) RunEntry(created uint64) (RunEntry, error) {
	value, changed, err := v.getVersioned(newKey(tableRunState).text(string(AllRuns)).position(created))
	if err != nil {
		return RunEntry{}, err
	}
	if len(value) == 0 {
		return RunEntry{}, fmt.Errorf("%w: position %d created no run", ErrRead, created)
	}
	return readRunEntry(created, changed, value), nil
}

// InScope reports whether the run that a position created belongs to a scope.
func (v View) InScope(scope Scope, created uint64) (bool, error) {
	value, _, err := v.getVersioned(newKey(tableRunState).text(string(scope)).position(created))
	return len(value) > 0, err
}

// FindRun returns the entry of the run with this id, or a 404 [events.Problem].
func (v View) FindRun(id string) (RunEntry, error) {
	created, err := v.RunCreation(id)
	if err != nil {
		return RunEntry{}, err
	}
	if created == 0 {
		return RunEntry{}, events.Unknown("there is no run %q", id)
	}
	return v.RunEntry(created)
}

// Run returns a run without its inputs, or a 404 [events.Problem].
func (v View) Run(id string) (*events.Run, error) {
	entry, err := v.FindRun(id)
	if err != nil {
		return nil, err
	}
	return v.LoadRun(entry)
}

// RunAt is Run for the one that a position created.
func (v View) RunAt(created uint64) (*events.Run, error) {
	entry, err := v.RunEntry(created)
	if err != nil {
		return nil, err
	}
	return v.LoadRun(entry)
}

// LoadRun decodes a run. Its keys have no windows.
func (v View) LoadRun(entry RunEntry) (*events.Run, error) {
	event, err := v.ownedEvent(triggerOwner(entry.Trigger), entry.Changed)
	if err != nil {
		return nil, err
	}
	return event.State, nil
}

// RunQuery picks runs.
type RunQuery struct {
	Scope Scope
	// State, if set, takes only the runs in it. The scope must have counts.
	State events.RunState
	// HasJob takes only the runs whose job may still be going. The scope must have counts.
	HasJob bool
	// After, if set, starts past the run created there, in the direction of travel.
	After      uint64
	Descending bool
}

// Runs visits runs in the order of their creation, until visit returns false.
func (v View) Runs(q RunQuery, visit func(RunEntry) bool) error {
	left, err := v.mostRuns(q)
	if left == 0 || err != nil {
		return err
	}
	prefix := newKey(tableRunState).text(string(q.Scope))
	return v.withRowsIn(prefix, prefix.fork().position(v.position+1), func(r *rows) error {
		target, step := prefix.fork(), r.next
		var ok bool
		if q.Descending {
			before := v.position + 1
			if q.After > 0 {
				before = q.After
			}
			ok = r.seekBefore(target.position(before))
			step = func() bool { return r.seekBefore(append(target[:0], r.key()...)) }
		} else {
			ok = r.seek(target.position(q.After + 1))
		}
		for ; ok && left > 0; ok = step() {
			if q.State != "" && events.RunStates[readNumber(r.it.Value())] != q.State {
				continue
			}
			row, changed := splitVersion(r.it.Key())
			entry := readRunEntry(trailingPosition(row), changed, r.it.Value())
			if q.HasJob && !entry.HasJob {
				continue
			}
			if left--; !visit(entry) {
				break
			}
		}
		return nil
	})
}

// mostRuns bounds what a query can find, so that its scan ends with the last of them.
func (v View) mostRuns(q RunQuery) (most uint64, err error) {
	if q.State == "" && !q.HasJob {
		return maxPosition, nil
	}
	if q.HasJob {
		q.Scope = q.Scope.withJobs()
	}
	counts, err := v.RunCounts(q.Scope)
	for i, count := range counts {
		if q.State == "" || q.State == events.RunStates[i] {
			most += count
		}
	}
	return most, err
}

// QueuedRun is what a queue needs to know of a run.
type QueuedRun struct {
	Trigger, Backfill string
	State             events.RunState
	Position, Created uint64
	// Lease is how long the attempt may go without a heartbeat or, from HandedOver on, how long its job may take.
	Lease                 time.Duration
	NotBefore, HandedOver time.Time
	UntilLanded, Missed   bool
	ChainStep             int
	// Rank orders the runs that may start, ahead of their age. In a chain it is the start of
	// the window, since running a later window first would only have it run again.
	Rank int64
	// Partitions has the scope of each.
	Partitions []Scope
}

// QueuedRunOf reduces a run.
func QueuedRunOf(run *events.Run) QueuedRun {
	q := QueuedRun{
		Trigger: run.Trigger, Backfill: run.Backfill, State: run.State, Position: run.Position, Created: run.Created, ChainStep: run.ChainStep, Missed: run.Missed,
		Lease: time.Duration(run.LeaseSeconds * float64(time.Second)), NotBefore: run.NotBefore, Partitions: make([]Scope, len(run.Partitions)),
	}
	if run.Chain {
		q.Rank = run.Window.Start.Unix()
	}
	if handover := run.Handover; run.HandedOver() {
		q.HandedOver, q.Lease, q.UntilLanded = handover.Since, handover.Deadline().Sub(handover.Since), handover.UntilLanded
	}
	for i, k := range run.Partitions {
		q.Partitions[i] = PartitionRuns(run.Trigger, run.Output, k)
	}
	return q
}

func (q *QueuedRun) encode(dst []byte) []byte {
	dst = appendField(appendField(dst, q.Trigger), q.Backfill)
	for _, n := range []uint64{
		uint64(stateNumber(q.State)), q.Position, uint64(q.Lease), uint64(q.NotBefore.UnixMicro()), uint64(q.HandedOver.UnixMicro()),
		uint64(q.ChainStep), uint64(q.Rank), packFlags(q.UntilLanded, q.Missed),
	} {
		dst = binary.AppendUvarint(dst, n)
	}
	for _, scope := range q.Partitions {
		dst = appendField(dst, scope)
	}
	return dst
}

// OpenRuns visits the waiting and running runs, oldest first. Their rows are
// not versioned, so only the applier may ask.
func (tx *Tx) OpenRuns(visit func(QueuedRun) error) error {
	table := newKey(tableOpenRun)
	return tx.View().iterate(table, table.end(), func(it *iterator) error {
		for ok := it.First(); ok; ok = it.Next() {
			stored := fields(it.Value())
			q := QueuedRun{Created: trailingPosition(it.Key()), Trigger: string(stored.field()), Backfill: string(stored.field())}
			q.State, q.Position = events.RunStates[stored.number()], stored.number()
			q.Lease, q.NotBefore = time.Duration(stored.number()), time.UnixMicro(int64(stored.number())).UTC()
			q.HandedOver, q.ChainStep, q.Rank = time.UnixMicro(int64(stored.number())).UTC(), int(stored.number()), int64(stored.number())
			unpackFlags(stored.number(), &q.UntilLanded, &q.Missed)
			for len(stored) > 0 {
				q.Partitions = append(q.Partitions, Scope(stored.field()))
			}
			if err := visit(q); err != nil {
				return err
			}
		}
		return nil
	})
}
