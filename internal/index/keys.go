package index

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/partledger/partledger/partition"
)

// The tables, by first byte. A versioned (@) key ends in the position that
// wrote it, newest first, and an empty value there says "gone". A row
// marked "now" belongs to a table of the present; see present.go.
const (
	tableArtifact   = 'A' // artifact @ → its keys
	tableBackfill   = 'B' // backfill @ → its trigger
	tableCommit     = 'C' // last position → the head there, and the owner of each event
	tableDerived    = 'D' // artifact → a mark, once any version has parents or a run
	tableEvent      = 'E' // owner, position → entry
	tableFlagged    = 'F' // artifact, position → nothing; versions that are or may become flagged
	tableFile       = 'f' // stored file's digest, artifact → nothing; a version of it names the file
	tableTrigger    = 'G' // trigger @ → its JSON
	tableChild      = 'H' // parent's position, child's position → child's artifact
	tableParents    = 'h' // space, version's position → its partition, and each parent's artifact and position
	tableRequest    = 'I' // sender, request id → position and owner of its event
	tableRunState   = 'J' // scope, run's creation @ → its RunEntry
	tableSeen       = 'K' // space, dimension, value @ → the value's text, and a partition that had it
	tableLandings   = 'L' // space, partition @ → the latest version's position
	tableLive       = 'n' // space, partition now → when it was written, and the latest version's position
	tableMember     = 'M' // set, key @ → its spans
	tableTally      = 'N' // artifact → tally
	tableOpenRun    = 'O' // run's creation → what a queue needs of it, while it is open
	tablePartition  = 'P' // space, partition now → as in tableLive, and the rest of that version, packed
	tableRunCounts  = 'Q' // scope @ → its runs by state
	tableRun        = 'R' // run id → position of its creation
	tableSet        = 'S' // set @ → a mark for each change
	tableTime       = 'T' // time, last position → nothing
	tableCause      = 'U' // version's position → its run's cause, if it is in a trigger's Build
	tableVersion    = 'V' // artifact, version id → position
	tableCitation   = 'W' // run id, version's position → its artifact
	tableDeleted    = 'X' // artifact, version's position @ → the deletion's JSON
	tableAtomic     = 'a' // an atomic batch's first position → its last
	tableLate       = 'l' // space, window's start @ → the position of its late event, until it has caught up
	tableTick       = 't' // trigger, what it is on, its output @ → the end of its last tick's windows
	tableTroubled   = 'u' // trigger, run's creation @ → that again, while the run has failed or had no output
	tableWaiver     = 'w' // space, partition @ → the position of its waiver or 0, and that of the cause
	tableByLastKey  = 'p' // space, last key's value, the other keys' now → as in tablePartition
	tableByValue    = 'v' // space, dimension, value, partition @ → a mark while it is live
	tableExpired    = 'x' // space, partition @ → the position of the newest version that expiry took
	tableSetUser    = 's' // set, artifact @ → a mark, once a key of the artifact has named the set
	tableTypeMark   = 'y' // type, block of positions → nothing
	tableSenderMark = 'z' // sender, block of positions → nothing
	tableZone       = 'Z' // zone, position → the record of its rules
	tableBuild      = 'Y' // space, trigger, its position, run's cause, version's position → its partition
)

// No part of a key holds a zero byte but the one that opens its version, so
// plain byte order serves, and Pebble can still tell versions of one key apart
// for its bloom filters and for stepping over old ones.
var comparer = func() *pebble.Comparer {
	c := *pebble.DefaultComparer
	c.Name = "partledger.versioned"
	c.Split = func(k []byte) int {
		if i := bytes.IndexByte(k, versionMark); i >= 0 {
			return i
		}
		return len(k)
	}
	c.ImmediateSuccessor = func(dst, prefix []byte) []byte { return append(append(dst, prefix...), textEnd) }
	return &c
}()

const (
	versionMark = 0x00
	textEnd     = 0x01
	textEscape  = 0x02

	versionWidth  = 9
	positionWidth = 7
	timeWidth     = 9
	rankWidth     = 3
)

// key is a key under construction. Its parts sort as their values do.
type key []byte

func newKey(table byte) key { return append(make(key, 0, 96), table) }

