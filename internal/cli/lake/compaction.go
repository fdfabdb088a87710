package lake

import (
	"context"
	"slices"
	"strconv"
)

// findUnchangedRows takes partitions of a Delta or Iceberg table that their
// baselines do not plainly stand for. It adds to unchanged those whose rows no
// commit has changed since: a compaction is no landing, and nor is a commit that
// its producer has published.
func (p *pass) findUnchangedRows(ctx context.Context, parts []*part, unchanged map[*part]bool) error {
	open := map[fingerprint]*part{}
	// A synced version names its commit, and a producer's has only its time.
	byVersion := map[string][]*part{}
	var byTime []*part
	for _, found := range parts {
		attrs := found.baseline.Attrs
		switch {
		case !isSynced(found.baseline):
			byTime = append(byTime, found)
		case attrs[attrTableID] != p.snapshot.ID, !p.location.isAt(found.baseline.URI, ""):
			continue
		case attrs[attrRows] != "" && !found.RowsUnknown && attrs[attrRows] != strconv.FormatInt(found.Rows, 10):
			continue
		default:
			byVersion[attrs[attrTableVersion]] = append(byVersion[attrs[attrTableVersion]], found)
		}
		open[keyID(found.key)] = found
	}
	if len(open) == 0 {
		return nil
	}
	slices.SortFunc(byTime, func(a, b *part) int { return b.baseline.Time.Compare(a.baseline.Time) })
	settle := func(found *part) {
		if id := keyID(found.key); open[id] != nil {
			unchanged[found] = true
			delete(open, id)
		}
	}
	reachedLastSync, done := false, 0
	reach := func(version string) {
		reachedLastSync = reachedLastSync || p.lastSynced != nil &&
			p.lastSynced.Attrs[attrTableID] == p.snapshot.ID && p.lastSynced.Attrs[attrTableVersion] == version
		for _, found := range byVersion[version] {
			settle(found)
		}
	}
	for commit, err := range p.snapshot.History(ctx) {
		if err != nil {
			return err
		}
		done++
		p.options.progress("reading the history", done, 0)
		for reach(commit.Version); len(byTime) > 0 && byTime[0].baseline.Time.After(commit.Time); byTime = byTime[1:] {
			settle(byTime[0])
		}
		for _, fields := range commit.Changed {
			if key, _, err := p.resolver.parse(toFields(fields)); err == nil {
				delete(open, keyID(key))
			}
		}
		if commit.ChangedAll {
			return nil
		}
		if reach(commit.Parent); len(open) == 0 {
			return nil
		}
	}
	// The log has been cleaned up past these baselines. A sync that saw a version
	// which the log still reaches would have landed any change before that version.
	for _, found := range open {
		if isSynced(found.baseline) && reachedLastSync || !isSynced(found.baseline) && found.baseline.Time.After(found.Newest) {
			unchanged[found] = true
		}
	}
	return nil
}
