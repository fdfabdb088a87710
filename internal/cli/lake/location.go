package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/lake/delta"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/iceberg"
	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// Options is what an import and a sync share.
type Options struct {
	Artifact string
	Maps     []KeyMap
	Exclude  hive.Excludes
	// URIPrefix goes before each path to make its uri, in place of the location.
	URIPrefix string
	// Fire lets all new versions fire triggers.
	Fire bool
	// Progress, if set, is told how far a stage has come. A total of 0 is unknown.
	Progress func(stage string, done, total int)
}

func (o *Options) progress(stage string, done, total int) {
	if o.Progress != nil {
		o.Progress(stage, done, total)
	}
}

// location is where one table lies, in whichever format.
type location struct {
	hive.Scanner
	options *Options
	// rootKeys are the KEY=VALUE folders at the end of the location itself.
	rootKeys string
	// base is the uri of the root.
	base string
	// metadataFile is the Iceberg metadata file that the user named, if any.
	metadataFile string
	readers      map[hive.Format]table.Reader
}

// IsMetadataFile reports whether a path names an Iceberg table by one of its metadata files.
func IsMetadataFile(name string) bool {
	return iceberg.IsMetadataFile(name) && path.Base(path.Dir(filepath.ToSlash(name))) == "metadata"
}

func openLocation(name string, options *Options) (l *location, err error) {
	l = &location{options: options}
	if IsMetadataFile(name) {
		l.metadataFile = "metadata/" + filepath.Base(name)
		name = cmp.Or(name[:len(name)-len(l.metadataFile)], ".")
	}
	if l.Store, err = store.Open(name); err != nil {
		return nil, err
	}
	l.Exclude, l.Progress = options.Exclude, func(entries int) { options.progress("listing", entries, 0) }
	l.rootKeys, l.base = l.RootKeys(), cmp.Or(options.URIPrefix, l.Store.URI())
	l.readers = map[hive.Format]table.Reader{hive.Delta: delta.NewReader(l.Store), hive.Iceberg: iceberg.NewReader(l.Store, l.metadataFile)}
	return l, nil
}

// uri names a folder, or with "" the root.
func (l *location) uri(folder string) string {
	if folder == "" {
		return l.base
	}
	return joinURI(l.base, folder)
}

// formerURI is the uri that earlier releases gave a folder. They escaped a local
// path, so that query engines could not open it.
func (l *location) formerURI(folder string) string {
	if local, isLocal := strings.CutPrefix(l.base, "file://"); isLocal && l.options.URIPrefix == "" {
		return (&url.URL{Scheme: "file", Path: path.Join("/", local, folder)}).String()
	}
	return joinURI(l.base, folder)
}

// below returns the paths below the root that a version's uri may mean: as it
// is written, and as [location.formerURI] wrote it. It has none for a uri elsewhere.
func (l *location) below(uri string) (paths []string) {
	if name, found := store.Below(l.base, uri); found {
		paths = append(paths, name)
	}
	if plain := hive.Unescape(uri); plain != uri && strings.HasPrefix(uri, "file:") {
		if name, found := store.Below(l.base, plain); found {
			paths = append(paths, name)
		}
	}
	return paths
}

// fields reads a folder's keys, with those of the root.
func (l *location) fields(folder string) ([]table.Field, error) {
	if l.rootKeys != "" {
		folder = l.rootKeys + "/" + folder
	}
	return hive.Fields(folder)
}

// readTable reads a Delta or Iceberg table. It returns nil for plain folders.
func (l *location) readTable(ctx context.Context) (*table.Snapshot, error) {
	found, err := findTable(ctx, l.Store)
	switch {
	case l.metadataFile != "":
		found = &hive.TableError{Format: hive.Iceberg}
	case err != nil:
		return nil, err
	case found == nil:
		return nil, l.checkNotInsideTable(ctx)
	case l.readers[found.Format] == nil:
		return nil, found
	}
	if l.Marker != "" {
		return nil, fmt.Errorf("--marker is for plain folders, and %s is in the %s format, whose log says when a write is done", l.Store.URI(), found.Format)
	}
	snapshot, err := l.readers[found.Format].Read(ctx, func(done, total int) { l.options.progress("reading the log", done, total) })
	if err == nil {
		slices.SortFunc(snapshot.Partitions, func(a, b *table.Partition) int {
			return slices.CompareFunc(a.Fields, b.Fields, func(a, b table.Field) int { return strings.Compare(a.Value, b.Value) })
		})
	}
	return snapshot, err
}

// findTable returns the table whose root is the store's, or nil. Where a table
// has two formats, the one that is written first comes first here.
func findTable(ctx context.Context, s store.Store) (*hive.TableError, error) {
	for _, prefix := range []string{".hoodie/", "_delta_log/", "metadata/"} {
		err := s.Walk(ctx, prefix, func(entry store.Entry) error {
			if found := hive.Recognize(entry.Path); found != nil && found.Root == "" {
				found.Root = s.URI()
				return found
			}
			return nil
		})
		if found, isTable := errors.AsType[*hive.TableError](err); isTable {
			return found, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// checkNotInsideTable refuses one partition's folder of a table that has a log, and Iceberg's data folder.
func (l *location) checkNotInsideTable(ctx context.Context) error {
	for s := l.Store; s.Parent() != nil; s = s.Parent() {
		if name := path.Base(s.URI()); !hive.IsKeyed(name) && name != "data" {
			break
		}
		// Credentials may be good for the location alone.
		if found, err := findTable(ctx, s.Parent()); found != nil {
			return found
		} else if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
