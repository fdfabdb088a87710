package index

import (
	"encoding/binary"
	"time"

	"github.com/partledger/partledger/events"
)

// recordCommit writes the commit's head, then its events' owners as runs of
// (count, owner). Those put the owners' separate histories back in one order.
func (tx *Tx) recordCommit(commit *events.Commit) {
	head := commit.Head
	value := appendField(appendField(tx.value[:0], head.Ledger), head.Hash)
	for _, n := range []uint64{uint64(head.Time.UnixMicro()), head.Commits, head.Cursor, uint64(len(commit.Events))} {
		value = binary.AppendUvarint(value, n)
	}
	for rest := commit.Events; len(rest) > 0; {
		owner, count := ownerOf(rest[0]), 1
		for count < len(rest) && ownerOf(rest[count]) == owner {
			count++
		}
		value, rest = appendField(binary.AppendUvarint(value, uint64(count)), owner), rest[count:]
	}
	tx.set(tx.key(tableCommit).position(head.Position), value)
	tx.set(tx.key(tableTime).time(head.Time).position(head.Position), nil)
}

// commitRow is a stored commit: its head, and its events' owners from position first on.
type commitRow struct {
	head   events.Head
	first  uint64
	owners fields
}

func readCommit(it *iterator) commitRow {
	stored := fields(it.Value())
	head := events.Head{Position: trailingPosition(it.Key()), Ledger: string(stored.field()), Hash: string(stored.field())}
	head.Time = time.UnixMicro(int64(stored.number())).UTC()
	head.Commits = stored.number()
	head.Cursor = stored.number()
	first := head.Position - stored.number() + 1
	return commitRow{head, first, stored}
}

// stretch is consecutive positions, first to last, with one owner.
type stretch struct {
	owner       string
	first, last uint64
}

func (c commitRow) stretches(dst []stretch) []stretch {
	for position := c.first; len(c.owners) > 0; {
		count := c.owners.number()
		dst = append(dst, stretch{string(c.owners.field()), position, position + count - 1})
		position += count
	}
	return dst
}

func (v View) withCommits(use func(*iterator) error) error {
	return v.iterate(newKey(tableCommit), newKey(tableCommit).end(), use)
}

// Head is the end of the commit that holds the view's position.
func (v View) Head() (head events.Head, err error) {
	if v.position == 0 {
		return head, nil
	}
	err = v.withCommits(func(it *iterator) error {
		if it.SeekGE(newKey(tableCommit).position(v.position)) {
			head = readCommit(it).head
		}
		return nil
	})
	return head, err
}

func (v View) lastHead() (head events.Head, err error) {
	err = v.withCommits(func(it *iterator) error {
		if it.Last() {
			head = readCommit(it).head
		}
		return nil
	})
	return head, err
}
