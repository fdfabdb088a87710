package lake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

// minRecheck is the shortest pause between two looks at a folder that a running job holds up.
const minRecheck = time.Second

// planLandings picks the partitions that have changed, and are not being written.
func (p *pass) planLandings(ctx context.Context) (err error) {
	earlier := maps.Clone(p.pending)
	maps.DeleteFunc(p.pending, func(folder string, was *pending) bool { return p.covers(folder) && was.since.Before(p.began) })
	changed, err := p.dropRecorded(ctx, p.candidates())
	if err != nil || len(changed) == 0 {
		return err
	}
	first, err := p.isFirstSync(ctx)
	if err != nil {
		return err
	}
	for _, found := range changed {
		if err := p.check(ctx, found); err != nil {
			p.faults.Add(p.place(found), err)
			continue
		}
		seen := earlier[found.Path]
		if seen == nil || seen.digest != found.Digest {
			seen = &pending{digest: found.Digest, since: p.listed, adopted: first && !found.Staging}
		}
		var ready bool
		if ready, seen.due = p.isReady(found, seen.since); ready {
			found.adopted, p.landings = seen.adopted && !p.options.Fire, append(p.landings, found)
		} else {
			p.leaveForLater(found, seen)
		}
	}
	return nil
}

func (p *pass) leaveForLater(found *part, seen *pending) {
	if p.report.Waiting++; p.snapshot == nil {
		p.pending[found.Path] = seen
	}
}

func (p *pass) place(found *part) string {
	if p.snapshot != nil {
		return found.key.String()
	}
	return p.location.uri(found.Path)
}

// check says why a partition cannot land.
func (p *pass) check(ctx context.Context, found *part) error {
	if len(events.ViewKey(p.options.Artifact, found.key)) > events.MaxViewKeyBytes {
		return fmt.Errorf("the encoded key is past the limit of %s bytes", events.FormatCount(events.MaxViewKeyBytes))
	}
	if err := cmp.Or(p.resolver.check(found.key), events.Check(p.publishOf(found, false))); err != nil || p.scope == nil || found.latest == nil || !isSynced(found.latest) {
		return err
	}
	// A pass over some folders has not seen whether the partition's last folder is still there.
	for _, other := range p.location.below(found.latest.URI) {
		if p.location.isAt(found.latest.URI, found.Path) {
			break
		}
		if listing, err := p.location.ScanFolders(ctx, map[string]bool{other: true}); err != nil {
			return err
		} else if isOccupied(listing.Folders[other]) {
			return errSecondFolder(found.key, found.latest.URI)
		}
	}
	return nil
}

// dropRecorded leaves out the partitions whose present rows a version already stands for.
func (p *pass) dropRecorded(ctx context.Context, parts []*part) ([]*part, error) {
	recorded := map[*part]bool{}
	var doubtful []*part
	for _, found := range parts {
		switch base := found.baseline; {
		case found.Staging, base == nil, base.Deleted != nil && base.Deleted.Reason == goneReason:
		case p.isRecordedBy(found, base), found.latest != nil && isSynced(found.latest) && p.isRecordedBy(found, found.latest):
			recorded[found] = true
		case p.snapshot != nil && (!isImported(base) || base.Deleted != nil):
			doubtful = append(doubtful, found)
		}
	}
	if err := p.findUnchangedRows(ctx, doubtful, recorded); err != nil {
		return nil, err
	}
	var withdrawn hive.Tally
	for _, found := range parts {
		if recorded[found] && found.baseline.Deleted != nil {
			withdrawn.Add(found.key.String())
		}
	}
	withdrawn.Note(&p.report.Notes, "left until their files change, as someone deleted their versions")
	p.report.Unchanged += len(recorded)
	return slices.DeleteFunc(parts, func(found *part) bool { return recorded[found] }), nil
}

// isReady reports whether a changed partition may land. If not, it says when to
// look again. The folder's fingerprint has been the same from the time since.
func (p *pass) isReady(found *part, since time.Time) (ready bool, due time.Time) {
	switch {
	case found.overtaken:
		return false, p.listed
	case p.snapshot != nil:
		return true, time.Time{}
	case found.Staging, p.location.Marker != "" && !found.Marked:
		return false, time.Time{}
	}
	// The files' own times do not date a removal, a file that was moved in, or one from a clock that is ahead.
	lastWrite := found.Touched
	if base := found.baseline; lastWrite.After(since) || base != nil && isSynced(base) && !lastWrite.After(base.Time) {
		lastWrite = since
	}
	anywhere, bound := p.listing.StagingAbove(found.Path)
	if due = table.Later(lastWrite, anywhere).Add(p.options.Settle); p.options.Settle > 0 && due.After(p.began) || p.isAlive(bound) {
		recheck := p.listed.Add(max(p.options.Settle, minRecheck))
		if p.isAlive(bound) || due.After(recheck) {
			due = recheck
		}
		return false, due
	}
	return true, time.Time{}
}

// isAlive reports whether a job that last wrote unfinished output at some time may still be running.
func (p *pass) isAlive(lastWrite time.Time) bool {
	return lastWrite.Add(max(p.options.Settle, p.options.GoneAfter)).After(p.began)
}
