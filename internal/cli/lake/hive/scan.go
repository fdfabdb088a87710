package hive

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/store"
	"github.com/partledger/partledger/internal/cli/lake/table"
)

const (
	// MaxFolders leaves room for the parents and empty neighbours of the most partitions that are taken at once.
	MaxFolders = 8_000_000
	// maxScoped is the most folders that are listed one by one. Past it, one listing of everything is quicker.
	maxScoped = 1000
	// scopedListings is how many of those listings run at once.
	scopedListings = 8
)

// ErrTooManyFolders refuses a listing past [MaxFolders].
var ErrTooManyFolders = fmt.Errorf("the listing is past the limit of %s KEY=VALUE folders; split it", events.FormatCount(MaxFolders))

// Folder is a KEY=VALUE folder, with the data files in it that no other such folder has claimed.
type Folder struct {
	// Path is below the root, with no slash at its end.
	Path string
	table.Contents
	// Touched is the last change of any kind, which a local folder records for a rename or a removal too.
	Touched time.Time
	// Marked is set where it holds the marker, and Staging where it holds unfinished output.
	Marked, Staging bool
	// Parent is set where it holds other KEY=VALUE folders, and so is no partition.
	Parent bool
}

// Staging is the unfinished output that lies directly in one folder.
type Staging struct {
	Touched time.Time
	// Targets are the KEY=VALUE paths within it, to which its files will move.
	Targets map[string]bool
}

// Listing is the outcome of a scan.
type Listing struct {
	Folders map[string]*Folder
	// Staging is by the folder that holds it, which is "" for the root.
	Staging map[string]*Staging
	// Stray counts the data files outside any KEY=VALUE folder, and Hidden the hidden folders there.
	Stray, Hidden Tally
}

// Sorted lists the folders by path.
func (l *Listing) Sorted() []*Folder {
	return slices.SortedFunc(maps.Values(l.Folders), func(a, b *Folder) int { return strings.Compare(a.Path, b.Path) })
}

// StagingAbove returns when unfinished output above a folder was last written
// to: any of it, and that which is bound for this folder.
func (l *Listing) StagingAbove(folder string) (anywhere, bound time.Time) {
	for above := folder; above != "" && len(l.Staging) > 0; {
		above = parentOf(above)
		if staging := l.Staging[above]; staging != nil {
			if anywhere = table.Later(anywhere, staging.Touched); staging.Targets[keyedPart(folder[len(above):])] {
				bound = table.Later(bound, staging.Touched)
			}
		}
	}
	return anywhere, bound
}

func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

func keyedPart(folder string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(folder, "/"), func(name string) bool { return !IsKeyed(name) }), "/")
}

// Scanner lists the partitions of a store.
type Scanner struct {
	Store   store.Store
	Exclude Excludes
	// Marker is the name of the file that a finished partition holds, if there is one.
	Marker string
	// Progress, if set, is told how many entries have been listed.
	Progress func(entries int)
}

// RootKeys is the KEY=VALUE folders at the end of the store's own path, which lend their keys to all below.
func (s *Scanner) RootKeys() (keys string) {
	for above := s.Store.URI(); IsKeyed(path.Base(above)); above = path.Dir(above) {
		keys = path.Join(path.Base(above), keys)
	}
	return keys
}

// Scan lists everything.
func (s *Scanner) Scan(ctx context.Context) (*Listing, error) {
	b := s.newBuilder()
	err := s.Store.Walk(ctx, "", b.add)
	return b.finish(), err
}

// ScanFolders lists at least what lies in some folders, and the unfinished output above them.
func (s *Scanner) ScanFolders(ctx context.Context, folders map[string]bool) (*Listing, error) {
	if len(folders) > maxScoped || folders[""] {
		return s.Scan(ctx)
	}
	prefixes := map[string]bool{}
	for folder := range folders {
		if Within(parentOf(folder), folders) {
			continue
		}
		prefixes[folder+"/"] = true
		for above := folder; above != ""; {
			above = parentOf(above)
			// These begin the names of unfinished output, and of a table's log. MinIO refuses a bare dot.
			for _, start := range []string{"_", ".s", ".h", ".d"} {
				prefixes[strings.TrimPrefix(above+"/", "/")+start] = true
			}
		}
	}
	b := s.newBuilder()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(scopedListings)
	var mutex sync.Mutex
	for prefix := range prefixes {
		group.Go(func() error {
			return s.Store.Walk(ctx, prefix, func(entry store.Entry) error {
				// A key may begin with an underscore too, and its folders must not be counted twice.
				name, _, _ := strings.Cut(entry.Path[strings.LastIndexByte(prefix, '/')+1:], "/")
				if !strings.HasSuffix(prefix, "/") && !IsHidden(name) {
					return fs.SkipDir
				}
				mutex.Lock()
				defer mutex.Unlock()
				return b.add(entry)
			})
		})
	}
	err := group.Wait()
	return b.finish(), err
}

// Within reports whether a folder is one of some folders, or lies below one.
func Within(folder string, folders map[string]bool) bool {
	for ; folder != ""; folder = parentOf(folder) {
		if folders[folder] {
			return true
		}
	}
	return folders[""]
}

