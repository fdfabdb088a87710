package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// Checkpoint pins a ledger's history up to a position. It is kept elsewhere.
type Checkpoint struct {
	Ledger   string `json:"ledger"`
	Position uint64 `json:"position"`
	Hash     string `json:"hash"`
}

// Checkpoints holds millions of checkpoints compactly. The zero value has none.
type Checkpoints struct {
	// ledgers has the first two ledger ids that the checkpoints name. Two are enough to prove a mismatch.
	ledgers []string
	pins    []pin // in order
}

type pin struct {
	position uint64
	hash     [sha256.Size]byte
}

// Read adds a text of size bytes that holds one or more checkpoints, each a JSON object.
func (all *Checkpoints) Read(text io.Reader, size int64) error {
	const leastBytes = len(`{"ledger":"L","position":1,"hash":""}`) + 2*sha256.Size
	all.pins = slices.Grow(all.pins, int(size)/leastBytes)
	rows := textfile.NewRows(text, 1)
	for decoder, entry := jsontext.NewDecoder(rows), 1; ; entry++ {
		var c Checkpoint
		err := json.UnmarshalDecode(decoder, &c)
		if _, err := rows.End(decoder.InputOffset()); err != nil {
			return err
		}
		if err == io.EOF && entry > 1 {
			slices.SortFunc(all.pins, func(a, b pin) int { return cmp.Compare(a.position, b.position) })
			return nil
		}
		if err != nil || !all.add(c) {
			return fmt.Errorf("entry %d is not a checkpoint, with a ledger, a position and a hash; `ledgerctl audit checkpoint` prints one", entry)
		}
	}
}

// add keeps c, or returns false if c is not a valid checkpoint.
func (all *Checkpoints) add(c Checkpoint) bool {
	hash, err := hex.DecodeString(c.Hash)
	if err != nil || len(hash) != sha256.Size || c.Ledger == "" || c.Position == 0 {
		return false
	}
	if len(all.ledgers) < 2 && !slices.Contains(all.ledgers, c.Ledger) {
		all.ledgers = append(all.ledgers, c.Ledger)
	}
	all.pins = append(all.pins, pin{c.Position, [sha256.Size]byte(hash)})
	return true
}

// checkWithin refuses checkpoints that the chain between two heads cannot pass.
func (all Checkpoints) checkWithin(after, head events.Head) error {
	if len(all.pins) == 0 {
		return nil
	}
	for _, ledger := range all.ledgers {
		if ledger != head.Ledger && head.Position > 0 {
			return differs("the checkpoint is of ledger %s, and this is ledger %s", ledger, head.Ledger)
		}
	}
	switch first, last := all.pins[0].position, all.pins[len(all.pins)-1].position; {
	case first < after.Position:
		return fmt.Errorf("the backup starts after position %d, past the checkpoint at %d; add the backups before it", after.Position, first)
	case last > head.Position:
		return differs("the events end at position %d, short of the checkpoint at position %d", head.Position, last)
	}
	return nil
}

// pins is the checkpoints that a chain has yet to pass. The first list has a head that is
// known to be in the chain, and the second has the user's checkpoints.
type pins [2]Checkpoints

// newPins prepares to check the chain between two heads. The known head may be empty.
func newPins(known events.Head, given Checkpoints, after, head events.Head) (*pins, error) {
	p := &pins{1: given}
	if known.Position > 0 && !p[0].add(Checkpoint{known.Ledger, known.Position, known.Hash}) {
		return nil, differs("the server's head at position %d lacks a ledger or a hash", known.Position)
	}
	return p, cmp.Or(p[0].checkWithin(after, head), p[1].checkWithin(after, head), p.pass(after))
}

// pass compares a commit's head with the checkpoints at or before its position, and drops them.
func (p *pins) pass(head events.Head) error {
	for i := range p {
		for left := &p[i]; len(left.pins) > 0 && left.pins[0].position <= head.Position; left.pins = left.pins[1:] {
			next := &left.pins[0]
			if c := (Checkpoint{left.ledgers[0], next.position, hex.EncodeToString(next.hash[:])}); c.Position != head.Position || c.Hash != head.Hash {
				return &rewriteError{c, head.Hash}
			}
		}
	}
	return nil
}

// rewriteError is a checkpoint that a chain does not pass.
type rewriteError struct {
	Checkpoint
	found string
}

func (e *rewriteError) Unwrap() error { return ErrDiffers }

func (e *rewriteError) Error() string {
	return fmt.Sprintf("%v: history up to position %d has been rewritten: the checkpoint has hash %s, and the commit that holds that position has %s",
		ErrDiffers, e.Position, e.Hash, e.found)
}
