// Package delta reads which files of a Delta table are live, and which commits
// changed their rows, from the table's transaction log.
package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// Reader implements [table.Reader].
type Reader struct {
	store store.Store
	// state is the table after the commit numbered version, whose file is last.
	state   *state
	version int64
	last    store.Entry

	mutex sync.Mutex
	// summaries is by the commit's entry, so that a table made anew shares none with the old one.
	summaries map[store.Entry]*summary
}

// NewReader reads the table at a store's root.
func NewReader(s store.Store) *Reader {
	return &Reader{store: s, summaries: map[store.Entry]*summary{}}
}

// Read implements [table.Reader].
func (r *Reader) Read(ctx context.Context, progress func(done, total int)) (*table.Snapshot, error) {
	log, err := listLog(ctx, r.store)
	if err != nil {
		return nil, err
	}
	// What the log has dropped is forgotten, so that a long watch does not grow.
	kept := map[store.Entry]*summary{}
	for _, entry := range log.commits {
		if summary := r.summaries[entry]; summary != nil {
			kept[entry] = summary
		}
	}
	r.summaries = kept
	var cs columns
	if err = r.catchUp(ctx, log, progress); err == nil {
		err = r.state.check()
	}
	if err == nil {
		cs, err = r.state.columns()
	}
	if err != nil {
		return nil, fmt.Errorf("the Delta table %s: %w", r.store.URI(), err)
	}
	snapshot := &table.Snapshot{ID: r.state.metadata.ID, Version: strconv.FormatInt(log.head, 10), Partitions: r.state.partitions(cs)}
	snapshot.Columns, _ = cs.fields(nil)
	snapshot.History = func(ctx context.Context) iter.Seq2[*table.Commit, error] { return r.history(ctx, log, cs) }
	return snapshot, nil
}

func (r *Reader) catchUp(ctx context.Context, log *logFiles, progress func(done, total int)) error {
	if r.state == nil || r.last.Path == "" || log.commits[r.version] != r.last || r.version < log.oldestUnbroken() {
		if err := r.restart(ctx, log); err != nil {
			return err
		}
	}
	versions, done := log.after(r.version), 0
	for actions, err := range table.FetchAll(ctx, versions, func(ctx context.Context, version int64) ([]*action, error) {
		return r.readCommit(ctx, log.commits[version])
	}) {
		if err != nil {
			return err
		}
		r.state.applyCommit(actions)
		r.remember(log.commits[versions[done]], actions)
		r.version, r.last, done = versions[done], log.commits[versions[done]], done+1
		progress(done, len(versions))
	}
	return nil
}

// restart loads the newest checkpoint that can be read, as the very newest may be half written.
func (r *Reader) restart(ctx context.Context, log *logFiles) (failure error) {
	r.state = nil
	for _, version := range log.starts() {
		loaded, err := r.readCheckpoint(ctx, log.checkpoints[version])
		if err == nil {
			r.state, r.version, r.last = loaded, version, log.commits[version]
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	return cmp.Or(failure, fmt.Errorf("its log lacks version %d, and has no checkpoint after it; if the log is being written or copied, try again", log.oldestUnbroken()-1))
}

func (r *Reader) readCheckpoint(ctx context.Context, files []string) (*state, error) {
	loaded, files := newState(), slices.Clone(files)
	for i := 0; i < len(files); i++ {
		err := readActions(ctx, r.store, files[i], func(a *action) {
			if loaded.take(a); a.Sidecar != nil && a.Sidecar.Path != "" {
				if name := logFolder + "_sidecars/" + path.Base(hive.Unescape(a.Sidecar.Path)); !slices.Contains(files, name) {
					files = append(files, name)
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if len(files) > 0 && (loaded.protocol == nil || loaded.metadata == nil) {
		return nil, errors.New(files[0] + " has no protocol or no metaData")
	}
	return loaded, nil
}

func (r *Reader) readCommit(ctx context.Context, entry store.Entry) (actions []*action, err error) {
	err = readActions(ctx, r.store, entry.Path, func(a *action) { actions = append(actions, a) })
	return actions, err
}

func (r *Reader) remember(entry store.Entry, actions []*action) {
	summary := summarize(entry, actions)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.summaries[entry] = summary
}

// summary is what is remembered of a commit.
type summary struct {
	time time.Time
	// changed has the partition values of each partition whose rows changed. A removal need not give them.
	changed map[string]map[string]string
}

func summarize(entry store.Entry, actions []*action) *summary {
	s := &summary{time: entry.Modified, changed: map[string]map[string]string{}}
	for _, a := range actions {
		if a.CommitInfo != nil && a.CommitInfo.Timestamp > 0 {
			s.time = time.UnixMilli(a.CommitInfo.Timestamp)
		}
		if file := cmp.Or(a.Add, a.Remove); file != nil && file.DataChange {
			s.changed[file.groupName()] = file.PartitionValues
		}
	}
	return s
}

func (r *Reader) summary(entry store.Entry) *summary {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.summaries[entry]
}

func (r *Reader) history(ctx context.Context, log *logFiles, cs columns) iter.Seq2[*table.Commit, error] {
	versions := log.after(log.oldestUnbroken() - 1)
	slices.Reverse(versions)
	return table.FetchAll(ctx, versions, func(ctx context.Context, version int64) (*table.Commit, error) {
		entry := log.commits[version]
		if r.summary(entry) == nil {
			actions, err := r.readCommit(ctx, entry)
			if err != nil {
				return nil, err
			}
			r.remember(entry, actions)
		}
		summary := r.summary(entry)
		commit := &table.Commit{Version: strconv.FormatInt(version, 10), Parent: strconv.FormatInt(version-1, 10), Time: summary.time}
		for _, values := range summary.changed {
			fields, whole := cs.fields(values)
			commit.Changed, commit.ChangedAll = append(commit.Changed, fields), commit.ChangedAll || !whole
		}
		return commit, nil
	})
}
