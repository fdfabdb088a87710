package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"runtime"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/pace"
	"github.com/partledger/partledger/internal/server/quota"
)

// What one server takes on at once. Together they bound its memory, and
// package quota divides each of them among the tokens.
const (
	MaxConnections = 4096
	// MaxRequests leaves some connections that can always be closed for a newcomer.
	MaxRequests      = MaxConnections - 256
	MaxWatchers      = 1000
	MaxWaitingClaims = 1000
	MaxTransfers     = 32
	// MaxLogReads is low because each keeps a processor busy, and reads ahead on the connection that holds the lease.
	MaxLogReads      = 4
	MaxBodyBytes     = 32 << 20
	MaxAnswerBytes   = 64 << 20
	MaxHeavyReads    = 8
	MaxQueuedReads   = 1000
	readQueueTimeout = 10 * time.Second

	// With more connections than this, a token's requests could fill Go's one queue, however small they are.
	crowdConnections = 256

	// A body or answer this small is not counted: the number of connections
	// bounds them, and they get through while large ones are refused.
	smallBodyBytes   = 4 << 10
	smallAnswerBytes = 16 << 10
)

// StallTimeout is how long a request may take to arrive, and how long an
// upload or an answer may stand still.
const StallTimeout = 30 * time.Second

var (
	errReadsBusy      = events.Unavailable("this server is busy with other reads; try again shortly")
	errStopping       = events.Unavailable("this server is stopping; try again shortly")
	errAnswerTooLarge = events.TooLarge("the answer would be past the limit of %s; ask for less", events.FormatBytes(MaxAnswerBytes))
)

type quotas struct {
	requests, watchers, claims, transfers, logReads, bodies, answers, heavyReads, queuedReads *quota.Quota
	// processors is shared by the heavy reads and the reads of the log. It is half of them, as one read may keep two busy.
	processors pace.Share
}

func newQuotas() quotas {
	return quotas{
		requests:    quota.New(MaxRequests, "requests under way"),
		watchers:    quota.New(MaxWatchers, "watchers"),
		claims:      quota.New(MaxWaitingClaims, "waiting claims"),
		transfers:   quota.New(MaxTransfers, "transfers"),
		logReads:    quota.New(MaxLogReads, "backups and audits of the log"),
		bodies:      quota.NewBytes(MaxBodyBytes, "requests under way"),
		answers:     quota.NewBytes(MaxAnswerBytes, "answers under way"),
		heavyReads:  quota.New(MaxHeavyReads, "heavy reads"),
		queuedReads: quota.New(MaxQueuedReads, "queued reads"),
		processors:  pace.NewShare(max(1, runtime.NumCPU()/2)),
	}
}

// leases is what a call holds until it ends. Any of them may be nil.
type leases struct {
	request, slot *quota.Lease
	// turn is the right to work out a heavy read.
	turn      *quota.Lease
	body      []*quota.Lease
	bodyBytes int64
	// connection is kept from being closed for a newcomer.
	connection *connection
}

// countRequest charges the call, and its connection, to the caller.
func (c *call) countRequest() (err error) {
	if c.held.request, err = c.server.quotas.requests.Take(c.holder, 1); err != nil {
		return err
	}
	c.held.connection = connectionOf(c.ctx())
	if c.held.connection.use(c.holder) > crowdConnections && !c.holder.Sole {
		pace.StandBack(c.ctx())
	}
	return nil
}

// takeSlot admits a call that lasts long.
func (c *call) takeSlot(slots *quota.Quota) (err error) {
	if slots == nil {
		return nil
	}
	if c.held.slot, err = slots.Take(c.holder, 1); err == nil && slots == c.server.quotas.transfers {
		// net/http must go on seeing its own body, to know how much of it is left.
		upload := *c.request
		upload.Body = &movingBody{c.request.Body, http.NewResponseController(c.response)}
		c.request = &upload
	}
	return err
}

// reserveBody makes the room for the call's body at least that size, until it ends.
func (c *call) reserveBody(size int64) error {
	if size <= max(smallBodyBytes, c.held.bodyBytes) {
		return nil
	}
	lease, err := c.server.quotas.bodies.Take(c.holder, size-c.held.bodyBytes)
	if err == nil {
		c.held.body, c.held.bodyBytes = append(c.held.body, lease), size
	}
	return err
}

// awaitTurn waits until the caller may work out another heavy read.
func (c *call) awaitTurn(ctx context.Context) (err error) {
	quotas := &c.server.quotas
	if c.held.turn, err = quotas.heavyReads.Take(c.holder, 1); err == nil {
		return nil
	}
	place, err := quotas.queuedReads.Take(c.holder, 1)
	if err != nil {
		return err
	}
	defer place.Release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	place.AllowEviction(func() { cancel(errReadsBusy) })
	defer time.AfterFunc(readQueueTimeout, func() { cancel(errReadsBusy) }).Stop()
	defer context.AfterFunc(c.server.Closing, func() { cancel(errStopping) })()
	c.held.turn, err = quotas.heavyReads.Wait(ctx, c.holder)
	return err
}

func (c *call) endTurn() {
	c.held.turn.Release()
	c.held.turn = nil
}

// pageBytes is where a page ends. Pages shrink as the caller's slow readers
// fill its share of the answers, so that lists go on being served.
func (c *call) pageBytes() int {
	return int(min(max(c.server.quotas.answers.Available(c.holder)/4, smallAnswerBytes), events.MaxPageBytes))
}

// replyRaw sends JSON that is encoded already. A heavy read trades its turn for
// room among the answers, so that a slow reader holds up no other read. Any
// other answer may tell of a write, so it is counted but never refused.
func (c *call) replyRaw(status int, body []byte) (err error) {
	if size := int64(len(body)); size > smallAnswerBytes {
		var room *quota.Lease
		if c.held.turn == nil {
			room = c.server.quotas.answers.Charge(c.holder, size)
		} else if room, err = c.server.quotas.answers.Take(c.holder, size); err != nil {
			return err
		}
		defer room.Release()
	}
	c.endTurn()
	send(c.response, status, jsonType, body)
	return nil
}

// checkAnswerRoom refuses a write that may have a long answer while the caller's own unread answers fill its share.
func (c *call) checkAnswerRoom() error {
	if answers := c.server.quotas.answers; answers.Holds(c.holder) {
		return answers.Check(c.holder, 1)
	}
	return nil
}

func (c *call) release() {
	c.endTurn()
	c.held.slot.Release()
	for _, lease := range c.held.body {
		lease.Release()
	}
	c.held.connection.idle()
	c.held.request.Release()
}

// answerBuffer stops an answer from being built for which there could never be room.
type answerBuffer struct{ held bytes.Buffer }

func (b *answerBuffer) Write(p []byte) (int, error) {
	if b.held.Len()+len(p) > MaxAnswerBytes {
		return 0, errAnswerTooLarge
	}
	return b.held.Write(p)
}

// movingBody lets an upload take any time, as long as it keeps moving.
type movingBody struct {
	io.ReadCloser
	control *http.ResponseController
}

func (b *movingBody) Read(p []byte) (int, error) {
	if err := b.control.SetReadDeadline(time.Now().Add(StallTimeout)); err != nil {
		return 0, err
	}
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		// A deadline that passed while the upload is worked on would cancel the call.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
