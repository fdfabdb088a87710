package index

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/partledger/partledger/events"
)

// Tx applies events that only its own view sees until it commits, so that the
// writer can judge each request of a group against those before it.
type Tx struct {
	ix     *Index
	batch  *pebble.Batch
	reader reader
	// snapshot, step and applied are set in a fork.
	snapshot *pebble.Iterator
	step     func() error
	applied  []*events.Event
	// base is the position at which the Tx began.
	base, position uint64
	now            time.Time

	artifacts map[string]*Artifact // those whose keys changed
	versions  map[string]uint64    // changed counts of versions

	triggers  map[string]*Trigger   // those that had an event, as it left them
	runCounts map[string]*RunCounts // by scope
	links     triggerLinks          // those that its triggers have added
	members   memberCache           // the sets that it has changed
	seen      map[string]struct{}
	// ids is nil in a fork.
	ids *idFilter

	scratch, encoded key
	value, version   []byte
}

// Begin starts a Tx at the head. Only one may be open.
func (ix *Index) Begin() *Tx {
	tx := ix.begin(ix.db.NewBatch())
	tx.reader, tx.seen, tx.ids = batchReader{tx}, ix.seen, ix.ids
	return tx
}

func (ix *Index) begin(batch *pebble.Batch) *Tx {
	head := ix.Head()
	return &Tx{
		ix: ix, batch: batch, base: head.Position, position: head.Position, now: head.Time,
		artifacts: map[string]*Artifact{}, versions: map[string]uint64{},
		scratch: make(key, 0, 128), value: make([]byte, 0, 512),
	}
}

// View shows the index with the events applied so far.
func (tx *Tx) View() View {
	return View{ix: tx.ix, reader: tx.reader, tx: tx, position: tx.position, now: tx.now, step: tx.step}
}

// Apply applies the next event, whose Raw must be set. It records and never judges.
func (tx *Tx) Apply(event *events.Event) error {
	if event.Position != tx.position+1 {
		return fmt.Errorf("index: position %d cannot follow %d", event.Position, tx.position)
	}
	tx.position, tx.now = event.Position, event.Time
	if tx.snapshot != nil {
		tx.applied = append(tx.applied, event)
	}
	owner := ownerOf(event)
	if event.RequestID != "" {
		tx.set(tx.key(tableRequest).text(senderOf(event.Actor)).text(event.RequestID), append(binary.AppendUvarint(nil, tx.position), owner...))
	}
	if event.Batch > 0 {
		tx.applyBatch(event.Batch)
	}
	var err error
	entry := Entry{Type: event.Type, Raw: event.Raw}
	switch event.Type { // There is no default, so that the linter finds a missing kind.
	case events.KindPublish:
		if err = tx.applyPublish(event, &entry); event.EndsWaiver && err == nil {
			err = tx.applyWaiver(event, &entry)
		}
	case events.KindWaive, events.KindUnwaive:
		err = tx.applyWaiver(event, &entry)
	case events.KindArtifactRetire, events.KindArtifactRevive:
		err = tx.applyRetirement(event)
	case events.KindDelete:
		err = tx.applyDelete(event, &entry)
	case events.KindDeclare:
		err = tx.applyDeclare(event)
	case events.KindKeysAdd, events.KindKeysRemove:
		tx.applyKeys(event)
	case events.KindTriggerSet, events.KindTriggerRemove, events.KindTriggerPause, events.KindTriggerResume,
		events.KindRunCreate, events.KindRunClaim, events.KindRunFinish, events.KindRunExpire, events.KindRunSupersede, events.KindRunCancel, events.KindRunRetry,
		events.KindRunHandover, events.KindRunRelease,
		events.KindBackfillStart, events.KindBackfillPlan, events.KindBackfillCancel:
		err = tx.applyTriggerEvent(event)
	case events.KindLate, events.KindCaughtUp:
		err = tx.applyLateness(event)
	case events.KindTriggerTick:
		tx.applyTick(event)
	case events.KindTimersCheckpoint: // It is read from the ledger's own history.
	case events.KindRunHeartbeat: // It makes no event.
	}
	if err != nil {
		return fmt.Errorf("apply position %d: %w", event.Position, err)
	}
	tx.markBlock(event)
	tx.value = entry.encode(tx.value[:0], event.Actor)
	tx.set(tx.key(tableEvent).text(owner).position(tx.position), tx.value)
	return nil
}

// Commit makes the applied events, sealed as commits, visible to every reader.
// After an error the index must be closed.
func (tx *Tx) Commit(commits []*events.Commit) error {
	if len(commits) == 0 {
		return tx.batch.Close()
	}
	for _, commit := range commits {
		if err := tx.ix.furthest.check(commit.Head); err != nil {
			tx.Abort()
			return err
		}
		tx.recordCommit(commit)
	}
	tx.saveTallies()
	if err := tx.ix.sorter.commit(tx.ix.db, tx.batch); err != nil {
		return err
	}
	for name, a := range tx.artifacts {
		tx.ix.store(name, a)
	}
	tx.ix.triggers.store(tx.triggers)
	head := commits[len(commits)-1].Head
	close(tx.ix.tip.Swap(tx.ix.tip.Load().next(commits)).superseded)
	for _, trigger := range tx.triggers {
		trigger.activity.announce(head.Position)
	}
	if err := tx.ix.furthest.record(head); err != nil {
		return err
	}
	return tx.batch.Close()
}

// Abort forgets the applied events.
func (tx *Tx) Abort() {
	if !tx.batch.Empty() {
		clear(tx.seen)
	}
	if tx.snapshot != nil {
		_ = tx.snapshot.Close() // Only its clones have read anything.
	}
	_ = tx.batch.Close() // fails only when closed twice
}

// key starts a key in a buffer that the next call reuses.
func (tx *Tx) key(table byte) key { return append(tx.scratch[:0], table) }

// set copies k and value into the batch. That fails only past 4 GiB, far
// beyond any group of commits.
func (tx *Tx) set(k key, value []byte) { _ = tx.batch.Set(k, value, nil) }

func (tx *Tx) setNumber(k key, n uint64) {
	var buffer [binary.MaxVarintLen64]byte
	tx.set(k, binary.AppendUvarint(buffer[:0], n))
}

const maxSeenCached = 100_000

// isFirst reports whether a row that most events repeat may not have been written yet, and assumes that it then is.
func (tx *Tx) isFirst(k key) bool {
	if _, seen := tx.seen[string(k)]; seen {
		return false
	}
	if len(tx.seen) >= maxSeenCached {
		clear(tx.seen)
	}
	tx.seen[string(k)] = struct{}{}
	return true
}
