package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// pass is one comparison of the lake with the ledger.
type pass struct {
	*Syncer
	// scope is the folders to compare, or nil for the whole table. Only a whole pass deletes.
	scope map[string]bool

	// position is the ledger's before the listing. What has landed since may be newer than what was listed.
	position uint64
	// began and listed are the start and the end of the listing, by the store's clock.
	began, listed time.Time
	// Of snapshot and listing, one is set.
	snapshot *table.Snapshot
	listing  *hive.Listing

	resolver *resolver
	// parts is the lake's partitions, until they are found to be unchanged.
	parts map[fingerprint]*part
	// absent is the ledger's partitions at this location that the lake lacks, of live in all.
	absent []*part
	live   int
	// lastSynced is the newest live version that a sync made, if any.
	lastSynced *events.Version

	landings, deletions []*part
	skipped             skipped
	faults              textfile.Faults
	report              Report
}

// part is one partition as a pass sees it.
type part struct {
	// Folder is what the lake holds. For a Delta or Iceberg table it has only Contents.
	*hive.Folder
	// The key of a folder is parsed again where it is needed, as most folders are unchanged.
	key partition.Key
	// excluded marks a partition of a table that is neither to land nor to be deleted.
	excluded bool
	*versions
	// adopted is set where it lands as part of the first sync.
	adopted bool
}

func keyID(key partition.Key) fingerprint {
	var text strings.Builder
	for _, coord := range key {
		text.WriteString(coord.Text)
		text.WriteByte(0)
	}
	return fingerprintOf(text.String())
}

func (p *pass) list(ctx context.Context) (err error) {
	if p.position, err = p.client.Position(ctx); err != nil {
		return err
	}
	started := time.Now()
	if p.scope != nil {
		p.listing, err = p.location.ScanFolders(ctx, p.scope)
	} else if p.snapshot, err = p.location.readTable(ctx); p.snapshot == nil && err == nil {
		p.listing, err = p.location.Scan(ctx)
	}
	// The store's clock is known only once it has answered.
	p.listed = p.location.Store.Now()
	p.began = p.listed.Add(-time.Since(started))
	return err
}

func (p *pass) covers(folder string) bool { return p.scope == nil || hive.Within(folder, p.scope) }

