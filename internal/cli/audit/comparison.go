package audit

import (
	"bufio"
	"encoding/binary"
	"hash/maphash"
	"io"
	"slices"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// A comparison checks the value that the log gives each key against the values in the views
// and the server's answers. Each value is written as a note to a shard, chosen by the key's
// hash. The shards are then compared one at a time, so memory stays bounded however many keys
// there are.
type comparison struct {
	zones zoneReplay
	// seed is random for each run, so that nobody can forge a value to match a sum.
	seed   maphash.Seed
	shards []*textfile.Spool
	buffer []byte
}

const (
	eventsPerShard  = 100_000
	maxShards       = 200 // within any system's limit on open files
	spoolMemory     = 32 << 10
	readBufferBytes = 256 << 10
)

// table is the first byte of a key: what sort of thing it names.
type table byte

// The first tables are the KV views, in the order of bucket.Views.
const (
	latestTable table = iota
	schemaTable
	artifactTable
	memberTable
	triggerTable
	runTable
	waiverTable
	zoneTable
	tables
)

// source says who gives a key a value. For one key they come in this order.
type source byte

const (
	fromView source = iota
	// fromViewLate is an entry written after the view's checkpoint.
	fromViewLate
	fromLog
	fromServer
)

// sum is the checksum of a value. Zero means that there is no value.
type sum uint64

func newComparison(events uint64) *comparison {
	c := &comparison{seed: maphash.MakeSeed()}
	for range min(events/eventsPerShard+1, maxShards) {
		c.shards = append(c.shards, &textfile.Spool{Memory: spoolMemory})
	}
	return c
}

func (c *comparison) close() {
	for _, shard := range c.shards {
		shard.Close()
	}
}

func (c *comparison) sum(value []byte) sum {
	if value == nil {
		return 0
	}
	return sum(maphash.Bytes(c.seed, value) | 1)
}

// A note is its source, position, sum and the key's length; then the table and the key.
const noteHeader = 1 + 8 + 8 + 4

// note records that a source gives a key a value, or none for nil. Only the log gives a position.
func (c *comparison) note(from source, t table, key, value []byte, position uint64) {
	b := binary.LittleEndian.AppendUint64(append(c.buffer[:0], byte(from)), position)
	b = binary.LittleEndian.AppendUint64(b, uint64(c.sum(value)))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(key)+1))
	c.buffer = append(append(b, byte(t)), key...)
	// Reading the shard reports a failed write.
	_, _ = c.shards[maphash.Bytes(c.seed, key)%uint64(len(c.shards))].Write(c.buffer)
}

// keyState combines all the notes on one key.
type keyState struct {
	// logged is the key's last value, given at position.
	logged   sum
	position uint64
	// atCheckpoint is the key's value at the view's checkpoint. changedLater is set if the log changes it afterwards.
	atCheckpoint sum
	changedLater bool
	// viewed is the view's entry, if inView. An entry is late if it was written after the view's
	// checkpoint, and lateFound is set if the log gives the key that value after the checkpoint.
	viewed                  sum
	inView, late, lateFound bool
	answered                sum
}

func (s *keyState) add(from source, value sum, position, checkpoint uint64) {
	switch from {
	case fromView, fromViewLate:
		s.viewed, s.inView, s.late = value, true, from == fromViewLate
	case fromServer:
		s.answered = value
	case fromLog:
		s.logged, s.position = value, position
		if position <= checkpoint {
			s.atCheckpoint = value
		} else {
			s.changedLater, s.lateFound = true, s.lateFound || value == s.viewed
		}
	}
}

// viewIsRight allows for a projector that writes during the scan, which may then miss an overwritten key.
func (s *keyState) viewIsRight() bool {
	switch {
	case s.late:
		return s.lateFound || s.viewed == s.atCheckpoint
	case s.inView:
		return s.viewed == s.atCheckpoint
	}
	return s.atCheckpoint == 0 || s.changedLater
}

// eachKey visits every key, in no order. checkpoints has the position of each table's view.
func (c *comparison) eachKey(checkpoints [tables]uint64, visit func(t table, key string, state *keyState)) error {
	places, states := map[string]int{}, []keyState{}
	for _, shard := range c.shards {
		var err error
		notes := bufio.NewReaderSize(shard.Reader(), readBufferBytes)
		for err == nil {
			var header [noteHeader]byte
			if _, err = io.ReadFull(notes, header[:]); err != nil {
				break
			}
			size := int(binary.LittleEndian.Uint32(header[17:]))
			c.buffer = slices.Grow(c.buffer[:0], size)[:size]
			_, err = io.ReadFull(notes, c.buffer)
			place, known := places[string(c.buffer)]
			if !known {
				place, states = len(states), append(states, keyState{})
				places[string(c.buffer)] = place
			}
			position, value := binary.LittleEndian.Uint64(header[1:]), sum(binary.LittleEndian.Uint64(header[9:]))
			states[place].add(source(header[0]), value, position, checkpoints[c.buffer[0]])
		}
		if err != io.EOF {
			return err
		}
		for key, place := range places {
			visit(table(key[0]), key[1:], &states[place])
		}
		clear(places)
		states = states[:0]
	}
	return nil
}
