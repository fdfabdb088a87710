package delta

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/partledger/partledger/internal/cli/lake/store"
)

const (
	logFolder     = "_delta_log/"
	versionDigits = 20
)

// logFiles is a listing of the log.
type logFiles struct {
	commits map[int64]store.Entry
	// checkpoints has the files of each version's checkpoint, if all of them are there.
	checkpoints map[int64][]string
	head        int64
}

// listLog passes over checksums, compacted ranges, staged commits and temporary files.
func listLog(ctx context.Context, s store.Store) (*logFiles, error) {
	type multipart struct{ version, parts int64 }
	log, parts := &logFiles{commits: map[int64]store.Entry{}, checkpoints: map[int64][]string{}, head: -1}, map[multipart][]string{}
	err := s.Walk(ctx, logFolder, func(entry store.Entry) error {
		name := entry.Path[len(logFolder):]
		if strings.Contains(name, "/") {
			return fs.SkipDir
		}
		words := strings.Split(name, ".")
		version, err := strconv.ParseInt(words[0], 10, 64)
		extension := words[len(words)-1]
		if err != nil || len(words[0]) != versionDigits || extension != "json" && extension != "parquet" {
			return nil
		}
		switch {
		case len(words) == 2 && extension == "json":
			log.commits[version] = entry
		case words[1] != "checkpoint":
			return nil
		case len(words) == 5:
			count, _ := strconv.ParseInt(words[3], 10, 64) // a count of 0 is never reached
			id := multipart{version, count}
			if parts[id] = append(parts[id], entry.Path); int64(len(parts[id])) == count {
				log.checkpoints[version] = parts[id]
			}
		case entry.Size > 0:
			log.checkpoints[version] = []string{entry.Path}
		}
		log.head = max(log.head, version)
		return nil
	})
	if err == nil && log.head < 0 {
		err = fmt.Errorf("%s/%s has no commit yet; if the Delta table is being created, try again", s.URI(), logFolder)
	}
	return log, err
}

// oldestUnbroken is the version from which every commit up to the head is there.
func (l *logFiles) oldestUnbroken() int64 {
	version := l.head + 1
	for l.commits[version-1].Path != "" {
		version--
	}
	return version
}

// starts lists, best first, the versions from which the head can be reached:
// checkpoints, and -1 for a replay of the whole log.
func (l *logFiles) starts() []int64 {
	oldest := l.oldestUnbroken()
	starts := slices.DeleteFunc(append(slices.Collect(maps.Keys(l.checkpoints)), -1), func(version int64) bool { return version+1 < oldest })
	slices.SortFunc(starts, func(a, b int64) int { return cmp.Compare(b, a) })
	return starts
}

// after lists the versions that follow one, in order.
func (l *logFiles) after(version int64) (versions []int64) {
	for version++; version <= l.head; version++ {
		versions = append(versions, version)
	}
	return versions
}
