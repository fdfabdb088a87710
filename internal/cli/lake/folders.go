package lake

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// skipped counts what a reading of folders passed over.
type skipped struct {
	nulls, empty, stray, staging, hidden hive.Tally
}

// notes explains the hidden folders only where nothing else was found, as most lakes have some.
func (s *skipped) notes(foundAny bool) (notes []string) {
	s.nulls.Note(&notes, "skipped the null partition, as a key cannot be null")
	s.empty.Note(&notes, "skipped folders that hold no data file")
	s.stray.Note(&notes, "skipped places with files outside any leaf folder")
	s.staging.Note(&notes, "skipped folders with a write under way")
	if !foundAny && s.hidden.Count > 0 {
		notes = append(notes, "skipped hidden folders, such as "+s.hidden.First+"; to read one, give it as the location")
	}
	return notes
}

// isLeaf reports whether a folder could be a partition, and counts it if it could not.
func (s *skipped) isLeaf(name string, parent, hasData, occupied bool) bool {
	switch {
	case parent && hasData:
		s.stray.Add(name)
	case !parent && !occupied:
		s.empty.Add(name)
	}
	return !parent && occupied
}

func hasNull(fields []table.Field) bool {
	return slices.ContainsFunc(fields, func(f table.Field) bool { return f.Value == "" })
}

// addFolder adds r with the keys that a slash-separated path names.
func (s *Source) addFolder(r record, folder string) error {
	fields, err := hive.Fields(folder)
	switch {
	case err != nil:
		s.faults.Add(s.place(&r), err)
	case hasNull(fields):
		s.skipped.nulls.Add(folder)
	default:
		r.fields = toFields(fields)
		return s.add(r)
	}
	return nil
}

// ReadLocation reads a table in a folder or at an s3:// URI: a version for each
// KEY=VALUE folder that holds data, or each partition of a Delta or Iceberg table.
func ReadLocation(ctx context.Context, name string, options Options) (*Source, error) {
	l, err := openLocation(name, &options)
	if err != nil {
		return nil, err
	}
	source := &Source{name: name, layout: byFolders, formerURI: l.formerURI}
	snapshot, err := l.readTable(ctx)
	if snapshot != nil {
		err = source.addTable(l, snapshot)
	} else if err == nil {
		err = source.addFolders(ctx, l)
	}
	if err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}

func (s *Source) addFolders(ctx context.Context, l *location) error {
	listing, err := l.Scan(ctx)
	if err != nil {
		return err
	}
	s.skipped.stray, s.skipped.hidden = listing.Stray, listing.Hidden
	for _, folder := range listing.Sorted() {
		name := path.Join(l.rootKeys, folder.Path)
		if !s.skipped.isLeaf(name, folder.Parent, folder.Files > 0, folder.Files > 0 || folder.Staging) {
			continue
		}
		if folder.Staging {
			s.skipped.staging.Add(name)
		} else if err := s.addFolder(record{folder: folder.Path, uri: l.uri(folder.Path)}, name); err != nil {
			return err
		}
	}
	return nil
}

// addTable gives each partition the table's own uri, as its folder also holds files that are no longer live.
func (s *Source) addTable(l *location, snapshot *table.Snapshot) error {
	s.layout, s.table = byLog, snapshot
	for _, p := range snapshot.Partitions {
		if l.Exclude.Match(table.Path(p.Fields)) {
			continue
		}
		r := record{uri: l.base, fields: toFields(p.Fields)}
		if hive.IsKeyed(p.Folder[strings.LastIndexByte(p.Folder, '/')+1:]) {
			r.folder = p.Folder
		}
		if err := s.add(r); err != nil {
			return err
		}
	}
	return nil
}

// toFields leaves out the nulls.
func toFields(from []table.Field) []field {
	fields := make([]field, 0, len(from))
	for _, f := range from {
		if f.Value != "" {
			fields = append(fields, field{name: f.Name, value: f.Value})
		}
	}
	return fields
}
