package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// noteAbsentFolders starts or stops the clock of each folder that a notification named.
func (p *pass) noteAbsentFolders() {
	for folder := range p.scope {
		if found := p.listing.Folders[folder]; isOccupied(found) || found != nil && found.Parent {
			delete(p.absentSince, folder)
		} else if _, known := p.absentSince[folder]; !known {
			p.absentSince[folder] = p.listed
		}
	}
}

// foldersOf returns the folders that a partition's latest version may have been in.
func (p *pass) foldersOf(lost *part) (folders []string) {
	for _, name := range p.location.below(lost.latest.URI) {
		if folder, found := hive.Owner(name + "/"); found || p.location.rootKeys != "" {
			folders = append(folders, folder)
		}
	}
	return folders
}

// isGone holds a partition that a listing lacks against that listing's other findings.
func (p *pass) isGone(lost *part, listing *hive.Listing) (gone, underWay bool) {
	folders := p.foldersOf(lost)
	for _, folder := range folders {
		// A folder can be there and name no partition, as when its keys have a fault.
		if found := listing.Folders[folder]; isOccupied(found) || found != nil && found.Parent || p.location.Exclude.Match(folder) {
			return false, false
		}
		anywhere, _ := listing.StagingAbove(folder)
		underWay = underWay || p.isAlive(anywhere)
	}
	return len(folders) > 0, underWay
}

func (p *pass) isExcludedKey(lost *part) bool {
	var fields []table.Field
	for _, coord := range lost.key {
		fields = append(fields, table.Field{Name: coord.Name, Value: coord.Text})
	}
	return p.location.Exclude.Match(table.Path(fields))
}

// planDeletions picks the partitions that are gone for good.
func (p *pass) planDeletions(ctx context.Context) error {
	if p.scope != nil {
		return nil
	}
	earlier := maps.Clone(p.absentSince)
	maps.DeleteFunc(p.absentSince, func(_ string, since time.Time) bool { return since.Before(p.began) })
	var published hive.Tally
	var missing int
	for _, lost := range p.absent {
		if lost.latest == nil || lost.overtaken {
			continue
		}
		name, gone, underWay := lost.key.String(), !p.isExcludedKey(lost), false
		if p.snapshot == nil {
			if gone, underWay = p.isGone(lost, p.listing); gone {
				name = p.foldersOf(lost)[0]
			}
		}
		if !gone {
			continue
		}
		if !slices.Contains(lost.removable, lost.latest.ID) {
			published.Add(lost.key.String())
		}
		if len(lost.removable) == 0 {
			continue
		}
		since, known := earlier[name]
		if missing++; !known {
			since = p.listed
		}
		if p.absentSince[name] = since; underWay || p.watching && p.options.GoneAfter > 0 && since.Add(p.options.GoneAfter).After(p.began) {
			p.report.Waiting++
		} else {
			p.deletions = append(p.deletions, lost)
		}
	}
	published.Note(&p.report.Notes, "gone from the lake, but left live as their producers published them")
	if err := p.lookAgain(ctx); err != nil || len(p.deletions) == 0 || 2*missing <= p.live {
		return err
	}
	if p.options.Confirm == nil || p.options.DryRun {
		p.report.Notes = append(p.report.Notes, fmt.Sprintf("%d of %d partitions are gone, which is more than half, so only a single sync with --yes deletes them", missing, p.live))
	}
	switch {
	case p.options.DryRun, p.faults.Err() != nil && !p.watching:
	case p.options.Confirm != nil:
		return p.options.Confirm(len(p.deletions), p.live)
	default:
		p.report.Waiting, p.deletions = p.report.Waiting+len(p.deletions), nil
	}
	return nil
}

// lookAgain lists once more each folder that is about to be deleted. It may have
// been written again during a long listing, or the store may have dropped a page.
func (p *pass) lookAgain(ctx context.Context) error {
	if p.snapshot != nil || len(p.deletions) == 0 {
		return nil
	}
	folders := map[string]bool{}
	for _, lost := range p.deletions {
		for _, folder := range p.foldersOf(lost) {
			folders[folder] = true
		}
	}
	listing, err := p.location.ScanFolders(ctx, folders)
	if err != nil {
		return err
	}
	p.deletions = slices.DeleteFunc(p.deletions, func(lost *part) bool {
		gone, underWay := p.isGone(lost, listing)
		if !gone || underWay {
			p.report.Waiting++
		}
		return !gone || underWay
	})
	return nil
}
