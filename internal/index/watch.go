package index

import (
	"context"
	"sync"
)

// dispatchPositions is how much history is matched against the waiters without letting others join or leave.
const dispatchPositions = 1000

// Watchers lets many callers wait for events that their queries take. One
// goroutine reads each new event once and wakes only those whom it concerns, so
// a caller that waits on a quiet artifact costs nothing.
type Watchers struct {
	ix    *Index
	mutex sync.Mutex
	// byOwner holds the waiters by the history that they ask for; "" stands for all histories.
	byOwner map[string]map[*waiter]struct{}
	// While there are waiters, matched is the last position that they have been
	// matched against, and stop ends the goroutine that does so.
	matched uint64
	stop    context.CancelFunc
}

type waiter struct {
	*historyFilter
	// artifact has the keys that a selection was read with. It is nil before they are fixed.
	artifact *Artifact
	// woken receives the position before the first event that may concern the waiter.
	woken chan uint64
}

// NewWatchers returns a Watchers that holds no resource while nobody waits.
func NewWatchers(ix *Index) *Watchers {
	return &Watchers{ix: ix, byOwner: map[string]map[*waiter]struct{}{}}
}

// Wait returns once there may be an event after q.After that q takes, or ctx
// has ended. Its result is a position up to which there is no such event.
func (w *Watchers) Wait(ctx context.Context, q HistoryQuery) (quiet uint64, err error) {
	view := w.ix.Current()
	waiting := &waiter{historyFilter: &historyFilter{HistoryQuery: q}, artifact: view.FindArtifact(q.Artifact), woken: make(chan uint64, 1)}
	if a := waiting.artifact; a != nil && a.Fixed() {
		if waiting.historyFilter, err = view.newHistoryFilter(q); err != nil {
			return q.After, err
		}
	}
	if !w.join(waiting) {
		return q.After, nil
	}
	select {
	case quiet = <-waiting.woken:
		return max(quiet, q.After), nil
	case <-ctx.Done():
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(waiting.woken) == 0 {
		w.wake(waiting, w.matched)
	}
	return max(<-waiting.woken, q.After), nil
}

// join reports false for a waiter that must first catch up by itself.
func (w *Watchers) join(waiting *waiter) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.stop == nil {
		w.matched = w.ix.Head().Position
	}
	if w.matched > waiting.After {
		return false
	}
	owner := waiting.owner()
	if w.byOwner[owner] == nil {
		w.byOwner[owner] = map[*waiter]struct{}{}
	}
	w.byOwner[owner][waiting] = struct{}{}
	if w.stop == nil {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		go w.dispatch(ctx, w.matched)
	}
	return true
}

func (w *Watchers) wake(waiting *waiter, quiet uint64) {
	waiting.woken <- quiet
	owner := waiting.owner()
	if delete(w.byOwner[owner], waiting); len(w.byOwner[owner]) == 0 {
		delete(w.byOwner, owner)
	}
	if len(w.byOwner) == 0 {
		w.stop()
		w.stop = nil
	}
}

func (w *Watchers) dispatch(ctx context.Context, matched uint64) {
	for ctx.Err() == nil && w.ix.WaitFor(ctx, matched+1) == nil {
		w.mutex.Lock()
		if ctx.Err() == nil {
			view := w.ix.Current()
			matched = min(view.position, matched+dispatchPositions)
			// Waking comes after the read, as the index may be closed once the last waiter has gone.
			for waiting, quiet := range w.match(view.Rewind(matched, view.now)) {
				w.wake(waiting, quiet)
			}
			w.matched = matched
		}
		w.mutex.Unlock()
	}
}

// match finds the waiters that the events after w.matched concern, each with the position before its first.
func (w *Watchers) match(view View) map[*waiter]uint64 {
	concerned := map[*waiter]uint64{}
	offer := func(entry *Entry) bool {
		for _, owner := range [...]string{entry.owner, ""} {
			for waiting := range w.byOwner[owner] {
				if _, found := concerned[waiting]; !found && waiting.mayTake(view, entry) {
					concerned[waiting] = entry.Position - 1
				}
			}
		}
		return true
	}
	var watched []stretch
	err := view.scanStretches(w.matched+1, false, func(s stretch) bool {
		if w.byOwner[s.owner] != nil || w.byOwner[""] != nil {
			watched = append(watched, s)
		}
		return true
	})
	if err == nil && watched != nil {
		err = view.withEntries(func(entries *entries) error {
			for _, s := range watched {
				entries.scan(s, false, offer)
			}
			return nil
		})
	}
	if err != nil { // Each waiter then reads for itself, and meets the error there.
		for _, waiters := range w.byOwner {
			for waiting := range waiters {
				concerned[waiting] = w.matched
			}
		}
	}
	return concerned
}

func (waiting *waiter) mayTake(view View, entry *Entry) bool {
	if entry.Position <= waiting.After {
		return false
	}
	// New keys may change what a selection means.
	if len(waiting.Selection) > 0 && view.FindArtifact(waiting.Artifact) != waiting.artifact {
		return true
	}
	taken, err := waiting.takes(entry)
	return taken || err != nil
}
