package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro/ocf"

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

// readRows visits the rows of an Avro file, and returns its size.
func readRows[Row any](ctx context.Context, s store.Store, name string, visit func(*ocf.Reader, *Row) error) (size int64, err error) {
	err = store.Read(ctx, s, name, func(file io.Reader) error {
		counted := &io.LimitedReader{R: file, N: math.MaxInt64}
		defer func() { size = math.MaxInt64 - counted.N }()
		reader, err := ocf.NewReader(counted)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }()
		for {
			var row Row
			if err := reader.Decode(&row); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			if err := visit(reader, &row); err != nil {
				return err
			}
		}
	})
	return size, err
}

func (v *view) readManifestList(ctx context.Context, of *snapshot) (manifests []manifestFile, err error) {
	if of.ManifestList == "" {
		return nil, errors.New("it has a snapshot without a manifest list, which is not read")
	}
	name, err := v.relative(v.store, of.ManifestList)
	if err != nil {
		return nil, err
	}
	_, err = readRows(ctx, v.store, name, func(_ *ocf.Reader, row *manifestFile) error {
		manifests = append(manifests, *row)
		return nil
	})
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
	size, err := readRows(ctx, v.store, name, func(reader *ocf.Reader, entry *manifestEntry) (err error) {
		if columns == nil {
			if columns, err = partitionColumns(reader); err != nil {
				return err
			}
		}
		values := make([]any, len(columns))
		for i, column := range columns {
			values[i] = entry.File.Partition[column]
		}
		v.addEntry(m, values, entry, cmp.Or(entry.SnapshotID, file.AddedSnapshotID))
		return nil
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

// partitionColumns lists the Avro names of a manifest's partition values, in
// order. They need not be the spec's names, as Avro allows fewer characters.
func partitionColumns(reader *ocf.Reader) ([]string, error) {
	type field struct {
		Name string         `json:"name"`
		Type jsontext.Value `json:"type"`
	}
	var record struct {
		Fields []field `json:"fields"`
	}
	err := json.Unmarshal(reader.Metadata()["avro.schema"], &record)
	for _, name := range []string{"data_file", "partition"} {
		at := slices.IndexFunc(record.Fields, func(f field) bool { return f.Name == name })
		if err != nil || at < 0 {
			return nil, cmp.Or(err, fmt.Errorf("the file is not a manifest, as it has no %s", name))
		}
		inner := record.Fields[at].Type
		record.Fields = nil
		err = json.Unmarshal(inner, &record)
	}
	names := make([]string, len(record.Fields))
	for i, f := range record.Fields {
		names[i] = f.Name
	}
	return names, err
}