func (k key) text(s string) key {
	for i := range len(s) {
		if c := s[i]; c > textEscape {
			k = append(k, c)
		} else {
			k = append(k, textEscape, c+textEscape+1)
		}
	}
	return append(k, textEnd)
}

// numberMark opens a whole number. No text is written with these bytes, and all text sorts after them.
const numberMark = string(rune(textEscape)) + string(rune(textEscape))

// value writes the value of a text key so that it sorts as [partition.CompareText] has it.
// A number is its length, its digits, and then as many zeros as it began with.
func (k key) value(s string) key {
	digits, isNumber := partition.WholeNumber(s)
	if !isNumber {
		return k.text(s)
	}
	k = append(k, numberMark...).digits(uint64(len(digits)), rankWidth)
	return append(append(append(k, digits...), s[:len(s)-len(digits)]...), textEnd)
}

// readValue reads the value that opens encoded.
func readValue(encoded []byte) string { return string(appendValue(make([]byte, 0, 64), encoded)) }

func appendValue(dst, encoded []byte) []byte {
	number, isNumber := bytes.CutPrefix(encoded, []byte(numberMark))
	if !isNumber {
		return appendText(dst, encoded)
	}
	length, rest := readDigits(number[:rankWidth]), number[rankWidth:bytes.IndexByte(number, textEnd)]
	return append(append(dst, rest[length:]...), rest[:length]...)
}

// digits writes n in base 128, each byte with its high bit set.
func (k key) digits(n uint64, width int) key {
	for shift := 7 * (width - 1); shift >= 0; shift -= 7 {
		k = append(k, byte(n>>shift)|0x80)
	}
	return k
}

func (k key) position(n uint64) key { return k.digits(n, positionWidth) }

func (k key) time(t time.Time) key { return k.digits(uint64(t.UnixMicro()+1<<62), timeWidth) }

// at makes k a versioned key.
func (k key) at(position uint64) key {
	return binary.BigEndian.AppendUint64(append(k, versionMark), ^position)
}

// end is the first key past all that begin with k.
func (k key) end() key {
	for i := len(k) - 1; i >= 0; i-- {
		if k[i] < 0xFF {
			return append(k[:i:i], k[i]+1)
		}
	}
	return nil
}

// fork returns k such that appending to it leaves k's other users alone.
func (k key) fork() key { return append(make(key, 0, len(k)+48), k...) }

func splitVersion(k []byte) (prefix []byte, position uint64) {
	cut := len(k) - versionWidth
	return k[:cut], ^binary.BigEndian.Uint64(k[cut+1:])
}

// samePrefix reports whether two rows are versions of one key.
func samePrefix(a, b []byte) bool {
	return bytes.Equal(a[:len(a)-versionWidth], b[:len(b)-versionWidth])
}

func readDigits(encoded []byte) (n uint64) {
	for _, c := range encoded {
		n = n<<7 | uint64(c&0x7F)
	}
	return n
}

// trailingPosition reads the position that ends an unversioned key.
func trailingPosition(k []byte) uint64 { return readDigits(k[len(k)-positionWidth:]) }

func readTime(encoded []byte) time.Time {
	return time.UnixMicro(int64(readDigits(encoded[:timeWidth])) - 1<<62).UTC()
}

// readText reads the text that opens encoded.
func readText(encoded []byte) string { return string(appendText(make([]byte, 0, 64), encoded)) }

func appendText(dst, encoded []byte) []byte {
	for i := 0; encoded[i] != textEnd; i++ {
		c := encoded[i]
		if c == textEscape {
			i++
			c = encoded[i] - textEscape - 1
		}
		dst = append(dst, c)
	}
	return dst
}

// Values are numbers and length-prefixed fields.

func appendField[T ~string | ~[]byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

type fields []byte

func (f *fields) number() uint64 {
	n, width := binary.Uvarint(*f)
	*f = (*f)[width:]
	return n
}

func (f *fields) field() []byte {
	n := f.number()
	field := (*f)[:n]
	*f = (*f)[n:]
	return field
}

func readNumber(value []byte) uint64 {
	n, _ := binary.Uvarint(value)
	return n
}