// place is where a folder lies in the layout.
type place struct {
	// owner is the nearest KEY=VALUE folder at or above it that nothing hides. It is "" for the root.
	owner string
	// hiddenAt is where in the path the first hidden name begins, or -1.
	hiddenAt int
	// staging is set where that name is unfinished output.
	staging bool
}

// locate takes a folder's path with a slash at its end, or "" for the root.
func locate(dir string) place {
	p, start := place{hiddenAt: -1}, 0
	for name := range strings.SplitSeq(dir, "/") {
		if p.staging = IsStaging(name); p.staging || IsHidden(name) {
			p.hiddenAt = start
			break
		}
		if IsKeyed(name) {
			p.owner = dir[:start+len(name)]
		}
		start += len(name) + 1
	}
	return p
}

// Owner returns the KEY=VALUE folder that a file or folder belongs to, if any.
func Owner(name string) (folder string, found bool) {
	dir, _ := path.Split(name)
	folder = locate(dir).owner
	return folder, folder != ""
}

// builder sums entries up into a listing. They may come in any order.
type builder struct {
	*Scanner
	Listing
	keyedRoot bool
	entries   int
	// The rest describes the folder of the last entry, as most entries share it with the one before.
	dir      string
	place    place
	excluded bool
	owner    *Folder
}

func (s *Scanner) newBuilder() *builder {
	b := &builder{Scanner: s, keyedRoot: s.RootKeys() != "", Listing: Listing{Folders: map[string]*Folder{}, Staging: map[string]*Staging{}}}
	b.enter("")
	return b
}

func (b *builder) enter(dir string) {
	b.dir, b.place, b.excluded, b.owner = dir, locate(dir), dir != "" && b.Exclude.Match(strings.TrimSuffix(dir, "/")), nil
	if b.excluded || b.place.owner == "" && !b.keyedRoot {
		return
	}
	if b.owner = b.Folders[b.place.owner]; b.owner == nil {
		b.owner = &Folder{Path: strings.Clone(b.place.owner), Contents: table.Contents{RowsUnknown: true}}
		b.Folders[b.owner.Path] = b.owner
	}
}

func (b *builder) add(entry store.Entry) error {
	if b.entries++; b.Progress != nil && b.entries%1000 == 0 {
		b.Progress(b.entries)
	}
	dir, name := path.Split(entry.Path)
	if dir != b.dir {
		if b.enter(dir); len(b.Folders) > MaxFolders {
			return ErrTooManyFolders
		}
	}
	if b.excluded {
		return fs.SkipDir
	}
	// A table that is itself hidden, such as one in the trash, is passed over as any hidden folder is.
	if other := Recognize(entry.Path); other != nil && (b.place.hiddenAt < 0 || len(other.Root) <= b.place.hiddenAt) {
		other.Root = strings.TrimSuffix(b.Store.URI()+"/"+other.Root, "/")
		return other
	}
	switch {
	case b.place.staging:
		b.addStaging(dir[:b.place.hiddenAt], dir[b.place.hiddenAt:], entry.Modified)
	case b.place.hiddenAt >= 0:
		if hidden, _, _ := strings.Cut(dir[b.place.hiddenAt:], "/"); b.owner == nil && b.Hidden.Count == 0 {
			b.Hidden.Add(dir[:b.place.hiddenAt] + hidden)
		}
		return fs.SkipDir
	case IsStaging(name):
		b.addStaging(dir, "", entry.Modified)
	case b.owner == nil:
		if name != "" && name != b.Marker && !IsHidden(name) {
			b.Stray.Add(entry.Path)
		}
	default:
		b.addToOwner(entry, name)
	}
	return nil
}

func (b *builder) addToOwner(entry store.Entry, name string) {
	folder, below := b.owner, strings.TrimPrefix(entry.Path[len(b.owner.Path):], "/")
	folder.Touched = table.Later(folder.Touched, entry.Modified)
	switch {
	case name == "":
	case name == b.Marker:
		folder.Marked = folder.Marked || below == name
	case !IsHidden(name):
		digest := table.DigestOf(below, entry.ETag, entry.Size, entry.Modified.UnixMicro())
		folder.Add(table.Contents{Files: 1, Bytes: entry.Size, Digest: digest, Newest: entry.Modified})
	}
}

// addStaging notes unfinished output that lies in the folder holder, at the path inside.
func (b *builder) addStaging(holder, inside string, modified time.Time) {
	if b.owner != nil {
		b.owner.Staging = true
	}
	holder = strings.TrimSuffix(holder, "/")
	staging := b.Staging[holder]
	if staging == nil {
		staging = &Staging{Targets: map[string]bool{}}
		b.Staging[strings.Clone(holder)] = staging
	}
	staging.Touched, staging.Targets[keyedPart(inside)] = table.Later(staging.Touched, modified), true
}

func (b *builder) finish() *Listing {
	for name := range b.Folders {
		for above := name; above != ""; {
			above = parentOf(above)
			if parent := b.Folders[above]; parent != nil {
				parent.Parent = true
			}
		}
	}
	return &b.Listing
}
