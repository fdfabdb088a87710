package api

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/server/coverage"
)

const (
	defaultWait = 30 * time.Second
	// maxWait bounds how long one request waits for a selection or a run.
	maxWait = 10 * time.Minute
)

// waitForSelection answers once a selection has landed, or with a 408 that says what it lacks.
func waitForSelection(r *reading) error {
	wait := &coverage.Wait{Artifact: r.path("name"), Where: r.selection, Began: r.view.Now()}
	if err := checkName("artifact", wait.Artifact); err != nil {
		return err
	}
	timeout, err := r.waitingTime("timeout", defaultWait)
	if err != nil {
		return err
	}
	if r.params.Has("began") {
		if wait.Began, err = events.ParseTime(restorePlus(r.params.Get("began"))); err != nil {
			return events.Malformed("began: %v", err)
		}
	}
	if r.params.Has("as_of") || r.server.Ledger.Replays() {
		timeout = 0
	}
	waiting, cancel := r.waitContext()
	defer cancel()
	waiting, stop := context.WithTimeout(waiting, timeout)
	defer stop()
	r.held.slot.AllowEviction(stop)

	for view := r.view; ; {
		var landing *events.Landing
		var lacking string
		err := r.readLightly(r.ctx(), view, func(view index.View) (err error) {
			if landing, err = wait.Look(view); landing == nil && err == nil && waiting.Err() != nil {
				lacking, err = wait.Lacking(view)
			}
			return err
		})
		switch r.endTurn(); {
		case err != nil:
			return err
		case landing != nil:
			return r.reply(http.StatusOK, landing)
		case lacking != "":
			timedOut := events.Problemf(http.StatusRequestTimeout, "%s", lacking)
			timedOut.Began = wait.Began
			return timedOut
		}
		r.awaitChange(waiting, view, wait)
		if !r.stillAdmitted() {
			return events.Unavailable("the wait was ended; ask again")
		}
		if view, err = r.server.Ledger.Read(r.ctx()); err != nil {
			return err
		}
	}
}

// awaitChange returns once an event after the view may concern the wait, or ctx has ended.
func (c *call) awaitChange(ctx context.Context, view index.View, wait *coverage.Wait) {
	queries := []index.HistoryQuery{{Artifact: wait.Artifact, Selection: wait.Where, RelativeTo: wait.Began, After: view.Position()}}
	if a := view.FindArtifact(wait.Artifact); a != nil && a.HasSets() {
		queries = append(queries, index.HistoryQuery{Types: []events.Kind{events.KindKeysAdd, events.KindKeysRemove}, Names: a.Uses, After: view.Position()})
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var watches sync.WaitGroup
	for _, q := range queries {
		watches.Go(func() {
			defer stop()
			_, _ = c.server.watchers.Wait(ctx, q) // The next look meets any error again.
		})
	}
	watches.Wait()
}

// waitingTime reads a duration, or a bare number of seconds.
func (c *call) waitingTime(param string, fallback time.Duration) (time.Duration, error) {
	text := c.params.Get(param)
	if text == "" {
		return fallback, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil {
		wait, err = time.ParseDuration(text + "s")
	}
	if err != nil || wait < 0 || wait > maxWait {
		return 0, events.Malformed("%s: %q is not a duration such as 30s, up to the limit of %.0fm", param, text, maxWait.Minutes())
	}
	return wait, nil
}
