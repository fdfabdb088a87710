package lake

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/partition"
)

// The id of a version says what made it. A first sync gives syncPrefix only to
// its last version, so one that is killed midway is still the first when it is run again.
const (
	syncPrefix  = "sync-"
	adoptPrefix = "sync0-"
)

// The attrs of a synced version.
const (
	attrFiles        = "files"
	attrBytes        = "bytes"
	attrRows         = "rows"
	attrTableID      = "table_id"
	attrTableVersion = "table_version"
)

// goneReason tells the deletions of a sync from those of a person, which a sync does not undo.
const goneReason = "sync: gone from the lake"

const (
	pageSize = 2000
	// maxLookups is the most partitions whose versions are asked for one by one, however small the artifact.
	maxLookups = 200
	// versionsPerLookup is about how many versions can be listed in the time of one such request.
	versionsPerLookup = 30
)

func isSynced(v *events.Version) bool {
	return strings.HasPrefix(v.ID, syncPrefix) || strings.HasPrefix(v.ID, adoptPrefix)
}

func isImported(v *events.Version) bool { return strings.HasPrefix(v.ID, importPrefix) }

// versions is what a pass needs of one partition's past.
type versions struct {
	// latest is the live version, and baseline the newest that names this location, even if it is deleted.
	latest, baseline *events.Version
	// overtaken is set where the partition has changed in the ledger since the listing began.
	overtaken bool
	// removable lists, newest first, the versions to delete if the partition is gone.
	removable []string
}

// readVersions looks into the past of each partition that may need an event.
func (p *pass) readVersions(ctx context.Context) (err error) {
	wanted := map[fingerprint]*part{}
	for id, found := range p.parts {
		if found.excluded {
			continue
		}
		if found.key == nil && p.snapshot == nil {
			if found.key, err = p.folderKey(found.Path); err != nil {
				return err
			}
		}
		wanted[id] = found
	}
	for _, lost := range p.absent {
		wanted[keyID(lost.key)] = lost
	}
	lookUp := len(wanted) <= max(maxLookups, p.live/versionsPerLookup)
	for _, one := range wanted {
		one.versions = new(versions)
		// The ledger may refuse to select a partition that its keys do not allow.
		lookUp = lookUp && p.resolver.check(one.key) == nil
	}
	if !lookUp {
		done := 0
		return p.eachVersion(ctx, nil, func(v *events.Version) bool {
			if done++; done%pageSize == 0 {
				p.options.progress("reading versions", done, 0)
			}
			if one := wanted[keyID(v.Partitions)]; one != nil {
				p.takeVersion(one, v)
			}
			return true
		})
	}
	for _, err := range table.FetchAll(ctx, slices.Collect(maps.Values(wanted)), func(ctx context.Context, one *part) (struct{}, error) {
		return struct{}{}, p.eachVersion(ctx, one.key, func(v *events.Version) bool {
			p.takeVersion(one, v)
			return one.latest == nil || one.baseline == nil || p.parts[keyID(one.key)] == nil
		})
	}) {
		if err != nil {
			return err
		}
	}
	return nil
}

// eachVersion visits the versions of one partition, or with nil of all, newest first, until visit returns false.
func (p *pass) eachVersion(ctx context.Context, key partition.Key, visit func(*events.Version) bool) error {
	if p.resolver.inferred && len(key) > 0 { // an artifact without keys takes no selection
		return nil
	}
	query := client.Query{Deleted: true, PageSize: pageSize}
	if key != nil {
		query.Where, query.PageSize = key.Selection(), 50
	}
	for version, err := range p.client.Versions(ctx, p.options.Artifact, query) {
		if client.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		if !version.Flagged && !visit(&version) {
			break
		}
	}
	return nil
}

// takeVersion must see a partition's versions newest first.
func (p *pass) takeVersion(one *part, v *events.Version) {
	if !v.Partitions.Equal(one.key) {
		return
	}
	here := p.location.below(v.URI) != nil
	one.overtaken = one.overtaken || v.Position > p.position || v.Deleted != nil && v.Deleted.Position > p.position
	if one.baseline == nil && here {
		one.baseline = v
	}
	if v.Deleted != nil {
		return
	}
	if one.latest == nil {
		one.latest = v
	}
	// A producer's version goes too where it would otherwise come back, and name files that are gone.
	if isOurs := func(v *events.Version) bool { return isSynced(v) || isImported(v) }; isOurs(v) && (here || isOurs(one.latest)) || here && isOurs(one.latest) {
		one.removable = append(one.removable, v.ID)
	}
}

// isFirstSync reports whether no sync of the artifact has yet recorded all that it found.
func (p *pass) isFirstSync(ctx context.Context) (first bool, err error) {
	if p.started || p.lastSynced != nil && strings.HasPrefix(p.lastSynced.ID, syncPrefix) {
		return false, nil
	}
	first = true
	err = p.eachVersion(ctx, nil, func(v *events.Version) bool {
		first = !strings.HasPrefix(v.ID, syncPrefix) || v.Position > p.position
		return first
	})
	return first, err
}
