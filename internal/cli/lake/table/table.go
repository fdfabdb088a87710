// Package table is the vocabulary that the readers of Hive folders, Delta and
// Iceberg share: what a table's partitions hold now, and how they came to.
package table

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/partledger/partledger/partition"
)

// Field is one partition column and its value, which is empty for null.
type Field struct {
	Name, Value string
	// Kind is set where the table says that the value is a period, such as a month.
	Kind partition.Kind
	// Implied marks a field that follows from another, as a month does from a day.
	Implied bool
}

// Path spells fields as the folders that Hive would give them, without escapes.
func Path(fields []Field) string {
	var segments []string
	for _, f := range fields {
		if !f.Implied {
			segments = append(segments, f.Name+"="+f.Value)
		}
	}
	return strings.Join(segments, "/")
}

// Digest is a fingerprint of a set of files. It is a sum of their hashes, so
// the order in which they are added does not matter.
type Digest [2]uint64

// DigestOf is the fingerprint of one file: its name, and whatever changes when it is replaced.
func DigestOf(name, tag string, size, stamp int64) Digest {
	var scratch [256]byte
	text := binary.AppendVarint(binary.AppendVarint(scratch[:0], size), stamp)
	sum := sha256.Sum256(append(append(append(text, name...), 0), tag...))
	return Digest{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

func (d Digest) String() string { return fmt.Sprintf("listing:%016x%016x", d[0], d[1]) }

// Contents sums up some files.
type Contents struct {
	Files, Bytes int64
	Digest       Digest
	// Newest is when the newest file was written, if that is known.
	Newest time.Time
	// Rows counts the rows of the files, unless RowsUnknown is set.
	Rows        int64
	RowsUnknown bool
}

// Add takes in the contents of other files.
func (c *Contents) Add(other Contents) {
	c.Files, c.Bytes, c.Rows = c.Files+other.Files, c.Bytes+other.Bytes, c.Rows+other.Rows
	c.Digest = Digest{c.Digest[0] + other.Digest[0], c.Digest[1] + other.Digest[1]}
	c.Newest, c.RowsUnknown = Later(c.Newest, other.Newest), c.RowsUnknown || other.RowsUnknown
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Partition is the live files of a Delta or Iceberg table that share their partition values.
type Partition struct {
	Fields []Field
	// Folder holds one of the files, and is empty unless it is below the table's root.
	Folder string
	Contents
}

// Snapshot is a Delta or Iceberg table at its current version.
type Snapshot struct {
	// ID tells a table from an earlier one in the same place.
	ID string
	// Version is Delta's version number, or Iceberg's snapshot id.
	Version string
	// Columns are the fields that a new partition would have, without values.
	Columns    []Field
	Partitions []*Partition
	// Everywhere is what bears on every partition: Iceberg's unpartitioned delete files.
	Everywhere Contents
	// History goes back from the current version, as far as the log is kept.
	History func(context.Context) iter.Seq2[*Commit, error]
}

// Commit is one version of a table.
type Commit struct {
	Version, Parent string
	Time            time.Time
	// Changed lists the partitions whose rows it changed, so a compaction lists none.
	Changed [][]Field
	// ChangedAll is set where it may have changed any partition.
	ChangedAll bool
}

// Reader reads a table by its log. It keeps what it has read, so that a later
// call costs only what is new. It is not safe for concurrent use.
type Reader interface {
	// Read calls progress with the number of files of the log that it has read, and their total.
	Read(ctx context.Context, progress func(done, total int)) (*Snapshot, error)
}
