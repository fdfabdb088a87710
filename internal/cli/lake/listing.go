package lake

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// listing is the KEY=VALUE folders that a file mentions. Which of them are
// versions is known only at its end.
type listing struct {
	*Source
	lines   lineParser
	order   recordList
	folders map[fingerprint]listedFolder
	// listsFiles is set once a line is a file, and showsFolders once a folder is not below a hidden one.
	listsFiles, showsFolders bool
}

type listedFolder struct{ hasData, staging, parent bool }

// readListing reads one path a line. A listing of folders alone is taken at its
// word; one that lists files must show a data file in each folder.
func (s *Source) readListing(text io.Reader) error {
	s.layout = byFolders
	l := &listing{Source: s, folders: map[fingerprint]listedFolder{}}
	defer l.order.Close()
	if err := textfile.EachLine(text, l.readLine); err != nil {
		return err
	}
	if err := l.order.each(l.markParents); err != nil {
		return err
	}
	return l.order.each(l.addLeaf)
}

func (l *listing) readLine(line int, text string) error {
	name, isFile, err := l.lines.parse(text)
	dir := name
	if isFile {
		dir = name[:max(strings.LastIndexByte(name, '/'), 0)]
	}
	if l.exclude.Match(dir) {
		return nil
	}
	if other := hive.Recognize(name); other != nil {
		other.Root = cmp.Or(other.Root, ".")
		return other
	}
	p := splitListed(name, isFile)
	switch {
	case p.folder == "":
		if p.hidden != "" {
			l.skipped.hidden.Add(p.hidden)
		} else if p.isFile && strings.Contains(name[strings.LastIndexByte(name, '/')+1:], ".") {
			l.skipped.stray.Add(name)
		}
		return nil
	case err != nil:
		l.fault(line, err)
		return nil
	}
	id := fingerprintOf(p.folder)
	before, known := l.folders[id]
	l.listsFiles, l.showsFolders = l.listsFiles || p.isFile, l.showsFolders || !p.belowHidden
	l.folders[id] = listedFolder{hasData: before.hasData || p.isFile && p.hidden == "", staging: before.staging || hive.IsStaging(p.hidden)}
	switch {
	case known:
		return nil
	case len(l.folders) > hive.MaxFolders:
		return hive.ErrTooManyFolders
	}
	return l.order.add(record{line: line, uri: p.folder})
}

func (l *listing) markParents(r *record) error {
	for i, c := range r.uri {
		if c != '/' {
			continue
		}
		id := fingerprintOf(r.uri[:i])
		if above, listed := l.folders[id]; listed {
			above.parent = true
			l.folders[id] = above
		}
	}
	return nil
}

func (l *listing) addLeaf(r *record) error {
	// A table may lie under _raw/, but beside a table in plain sight such a folder is a backup or the trash.
	if l.showsFolders && splitListed(r.uri, false).belowHidden {
		return nil
	}
	switch folder := l.folders[fingerprintOf(r.uri)]; {
	case !l.skipped.isLeaf(r.uri, folder.parent, folder.hasData, folder.hasData || folder.staging || !l.listsFiles):
	case folder.staging:
		l.skipped.staging.Add(r.uri)
	default:
		return l.addFolder(*r, r.uri)
	}
	return nil
}

// listedPath is a path cut after its last KEY=VALUE folder that nothing hides.
type listedPath struct {
	folder string
	// hidden is the name that hides the rest of the path, if any.
	hidden string
	// belowHidden is set where a hidden folder lies above the first key.
	belowHidden, isFile bool
}

func splitListed(name string, knownFile bool) (p listedPath) {
	segments := strings.Split(strings.TrimRight(name, "/"), "/")
	firstKey, end := slices.IndexFunc(segments, hive.IsKeyed), 0
	for i, segment := range segments {
		isHidden := segment != ".." && segment != "." && hive.IsHidden(segment)
		if hive.IsStaging(segment) || isHidden && i >= firstKey {
			p.hidden = segment
			break
		}
		p.belowHidden = p.belowHidden || isHidden
		if hive.IsKeyed(segment) && (!knownFile || i < len(segments)-1) {
			end = i + 1
		}
	}
	p.folder, p.isFile = strings.Join(segments[:end], "/"), end < len(segments) && !strings.HasSuffix(name, "/")
	return p
}
