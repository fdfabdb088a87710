// Package iceberg reads which files of an Iceberg table are live, and which
// snapshots changed their rows, from the table's metadata and manifests.
package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// Reader implements [table.Reader].
type Reader struct {
	store store.Store
	// pinned names the metadata file to read, if the user chose one.
	pinned string
	// manifests holds each *manifest of the current snapshot by its path, and commits each *table.Commit by its snapshot's id.
	manifests, commits sync.Map
}

// NewReader reads the table at a store's root. Without a metadata file's path, it finds the newest.
func NewReader(s store.Store, metadataFile string) *Reader {
	return &Reader{store: s, pinned: metadataFile}
}

// view is the table as one metadata file describes it.
type view struct {
	*Reader
	*metadata
	specsByID map[int]partitionSpec
	snapshots map[int64]*snapshot
}

// Read implements [table.Reader].
func (r *Reader) Read(ctx context.Context, progress func(done, total int)) (*table.Snapshot, error) {
	result, err := r.read(ctx, progress)
	if err != nil {
		return nil, fmt.Errorf("the Iceberg table %s: %w", r.store.URI(), err)
	}
	return result, nil
}

func (r *Reader) read(ctx context.Context, progress func(done, total int)) (result *table.Snapshot, err error) {
	v := &view{Reader: r, snapshots: map[int64]*snapshot{}}
	if r.pinned != "" {
		v.metadata, err = readMetadata(ctx, r.store, r.pinned)
	} else {
		v.metadata, err = findMetadata(ctx, r.store)
	}
	if err != nil {
		return nil, err
	}
	v.specsByID = v.specs()
	for _, s := range v.Snapshots {
		v.snapshots[s.ID] = s
	}
	result = &table.Snapshot{ID: v.UUID, History: v.history}
	spec := v.specsByID[v.DefaultSpecID]
	result.Columns, err = spec.fields(make([]any, len(spec.Fields)))
	if err = cmp.Or(v.check(), err); err != nil || v.CurrentSnapshotID == nil || *v.CurrentSnapshotID == -1 {
		return result, err
	}
	current := v.snapshots[*v.CurrentSnapshotID]
	if current == nil {
		return nil, fmt.Errorf("its current snapshot, %d, is not in its metadata", *v.CurrentSnapshotID)
	}
	result.Version = strconv.FormatInt(current.ID, 10)
	return result, v.addPartitions(ctx, current, result, progress)
}

func (v *view) addPartitions(ctx context.Context, current *snapshot, result *table.Snapshot, progress func(done, total int)) error {
	files, err := v.readManifestList(ctx, current)
	if err != nil {
		return err
	}
	partitions, inUse := map[string]*table.Partition{}, map[any]bool{}
	done := 0
	for m, err := range table.FetchAll(ctx, files, v.readManifest) {
		if err != nil {
			return err
		}
		for _, part := range m.parts {
			fields, err := v.fieldsOf(m, part)
			if err != nil {
				return err
			}
			if len(fields) == 0 && part.deletes {
				result.Everywhere.Add(part.live)
				continue
			}
			name := fmt.Sprintf("%#v", fields)
			if partitions[name] == nil {
				partitions[name] = &table.Partition{Fields: fields}
			}
			partitions[name].Add(part.live)
			partitions[name].Folder = cmp.Or(partitions[name].Folder, part.folder)
		}
		inUse[files[done].Path], done = true, done+1
		progress(done, len(files))
	}
	v.manifests.Range(func(path, _ any) bool {
		if !inUse[path] {
			v.manifests.Delete(path)
		}
		return true
	})
	result.Partitions = slices.DeleteFunc(slices.Collect(maps.Values(partitions)), func(p *table.Partition) bool { return p.Files == 0 })
	return nil
}

func (v *view) fieldsOf(m *manifest, part *manifestPart) ([]table.Field, error) {
	spec, found := v.specsByID[m.specID]
	if !found || len(spec.Fields) != len(part.values) {
		return nil, fmt.Errorf("a manifest does not fit its partition spec, %d", m.specID)
	}
	return spec.fields(part.values)
}

// history follows the current snapshot's ancestors, so it leaves out other branches and what was rolled back.
func (v *view) history(ctx context.Context) iter.Seq2[*table.Commit, error] {
	var ancestors []*snapshot
	for id := v.CurrentSnapshotID; id != nil && v.snapshots[*id] != nil && len(ancestors) < len(v.snapshots); id = v.snapshots[*id].ParentID {
		ancestors = append(ancestors, v.snapshots[*id])
	}
	return table.FetchAll(ctx, ancestors, v.readCommit)
}

func (v *view) readCommit(ctx context.Context, s *snapshot) (*table.Commit, error) {
	if known, found := v.commits.Load(s.ID); found {
		return known.(*table.Commit), nil
	}
	commit := &table.Commit{Version: strconv.FormatInt(s.ID, 10), Time: time.UnixMilli(s.Timestamp)}
	if s.ParentID != nil {
		commit.Parent = strconv.FormatInt(*s.ParentID, 10)
	}
	// By the specification, a replace rewrites files and leaves the table's rows as they were.
	if s.Summary.Operation != "replace" {
		if err := v.addChanges(ctx, s, commit); err != nil {
			return nil, err
		}
	}
	v.commits.Store(s.ID, commit)
	return commit, nil
}

func (v *view) addChanges(ctx context.Context, s *snapshot, commit *table.Commit) error {
	files, err := v.readManifestList(ctx, s)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.AddedSnapshotID != nil && *file.AddedSnapshotID != s.ID {
			continue
		}
		m, err := v.readManifest(ctx, file)
		if err != nil {
			return err
		}
		for _, part := range m.parts {
			fields, err := v.fieldsOf(m, part)
			if err != nil {
				return err
			}
			if part.changed {
				commit.Changed, commit.ChangedAll = append(commit.Changed, fields), commit.ChangedAll || len(fields) == 0 && part.deletes
			}
		}
	}
	return nil
}
