package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

const (
	watchKeepAlive  = 15 * time.Second
	watchChunkBytes = 32 << 10
)

// watch streams history as server-sent events. Each watcher reads the index
// at its own pace, so a slow one holds up nobody and buffers one chunk.
func watch(c *call) error {
	view, err := c.server.Ledger.Read(c.ctx())
	if err != nil {
		return err
	}
	q, err := c.watchQuery(view)
	if err != nil {
		return err
	}
	header := c.response.Header()
	header.Set("Ledger-Position", strconv.FormatUint(q.After, 10))
	chunk, err := nextChunk(view, &q, nil)
	if err != nil {
		return err
	}
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")

	ctx, cancel := c.waitContext()
	defer cancel()
	c.held.slot.AllowEviction(cancel) // A client resumes from the last position that it got.
	ix := c.server.Ledger.Index
	// From here on a failure can only end the stream; resuming it gets the cause.
	for written := time.Now(); c.flush(chunk) == nil; written = time.Now() {
		for chunk = chunk[:0]; len(chunk) == 0; {
			waiting, stop := context.WithDeadline(ctx, written.Add(watchKeepAlive))
			_ = ix.WaitFor(waiting, q.After+1) // a time-out is seen below
			stop()
			if chunk, err = nextChunk(ix.Current(), &q, chunk); err != nil || ctx.Err() != nil || !c.stillAdmitted() {
				return nil
			}
			if len(chunk) == 0 && time.Since(written) >= watchKeepAlive {
				chunk = append(chunk, ": still here\n\n"...)
			}
		}
	}
	return nil
}

// watchQuery starts at the present unless the caller says where.
func (c *call) watchQuery(view index.View) (index.HistoryQuery, error) {
	q, err := c.historyQuery(view)
	if err != nil {
		return q, err
	}
	if last := c.request.Header.Get("Last-Event-ID"); last != "" {
		if q.After, err = strconv.ParseUint(last, 10, 48); err != nil {
			return q, events.Malformed("Last-Event-ID: %q is not a position", last)
		}
	} else if !c.params.Has("after") && !c.params.Has("since") {
		q.After = view.Position()
	}
	return q, nil
}

// nextChunk appends the next events of q, and moves q past them.
func nextChunk(view index.View, q *index.HistoryQuery, chunk []byte) ([]byte, error) {
	reached := max(q.After, view.Position())
	// A selection can only be read once the artifact has keys, and takes nothing before.
	if a := view.FindArtifact(q.Artifact); len(q.Selection) > 0 && (a == nil || !a.Fixed()) {
		q.After = reached
		return chunk, nil
	}
	err := view.History(*q, func(entry *index.Entry) bool {
		chunk = fmt.Appendf(chunk, "id: %d\ndata: %s\n\n", entry.Position, entry.Raw)
		if len(chunk) >= watchChunkBytes {
			reached = entry.Position
		}
		return len(chunk) < watchChunkBytes
	})
	q.After = reached
	return chunk, err
}

func (c *call) flush(chunk []byte) error {
	if _, err := c.response.Write(chunk); err != nil {
		return err
	}
	return http.NewResponseController(c.response).Flush()
}
