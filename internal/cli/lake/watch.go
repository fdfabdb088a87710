package lake

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/retry"
)

const (
	// hintPause lets the notifications of one write gather, and bounds how often they cause a listing.
	hintPause = 100 * time.Millisecond
	// maxHints is how many folders may await a listing. Past it, the whole table is listed instead.
	maxHints = 10_000
)

// Watcher syncs a table again and again. The whole table is listed at an
// interval, and beside that each folder that a hint names or that is settling,
// so a long listing holds up no landing.
type Watcher struct {
	*Syncer
	// wakeWhole and wakeFolders end the pause of the loop over the whole table, and of the loop over folders.
	wakeWhole, wakeFolders chan struct{}

	hintMutex sync.Mutex
	hints     map[string]bool
	// wholeHinted is set where a hint asks for the whole table.
	wholeHinted bool
}

// Watcher takes over the Syncer.
func (s *Syncer) Watcher() *Watcher {
	s.watching = true
	return &Watcher{Syncer: s, wakeWhole: make(chan struct{}, 1), wakeFolders: make(chan struct{}, 1), hints: map[string]bool{}}
}

// Hint says that the object at a uri may have changed. It is never taken at its
// word, so the order of hints, repeats and losses do no harm. It does not block.
func (w *Watcher) Hint(uri string) {
	name, found := store.Below(w.location.Store.URI(), uri)
	if !found {
		return
	}
	folder, owned := hive.Owner(name + uri[len(strings.TrimRight(uri, "/")):])
	if w.location.Exclude.Match(folder) {
		return
	}
	w.hintMutex.Lock()
	defer w.hintMutex.Unlock()
	switch {
	case hive.Recognize(name) != nil, len(w.hints) >= maxHints:
		w.wholeHinted = true
		wake(w.wakeWhole)
	case owned || w.location.rootKeys != "":
		w.hints[folder] = true
		wake(w.wakeFolders)
	}
}

func wake(loop chan struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

// Run syncs until ctx ends, and tells report of each pass, one at a time. Only a
// failure of the first pass ends it, as that is most likely a mistake in the settings.
func (w *Watcher) Run(ctx context.Context, every time.Duration, report func(r Report, whole bool, err error)) error {
	var reporting sync.Mutex
	run := func(folders map[string]bool) (Report, error) {
		r, err := w.pass(ctx, folders)
		// A table may be empty for now.
		if empty, isEmpty := errors.AsType[nothingFound](err); isEmpty {
			r.Notes, err = []string{empty.Error()}, nil
		}
		return r, err
	}
	tell := func(r Report, whole bool, err error) {
		reporting.Lock()
		defer reporting.Unlock()
		if ctx.Err() == nil {
			report(r, whole, err)
		}
	}
	first, err := run(nil)
	if ctx.Err() != nil || err != nil && !w.started {
		return unlessEnded(ctx, err)
	}
	tell(first, true, err)
	var loops sync.WaitGroup
	loops.Go(func() {
		w.followWhole(ctx, every, func() error {
			r, err := run(nil)
			tell(r, true, err)
			return err
		})
	})
	w.followFolders(ctx, every, func(folders map[string]bool) error {
		r, err := run(folders)
		tell(r, false, err)
		return err
	})
	loops.Wait()
	return nil
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// pause ends when the loop is woken or a time has passed. It reports whether to go on.
func pause(ctx context.Context, woken chan struct{}, longest time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-woken:
		_ = retry.Sleep(ctx, hintPause) // the context is checked below
	case <-time.After(longest):
	}
	return ctx.Err() == nil
}

func (w *Watcher) followWhole(ctx context.Context, every time.Duration, pass func() error) {
	backoff := retry.Backoff{Min: min(time.Second, every), Max: every}
	now := w.location.Store.Now
	last, next := time.Time{}, now().Add(every)
	for {
		due := slices.MinFunc(append(w.deletionTimes(last), next), time.Time.Compare)
		if !pause(ctx, w.wakeWhole, due.Sub(now())) {
			return
		}
		w.hintMutex.Lock()
		hinted := w.wholeHinted
		w.wholeHinted = false
		w.hintMutex.Unlock()
		if !hinted && now().Before(due) {
			continue
		}
		last = now()
		if err := pass(); err != nil {
			next = now().Add(backoff.Next())
		} else {
			next = now().Add(every)
			backoff.Reset()
		}
		wake(w.wakeFolders)
	}
}

// deletionTimes lists when absent partitions will have been so for long enough, if that is after the last pass.
func (w *Watcher) deletionTimes(last time.Time) (times []time.Time) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, since := range w.absentSince {
		// Rounding makes one pass serve the partitions that went together.
		if due := since.Add(w.options.GoneAfter); due.After(last) {
			times = append(times, due.Truncate(time.Second).Add(time.Second))
		}
	}
	return times
}

func (w *Watcher) followFolders(ctx context.Context, every time.Duration, pass func(map[string]bool) error) {
	backoff := retry.Backoff{Min: min(time.Second, every), Max: every}
	for {
		folders, next := w.dueFolders(every)
		if len(folders) == 0 {
			if !pause(ctx, w.wakeFolders, next) {
				return
			}
			continue
		}
		rest := hintPause
		if err := pass(folders); err != nil {
			rest = backoff.Next()
			w.hintMutex.Lock()
			maps.Copy(w.hints, folders)
			w.hintMutex.Unlock()
		} else {
			backoff.Reset()
		}
		if wake(w.wakeWhole); retry.Sleep(ctx, rest) != nil {
			return
		}
	}
}

// dueFolders takes the folders to list now, and says how long it is until another is due.
func (w *Watcher) dueFolders(longest time.Duration) (folders map[string]bool, next time.Duration) {
	w.hintMutex.Lock()
	folders, w.hints = w.hints, map[string]bool{}
	w.hintMutex.Unlock()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.hasLog {
		return nil, longest
	}
	next, now := longest, w.location.Store.Now()
	for folder, p := range w.pending {
		if p.due.IsZero() {
			continue
		}
		if wait := p.due.Sub(now); wait > 0 {
			next = min(next, wait)
		} else {
			folders[folder], p.due = true, time.Time{}
		}
	}
	return folders, next
}
