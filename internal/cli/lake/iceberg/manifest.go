package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// The statuses of a manifest's entry.
const (
	statusExisting = 0
	statusDeleted  = 2
)

// manifestFile is a row of a manifest list.
type manifestFile struct {
	Path            string `avro:"manifest_path"`
	Length          int64  `avro:"manifest_length"`
	SpecID          int    `avro:"partition_spec_id"`
	AddedSnapshotID *int64 `avro:"added_snapshot_id"`
}

// manifestEntry is a row of a manifest.
type manifestEntry struct {
	Status     int    `avro:"status"`
	SnapshotID *int64 `avro:"snapshot_id"`
	File       struct {
		// Content is 0 for data, and otherwise a kind of delete file.
		Content   int            `avro:"content"`
		Path      string         `avro:"file_path"`
		Partition map[string]any `avro:"partition"`
		Rows      int64          `avro:"record_count"`
		Size      int64          `avro:"file_size_in_bytes"`
		// Offset tells apart the deletion vectors that share a file.
		Offset *int64 `avro:"content_offset"`
	} `avro:"data_file"`
}

func (v *view) readManifestList(ctx context.Context, of *snapshot) (manifests []manifestFile, err error) {
	if of.ManifestList == "" {
		return nil, errors.New("it has a snapshot without a manifest list, which is not read")
	}
	name, err := v.relative(v.store, of.ManifestList)
	if err != nil {
		return nil, err
	}
	_, err = readRows(ctx, v.store, name, func(_ any, row *manifestFile) { manifests = append(manifests, *row) })
	return manifests, err
}

// manifest is what one manifest says of each partition. It never changes, so it is read once.
type manifest struct {
	specID int
	parts  map[string]*manifestPart
}

type manifestPart struct {
	// values are in the order of the spec's fields.
	values []any
	folder string
	live   table.Contents
	// changed is set where the snapshot that wrote the manifest added or deleted a file of the partition.
	changed bool
	// deletes is set where the files are delete files, which a manifest never mixes with data.
	deletes bool
}

func (v *view) readManifest(ctx context.Context, file manifestFile) (*manifest, error) {
	if known, found := v.manifests.Load(file.Path); found {
		return known.(*manifest), nil
	}
	name, err := v.relative(v.store, file.Path)
	if err != nil {
		return nil, err
	}
	m := &manifest{specID: file.SpecID, parts: map[string]*manifestPart{}}
	var columns []string
	size, err := readRows(ctx, v.store, name, func(schema any, entry *manifestEntry) {
		// These need not be the spec's names, as Avro allows fewer characters.
		if columns == nil {
			columns = fieldNames(schema, "data_file", "partition")
		}
		values := make([]any, len(columns))
		for i, column := range columns {
			values[i] = entry.File.Partition[column]
		}
		v.addEntry(m, values, entry, cmp.Or(entry.SnapshotID, file.AddedSnapshotID))
	})
	// A file that is cut between two blocks is still sound Avro.
	if err == nil && size < file.Length {
		err = fmt.Errorf("%s has %d of its %d bytes; if the table is being copied, try again", name, size, file.Length)
	}
	if err != nil {
		return nil, err
	}
	v.manifests.Store(file.Path, m)
	return m, nil
}

func (v *view) addEntry(m *manifest, values []any, entry *manifestEntry, addedBy *int64) {
	file := &entry.File
	name := fmt.Sprintf("%#v", values)
	part := m.parts[name]
	if part == nil {
		part = &manifestPart{values: values, deletes: file.Content != 0}
		if below, found := store.Below(v.Location, file.Path); found && !part.deletes {
			part.folder = path.Dir(below)
		}
		m.parts[name] = part
	}
	if part.changed = part.changed || entry.Status != statusExisting; entry.Status == statusDeleted {
		return
	}
	contents := table.Contents{Digest: table.DigestOf(file.Path, "", file.Size, *cmp.Or(file.Offset, new(int64))), RowsUnknown: part.deletes}
	if !part.deletes {
		contents.Files, contents.Bytes, contents.Rows = 1, file.Size, file.Rows
	}
	if addedBy != nil && v.snapshots[*addedBy] != nil {
		contents.Newest = time.UnixMilli(v.snapshots[*addedBy].Timestamp)
	}
	part.live.Add(contents)
}
