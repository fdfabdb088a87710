package api

import (
	"cmp"
	"context"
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
	ctx, cancel := c.waitContext()
	defer cancel()
	c.held.slot.AllowEviction(cancel) // A client resumes from the last position that it got.
	chunk, err := c.nextChunk(ctx, view, &q, nil)
	if err != nil {
		return err
	}
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store")

	// From here on a failure can only end the stream; resuming it gets the cause.
	for err == nil && c.stillAdmitted() && c.flush(chunk) == nil {
		chunk, err = c.awaitChunk(ctx, &q, chunk)
	}
	return nil
}

// awaitChunk returns the next events of q or, if none come for a while, a comment that keeps the connection open.
func (c *call) awaitChunk(ctx context.Context, q *index.HistoryQuery, buffer []byte) (chunk []byte, err error) {
	waiting, stop := context.WithTimeout(ctx, watchKeepAlive)
	defer stop()
	for waiting.Err() == nil {
		if q.After, err = c.server.watchers.Wait(waiting, *q); err != nil {
			return nil, err
		}
		if chunk, err = c.nextChunk(ctx, c.server.Ledger.Index.Current(), q, buffer); err != nil || len(chunk) > 0 {
			return chunk, cmp.Or(err, ctx.Err())
		}
	}
	return append(buffer[:0], ": still here\n\n"...), ctx.Err()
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

// nextChunk puts the next events of q in buffer, and moves q past them.
func (c *call) nextChunk(ctx context.Context, view index.View, q *index.HistoryQuery, buffer []byte) (chunk []byte, err error) {
	// A selection can only be read once the artifact has keys, and takes nothing before.
	if a := view.FindArtifact(q.Artifact); len(q.Selection) > 0 && (a == nil || !a.Fixed()) {
		q.After = max(q.After, view.Position())
		return buffer[:0], nil
	}
	defer c.endTurn()
	var reached uint64
	var began time.Time
	err = c.readLightly(ctx, view, func(view index.View) error {
		chunk, reached, began = buffer[:0], max(q.After, view.Position()), time.Now()
		var failure error
		err := view.History(*q, func(entry *index.Entry) bool {
			// Each event counts as a step, so a thousand watchers take turns over a batch.
			failure = view.Step()
			chunk = append(strconv.AppendUint(append(chunk, "id: "...), entry.Position, 10), "\ndata: "...)
			if chunk = append(append(chunk, entry.Raw...), "\n\n"...); len(chunk) >= watchChunkBytes {
				reached = entry.Position
			}
			return failure == nil && len(chunk) < watchChunkBytes
		})
		return cmp.Or(err, failure)
	})
	// A chunk is too short to be paced as it is read, and sending it costs as much again.
	if c.held.turn != nil {
		c.server.quotas.processors.Pay(ctx, 2*time.Since(began))
	}
	q.After = reached
	return chunk, err
}

func (c *call) flush(chunk []byte) error {
	if _, err := c.response.Write(chunk); err != nil {
		return err
	}
	return http.NewResponseController(c.response).Flush()
}