// plan decides what to write. It writes nothing.
func (p *pass) plan(ctx context.Context) (err error) {
	if p.snapshot != nil {
		err = p.takeTable(ctx)
	} else {
		err = p.takeFolders(ctx)
	}
	if err != nil {
		return err
	}
	if len(p.parts) > MaxRecords {
		return errTooMany
	}
	p.report.Notes = append(p.skipped.notes(true), p.resolver.notes()...)
	usable := len(p.parts) > 0
	if p.scope == nil {
		if err := p.dropUnchanged(ctx); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{p.readVersions, p.planLandings, p.planDeletions} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	// One bad folder must not stop a watch from following all the others.
	if err := p.faults.Err(); err != nil && (!p.watching || !p.started && !usable) {
		return fmt.Errorf("%w\nnothing was written; --exclude leaves a folder out", err)
	} else if err != nil {
		p.report.Notes = append(p.report.Notes, "skipped "+err.Error())
	}
	return nil
}

func (p *pass) takeTable(ctx context.Context) (err error) {
	if p.resolver, err = newTableResolver(ctx, p.client, &p.options.Options, p.location.base, p.snapshot); err != nil {
		return err
	}
	for _, from := range p.snapshot.Partitions {
		name := table.Path(from.Fields)
		excluded := p.location.Exclude.Match(name)
		key, _, err := p.resolver.parse(toFields(from.Fields))
		switch {
		case err == nil:
			id := keyID(key)
			if p.parts[id] == nil {
				p.parts[id] = &part{Folder: &hive.Folder{Contents: p.snapshot.Everywhere}, key: key, excluded: true}
			}
			if !excluded {
				p.parts[id].Add(from.Contents)
				p.parts[id].excluded = false
			}
		case excluded:
		case errors.Is(err, errNoValue):
			p.skipped.nulls.Add(name)
		default:
			p.faults.Add(name, err)
		}
	}
	return nil
}

func isOccupied(f *hive.Folder) bool { return f != nil && (f.Files > 0 || f.Marked || f.Staging) }

func (p *pass) takeFolders(ctx context.Context) (err error) {
	p.skipped.stray, p.skipped.hidden = p.listing.Stray, p.listing.Hidden
	p.noteAbsentFolders()
	leaves := slices.DeleteFunc(p.listing.Sorted(), func(f *hive.Folder) bool {
		return !p.covers(f.Path) || !p.skipped.isLeaf(cmp.Or(f.Path, p.location.rootKeys), f.Parent, f.Files > 0, isOccupied(f))
	})
	empty := (&Source{name: p.location.Store.URI(), layout: byFolders, formerURI: p.location.formerURI, skipped: p.skipped}).nothingFound()
	if len(leaves) == 0 {
		return empty
	}
	p.resolver, err = newResolver(ctx, p.client, &p.options.Options, byFolders, func() ([]table.Field, string, error) {
		for _, f := range leaves {
			if fields, err := p.location.fields(f.Path); err == nil && !hasNull(fields) && (f.Files > 0 || f.Marked) {
				return fields, p.location.uri(f.Path), nil
			}
		}
		return nil, "", empty
	})
	if err != nil {
		return err
	}
	for _, f := range leaves {
		p.takeFolder(f)
	}
	return nil
}

func (p *pass) takeFolder(f *hive.Folder) {
	key, err := p.folderKey(f.Path)
	rival := p.parts[keyID(key)]
	switch {
	case errors.Is(err, errNoValue):
		p.skipped.nulls.Add(f.Path)
	case err != nil && f.Staging: // a job has begun above the partitions that it will make
		p.report.Waiting++
	case err != nil && f.Files == 0:
		p.skipped.empty.Add(f.Path)
	case err != nil:
		p.faults.Add(p.location.uri(f.Path), err)
	case rival != nil:
		p.faults.Add(p.location.uri(f.Path), errSecondFolder(key, p.location.uri(rival.Path)))
		rival.excluded = true
	default:
		p.parts[keyID(key)] = &part{Folder: f}
	}
}

func errSecondFolder(key partition.Key, other string) error {
	return fmt.Errorf("%s is also in %s; give one table at a time", key, other)
}

func (p *pass) folderKey(folder string) (partition.Key, error) {
	fields, err := p.location.fields(folder)
	if err != nil {
		return nil, err
	}
	if hasNull(fields) {
		return nil, errNoValue
	}
	key, _, err := p.resolver.parse(toFields(fields))
	return key, err
}

// dropUnchanged reads the ledger's partitions once. It leaves in parts only
// those that need a closer look, and finds those that the lake lacks.
func (p *pass) dropUnchanged(ctx context.Context) error {
	done := 0
	for version, err := range p.client.Partitions(ctx, p.options.Artifact, client.Query{PageSize: pageSize}) {
		if client.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		if done++; done%pageSize == 0 {
			p.options.progress("comparing", done, 0)
		}
		if isSynced(&version) && (p.lastSynced == nil || version.Position > p.lastSynced.Position) {
			p.lastSynced = new(version)
		}
		id, here := keyID(version.Partitions), p.location.below(version.URI) != nil
		if here {
			p.live++
		}
		switch found := p.parts[id]; {
		case found == nil && here:
			p.absent = append(p.absent, &part{Folder: &hive.Folder{}, key: version.Partitions})
		case found != nil && here && !found.Staging && p.isRecordedBy(found, &version):
			delete(p.parts, id)
			p.report.Unchanged++
		}
	}
	return nil
}

// isRecordedBy reports whether a version at this location is sure to stand for a partition's present files.
func (p *pass) isRecordedBy(found *part, version *events.Version) bool {
	if isSynced(version) {
		return version.Digest == found.Digest.String() && p.location.isAt(version.URI, found.Path)
	}
	// A table's rows can change with no new file, so only its log can tell.
	return p.snapshot == nil && (!isImported(version) || version.Deleted != nil) && version.Time.After(found.Newest)
}

func (l *location) isAt(uri, folder string) bool { return slices.Contains(l.below(uri), folder) }

// candidates lists what is left of parts, in the order of their keys' text.
func (p *pass) candidates() []*part {
	parts := slices.DeleteFunc(slices.Collect(maps.Values(p.parts)), func(found *part) bool { return found.excluded })
	slices.SortFunc(parts, func(a, b *part) int {
		return slices.CompareFunc(a.key, b.key, func(a, b partition.Coord) int {
			return cmp.Or(a.Window.Start.Compare(b.Window.Start), strings.Compare(a.Text, b.Text))
		})
	})
	return parts
}
