package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrDamaged marks an index whose files are not as they were written. The
// remedy is [SetAside], and catching up from the log.
var ErrDamaged = errors.New("the index is damaged")

func damaged(cause error) error { return fmt.Errorf("%w: %v", ErrDamaged, cause) }

// Damage returns a context that ends, with an [ErrDamaged] as its cause, once any read has met damage.
func (ix *Index) Damage() context.Context { return ix.saving.damage }

// explainOpenFailure tells damage from trouble that a new index would have too, such as a full disk.
func explainOpenFailure(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno != syscall.EIO && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return damaged(err)
}

// Tables returns the paths of the files that hold the index's rows. A compaction may remove any of them at any time.
func (ix *Index) Tables() (paths []string, err error) {
	levels, err := ix.db.SSTables()
	for _, table := range slices.Concat(levels...) {
		paths = append(paths, filepath.Join(ix.dir, layoutVersion, table.BackingSSTNum.String()+".sst"))
	}
	return paths, err
}

// CheckTable checks every checksum in the content of one of [Index.Tables].
// Pebble's own check leaves out the blocks that hold older values.
func CheckTable(content []byte) error {
	file, err := sstable.NewSimpleReadable(vfs.NewMemFile(content))
	if err != nil {
		return err
	}
	options := pebbleOptions(nil)
	options.Logger = pebble.DefaultLogger
	options.EnsureDefaults()
	table, err := sstable.NewReader(context.Background(), file, options.MakeReaderOptions())
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	layout, err := table.Layout()
	if err != nil {
		return err
	}
	blocks := slices.Concat(layout.Index, layout.ValueBlock,
		[]block.Handle{layout.TopIndex, layout.RangeDel, layout.RangeKey, layout.ValueIndex, layout.Properties, layout.MetaIndex})
	for _, data := range layout.Data {
		blocks = append(blocks, data.Handle)
	}
	for _, filter := range layout.Filter {
		blocks = append(blocks, filter.Handle)
	}
	for _, handle := range blocks {
		if handle.Length == 0 {
			continue
		}
		if handle.Offset+handle.Length+block.TrailerLen > uint64(len(content)) {
			return errors.New("it is cut short")
		}
		if err := block.ValidateChecksum(table.BlockReader().ChecksumType(), content[handle.Offset:], handle); err != nil {
			return err
		}
	}
	return nil
}
