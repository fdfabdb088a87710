package backup

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// batchBytes is about how much one goroutine decodes at a time.
const batchBytes = 256 << 10

// batch is consecutive lines, being decoded in the background.
type batch struct {
	lines [][]byte
	// unread is why there are no more lines.
	unread error
	// commits holds the lines up to the first that fails, with undecoded.
	commits   []*events.Commit
	undecoded error
	done      chan struct{}
}

func (r *Reader) readBatch(most uint64) *batch {
	b := &batch{done: make(chan struct{})}
	for size := 0; size < batchBytes && uint64(len(b.lines)) < most; {
		var line []byte
		if line, b.unread = r.readLine(); b.unread != nil {
			break
		}
		b.lines, size = append(b.lines, line), size+len(line)+1
	}
	go b.decode()
	return b
}

func (b *batch) decode() {
	defer close(b.done)
	for _, line := range b.lines {
		var commit *events.Commit
		if commit, b.undecoded = events.DecodeCommit(line); b.undecoded != nil {
			return
		}
		b.commits = append(b.commits, commit)
	}
}

// readCommits decodes several batches ahead, and links them in order.
func (r *Reader) readCommits(visit func([]*events.Commit) error) error {
	chain := chain{Header: r.Header, head: r.After}
	ahead := min(runtime.GOMAXPROCS(0), 8) + 1
	var queue []*batch
	for left := r.Head.Commits - r.After.Commits; left > 0 || len(queue) > 0; queue = queue[1:] {
		for left > 0 && len(queue) < ahead {
			b := r.readBatch(left)
			if queue, left = append(queue, b), left-uint64(len(b.lines)); b.unread != nil {
				left = 0
			}
		}
		if err := chain.link(queue[0]); err != nil {
			return err
		}
		if visit != nil {
			if err := visit(queue[0].commits); err != nil {
				return err
			}
		}
	}
	return chain.checkEnd()
}

// chain is the commits linked so far.
type chain struct {
	Header
	// head is that of the last commit, and first its first position.
	head  events.Head
	first uint64
}

// line is the number of the last commit's line.
func (c *chain) line() uint64 { return c.head.Commits - c.After.Commits + 1 }

func (c *chain) positions() string {
	if c.first == c.head.Position {
		return fmt.Sprintf("position %d", c.first)
	}
	return fmt.Sprintf("positions %d to %d", c.first, c.head.Position)
}

func (c *chain) link(b *batch) error {
	<-b.done
	for _, commit := range b.commits {
		if err := c.head.Link(commit); err != nil {
			return c.explain(commit, err)
		}
		c.first, c.head = c.head.Position+1, commit.Head
	}
	if b.undecoded != nil {
		var other record
		if json.Unmarshal(b.lines[len(b.commits)], &other) == nil && other.Error != "" {
			return gaveUp(other.Error)
		}
		return faultAt(c.line()+1, "position %d should come here, but %v", c.head.Position+1, b.undecoded)
	}
	if b.unread != nil {
		return fmt.Errorf("%w; its events reach position %d of %d", b.unread, c.head.Position, c.Head.Position)
	}
	return nil
}

// explain names the commit at fault, which for an edit is the one before the broken link.
func (c *chain) explain(next *events.Commit, err error) error {
	switch found := next.Events[0].Position; {
	case found != c.head.Position+1:
		return faultAt(c.line()+1, "position %d should come here, not %d; events are missing or out of order", c.head.Position+1, found)
	case next.Prev != c.head.Hash && c.first > 0 && next.Ledger == c.head.Ledger:
		return faultAt(c.line(), "the commit of %s does not have the hash that the next one names; one of the two has been changed", c.positions())
	}
	return faultAt(c.line()+1, "%s", strings.TrimPrefix(err.Error(), events.ErrChain.Error()+": "))
}

func (c *chain) checkEnd() error {
	switch {
	case c.head.Equal(c.Head):
		return nil
	case c.first == 0:
		return faultAt(1, "the header contradicts itself")
	}
	return faultAt(c.line(), "the last commit, of %s, is not the one that the header names; one of the two has been changed", c.positions())
}
