package repair

import (
	"bytes"
	"fmt"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/streamfile"
)

// openingBytes is more than comes before the events in a commit.
const openingBytes = 160

// chain follows the hash chain through stored messages, without decoding their events.
type chain struct {
	commits uint64
	hash    string
	last    []byte
}

func (c *chain) add(m streamfile.Message) error {
	if m.Sequence != c.commits+1 {
		return fmt.Errorf("commit %d comes where commit %d belongs", m.Sequence, c.commits+1)
	}
	if !bytes.Contains(m.Data[:min(len(m.Data), openingBytes)], []byte(`"prev":"`+c.hash+`"`)) {
		// Another program may have spelled the commit differently.
		if commit, err := events.DecodeCommit(m.Data); err != nil || commit.Prev != c.hash {
			return fmt.Errorf("commit %d does not continue the hash chain", m.Sequence)
		}
	}
	c.commits, c.hash, c.last = m.Sequence, events.Hash(m.Data), m.Data
	return nil
}

func (c *chain) head() (events.Head, error) {
	if c.commits == 0 {
		return events.Head{}, nil
	}
	return events.HeadOf(c.commits, c.last)
}
