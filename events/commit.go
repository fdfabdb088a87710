package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is the newest commit format that this code writes and reads. A commit
// carries the lowest format that its events need, so servers of an earlier
// release can follow the log until a newer feature is used.
const Format = 2

// ErrChain marks a commit that cannot follow the ones before it. A follower
// must stop: trying again will not help.
var ErrChain = errors.New("the log cannot be followed")

// Head is the end of a chain of commits. The zero Head is an empty ledger.
type Head struct {
	Ledger   string    `json:"ledger"`
	Position uint64    `json:"position"`
	Hash     string    `json:"hash"`
	Time     time.Time `json:"time,omitzero"`
	// Commits counts the commits, and so is the last one's stream sequence.
	Commits uint64 `json:"commits"`
	// Cursor is the position up to which triggers have made their runs.
	Cursor uint64 `json:"cursor,omitzero"`
}

// Commit is one message of the log: events stored together. Its hash is the
// SHA-256 of Data.
type Commit struct {
	Format int    `json:"format"`
	Ledger string `json:"ledger"`
	// Prev is the previous commit's hash; the first commit has none.
	Prev   string `json:"prev"`
	Cursor uint64 `json:"cursor"`

	Events []*Event `json:"-"`
	// Data is the commit's JSON, on one line.
	Data []byte `json:"-"`
	// Head is the end of the chain with this commit in it.
	Head Head `json:"-"`
}

// Seal chains events, whose positions, times and Raw are set, after h. It
// makes one commit, or several where one message would not hold them.
func (h Head) Seal(events []*Event, cursor uint64) []*Commit {
	if h.Ledger == "" {
		h.Ledger = NewID()
	}
	var commits []*Commit
	for len(events) > 0 {
		count, size := 1, len(events[0].Raw)
		for count < len(events) && size+len(events[count].Raw) < MaxCommitBytes {
			size += len(events[count].Raw) + 1
			count++
		}
		commit := &Commit{Ledger: h.Ledger, Prev: h.Hash, Cursor: max(cursor, h.Cursor), Events: events[:count]}
		for _, event := range commit.Events {
			commit.Format = max(commit.Format, event.Format())
		}
		commit.encode(size)
		h = commit.end(h)
		commits, events = append(commits, commit), events[count:]
	}
	return commits
}

func (c *Commit) encode(eventBytes int) {
	data := fmt.Appendf(make([]byte, 0, eventBytes+192), `{"format":%d,"ledger":"%s","prev":"%s","cursor":%d,"events":[`,
		c.Format, c.Ledger, c.Prev, c.Cursor)
	for _, event := range c.Events {
		data = append(append(data, event.Raw...), ',')
	}
	c.Data = append(data[:len(data)-1], ']', '}')
}

// end sets and returns the commit's Head.
func (c *Commit) end(before Head) Head {
	last := c.Events[len(c.Events)-1]
	c.Head = Head{
		Ledger: c.Ledger, Position: last.Position, Hash: Hash(c.Data), Time: last.Time,
		Commits: before.Commits + 1, Cursor: c.Cursor,
	}
	return c.Head
}

// Hash is the hash of a commit's bytes.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Next decodes data and checks that it is the commit after h. The commit
// keeps data. Its error wraps [ErrChain].
func (h Head) Next(data []byte) (*Commit, error) {
	commit, err := DecodeCommit(data)
	if err != nil {
		return nil, h.broken("%v", err)
	}
	return commit, h.Link(commit)
}

// Link checks that a decoded commit follows h, and sets its Head. Its error
// wraps [ErrChain].
func (h Head) Link(c *Commit) error {
	if h.Commits > 0 && c.Ledger != h.Ledger {
		return h.broken("it belongs to ledger %s, not %s", c.Ledger, h.Ledger)
	}
	if c.Prev != h.Hash {
		return h.broken("it follows hash %q, but the commit before it has hash %q", c.Prev, h.Hash)
	}
	position, clock := h.Position, h.Time
	for _, event := range c.Events {
		position++
		switch kind := event.Type.Info(); {
		case event.Position != position:
			return h.broken("it holds position %d where %d belongs", event.Position, position)
		case event.Time.Before(clock):
			return h.broken("time goes backwards at position %d", position)
		case kind.Format == 0:
			return h.broken("position %d has the unknown type %q", position, event.Type)
		case kind.hasOutcome != nil && !kind.hasOutcome(event):
			return h.broken("the %s at position %d lacks its outcome", event.Type, position)
		case event.Format() > c.Format:
			return h.broken("the %s at position %d needs format %d, and the commit has format %d", event.Type, position, event.Format(), c.Format)
		}
		clock = event.Time
	}
	c.end(h)
	return nil
}

func (h Head) broken(format string, args ...any) error {
	return fmt.Errorf("%w: commit %d, at position %d: %s", ErrChain, h.Commits+1, h.Position+1, fmt.Sprintf(format, args...))
}

// DecodeCommit reads a commit without placing it in a chain, so that many can
// be decoded at once and then passed to [Head.Link]. The commit keeps data.
func DecodeCommit(data []byte) (*Commit, error) {
	if commit := decodeUsualCommit(data); commit != nil {
		return commit, nil
	}
	return decodeAnyCommit(data)
}

func decodeAnyCommit(data []byte) (*Commit, error) {
	wire := struct {
		*Commit
		Events eventList `json:"events"`
	}{Commit: &Commit{Data: data}, Events: eventList{data: data}}
	// The hash vouches for the bytes, so the search for repeated names is spared.
	err := json.Unmarshal(data, &wire, jsontext.AllowDuplicateNames(true))
	commit := wire.Commit
	commit.Events = wire.Events.events
	switch {
	case commit.Format > Format:
		return nil, fmt.Errorf("it has format %d, and this program reads up to %d; upgrade it", commit.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("it is not a commit: %w", err)
	case commit.Format < 1 || commit.Ledger == "" || len(commit.Events) == 0:
		return nil, errors.New("it is not a commit: it lacks a format, a ledger id or events")
	}
	return commit, nil
}

// eventList decodes events while noting where each lies in data.
type eventList struct {
	data   []byte
	events []*Event
}

func (l *eventList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '[' {
		return errors.Join(errors.New("events is not an array"), err)
	}
	for decoder.PeekKind() != ']' {
		start, event := decoder.InputOffset(), new(Event)
		if err := json.UnmarshalDecode(decoder, event); err != nil {
			return err
		}
		event.decoded(bytes.TrimLeft(l.data[start:decoder.InputOffset()], ", \t\r\n"))
		l.events = append(l.events, event)
	}
	_, err := decoder.ReadToken()
	return err
}
