package audit

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io"
	"os"
	"slices"
)

// A comparison holds what the log says of each key against what others claim.
// Notes on keys are dealt by hash into temporary files, and each file is then
// settled by itself, so memory stays bounded however many keys there are.
type comparison struct {
	// seed is random for each run, so that nobody can forge a value to match a sum.
	seed   maphash.Seed
	shards []*spool
	buffer []byte
}

const (
	eventsPerShard = 100_000
	maxShards      = 200 // within any system's limit on open files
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

// sum stands for a value. Zero is no value.
type sum uint64

func newComparison(events uint64) (*comparison, error) {
	c := &comparison{seed: maphash.MakeSeed()}
	for range min(events/eventsPerShard+1, maxShards) {
		shard, err := newSpool()
		if err != nil {
			return nil, errors.Join(err, c.close())
		}
		c.shards = append(c.shards, shard)
	}
	return c, nil
}

func (c *comparison) close() (err error) {
	for _, shard := range c.shards {
		err = cmp.Or(err, shard.close())
	}
	return err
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
	c.shards[maphash.Bytes(c.seed, key)%uint64(len(c.shards))].write(c.buffer)
}

// keyState is all the notes on one key, added up.
type keyState struct {
	// logged is the key's last value, given at position.
	logged   sum
	position uint64
	// due is its value at the view's checkpoint, and moved whether the log changes it afterwards.
	due   sum
	moved bool
	// viewed is the view's entry, if inView. A late one must be a value that the log gave afterwards.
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
			s.due = value
		} else {
			s.moved, s.lateFound = true, s.lateFound || value == s.viewed
		}
	}
}

// viewIsRight allows for a projector at work: overwriting a key takes it out of a scan.
func (s *keyState) viewIsRight() bool {
	switch {
	case s.late:
		return s.lateFound || s.viewed == s.due
	case s.inView:
		return s.viewed == s.due
	}
	return s.due == 0 || s.moved
}

// settle visits every key, in no order. checkpoints has the position of each table's view.
func (c *comparison) settle(checkpoints [tables]uint64, visit func(t table, key string, state *keyState)) error {
	places, states := map[string]int{}, []keyState{}
	for _, shard := range c.shards {
		notes, err := shard.rewind()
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

// spool is a temporary file that is written, then read once.
type spool struct {
	file *os.File
	out  *bufio.Writer
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "ledgerctl-audit-")
	if err != nil {
		return nil, err
	}
	return &spool{file, bufio.NewWriterSize(file, 32<<10)}, nil
}

// write keeps any error for rewind.
func (s *spool) write(data []byte) { _, _ = s.out.Write(data) }

func (s *spool) rewind() (*bufio.Reader, error) {
	if err := s.out.Flush(); err != nil {
		return nil, err
	}
	_, err := s.file.Seek(0, io.SeekStart)
	return bufio.NewReaderSize(s.file, 256<<10), err
}

func (s *spool) close() error { return errors.Join(s.file.Close(), os.Remove(s.file.Name())) }
