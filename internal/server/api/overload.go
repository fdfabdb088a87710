package api

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/partledger/partledger/events"
)

// What one server takes on at once. Together they bound its memory.
const (
	MaxWatchers       = 1000
	MaxWaitingClaims  = 1000
	MaxTransfers      = 32
	MaxBodyBytes      = 32 << 20
	MaxAnswerBytes    = 64 << 20
	MaxHeavyReads     = 8
	MaxQueuedReads    = 1000
	heavyReadPatience = 10 * time.Second

	// A body or answer this small is not counted: the number of connections
	// bounds them, and they get through while large ones are refused.
	smallBodyBytes   = 4 << 10
	smallAnswerBytes = 16 << 10
)

// StallTimeout is how long a request may take to arrive, and how long an
// upload or an answer may stand still.
const StallTimeout = 30 * time.Second

// quota is an amount that calls take from, and give back when they end.
type quota struct {
	limit   int64
	refusal error
	used    atomic.Int64
}

func newQuota(limit int64, what string) *quota {
	return &quota{limit: limit, refusal: events.Problemf(http.StatusTooManyRequests, "this server is at its limit of %s; try again shortly", what)}
}

func (q *quota) take(amount int64) error {
	if q.used.Add(amount) > q.limit {
		q.give(amount)
		return q.refusal
	}
	return nil
}

func (q *quota) give(amount int64) { q.used.Add(-amount) }

// capacity is one server's quotas.
type capacity struct {
	watchers, claims, transfers, bodies, answers, queuedReads *quota
	heavyReads                                                chan struct{}
}

func newCapacity() capacity {
	return capacity{
		watchers:    newQuota(MaxWatchers, "1,000 watchers"),
		claims:      newQuota(MaxWaitingClaims, "1,000 waiting claims"),
		transfers:   newQuota(MaxTransfers, "32 file or backup transfers"),
		bodies:      newQuota(MaxBodyBytes, "32 MiB of requests under way"),
		answers:     newQuota(MaxAnswerBytes, "64 MiB of answers under way"),
		queuedReads: newQuota(MaxQueuedReads, "1,000 queued reads"),
		heavyReads:  make(chan struct{}, MaxHeavyReads),
	}
}

// pageBytes is where a page ends. Pages shrink as slow readers fill the quota
// of answers, so that lists go on being served.
func (c *capacity) pageBytes() int {
	free := c.answers.limit - c.answers.used.Load()
	return int(min(max(free/4, smallAnswerBytes), events.MaxPageBytes))
}

// seatsOf is the quota of a route whose calls last long, or nil.
func (c *capacity) seatsOf(pattern string) *quota {
	switch _, path, _ := strings.Cut(pattern, " "); {
	case path == "/v1/watch":
		return c.watchers
	case strings.HasSuffix(path, "/claim"):
		return c.claims
	case strings.HasPrefix(path, "/v1/files"), strings.HasPrefix(path, "/v1/backup"), strings.HasPrefix(path, "/v1/restore"),
		strings.HasPrefix(path, "/v1/audit"):
		return c.transfers
	default:
		return nil
	}
}

// isLight reports whether a read finds one small thing, however large the ledger.
func isLight(pattern string) bool {
	for _, end := range []string{"/head", "/schema", "/latest", "/versions/{id}", "/sets/{set}/{key...}"} {
		if strings.HasSuffix(pattern, end) {
			return true
		}
	}
	return false
}

// held is what a call must give back.
type held struct {
	seat      *quota
	bodyBytes int64
	turn      bool
}

// takeSeat admits a call that lasts long.
func (c *call) takeSeat(seats *quota) error {
	if seats == nil {
		return nil
	}
	if err := seats.take(1); err != nil {
		return err
	}
	if c.held.seat = seats; seats == c.server.capacity.transfers {
		// net/http must go on seeing its own body, to know how much of it is left.
		upload := *c.request
		upload.Body = &movingBody{c.request.Body, http.NewResponseController(c.response)}
		c.request = &upload
	}
	return nil
}

// reserveBody makes the room for the call's body at least that size, until it ends.
func (c *call) reserveBody(size int64) error {
	if size <= max(smallBodyBytes, c.held.bodyBytes) {
		return nil
	}
	err := c.server.capacity.bodies.take(size - c.held.bodyBytes)
	if err == nil {
		c.held.bodyBytes = size
	}
	return err
}

// awaitTurn waits until few enough heavy reads are being worked out.
func (c *call) awaitTurn() error {
	capacity := &c.server.capacity
	select {
	case capacity.heavyReads <- struct{}{}:
	default:
		if err := capacity.queuedReads.take(1); err != nil {
			return err
		}
		defer capacity.queuedReads.give(1)
		select {
		case capacity.heavyReads <- struct{}{}:
		case <-c.ctx().Done():
			return c.ctx().Err()
		case <-time.After(heavyReadPatience):
			return events.Unavailable("this server is busy with other reads; try again shortly")
		}
	}
	c.held.turn = true
	return nil
}

func (c *call) endTurn() {
	if c.held.turn {
		c.held.turn = false
		<-c.server.capacity.heavyReads
	}
}

// sendCounted trades a heavy read's turn for room in the quota of answers, so
// that a slow reader holds up no other read. A write's answer is always sent.
func (c *call) sendCounted(status int, body []byte) error {
	if size := int64(len(body)); c.held.turn && size > smallAnswerBytes {
		if err := c.server.capacity.answers.take(size); err != nil {
			return err
		}
		defer c.server.capacity.answers.give(size)
	}
	c.endTurn()
	send(c.response, status, jsonType, body)
	return nil
}

var errAnswerTooLarge = events.TooLarge("the answer would be past the limit of 64 MiB; ask for less")

// answerBuffer stops an answer from being built for which there could never be room.
type answerBuffer struct{ held bytes.Buffer }

func (b *answerBuffer) Write(p []byte) (int, error) {
	if b.held.Len()+len(p) > MaxAnswerBytes {
		return 0, errAnswerTooLarge
	}
	return b.held.Write(p)
}

func (c *call) release() {
	c.endTurn()
	if c.held.seat != nil {
		c.held.seat.give(1)
	}
	if c.held.bodyBytes > 0 {
		c.server.capacity.bodies.give(c.held.bodyBytes)
	}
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
