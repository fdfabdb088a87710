package lake

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// listingColumns is what `aws s3 ls --recursive`, `gsutil ls -l` and `hdfs dfs -ls`
// print before a path.
var listingColumns = regexp.MustCompile(`^(?:` +
	`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +[\d.]+(?: Bytes| [KMGTP]iB)?|` +
	`\d+ +\d{4}-\d\d-\d\dT\S+|` +
	`[-d][-rwxt+]{9,10} .*? \d{4}-\d\d-\d\d \d\d:\d\d) +`)

// maxListedFolders leaves room for the parents and empty neighbours of [MaxRecords]
// folders. Which of them are versions is known only at the end of a listing.
const maxListedFolders = 4 * MaxRecords

var errTooManyFolders = errors.New("the listing is past the limit of 8,000,000 KEY=VALUE folders, for 2,000,000 versions; split it")

// listing is the KEY=VALUE folders that a file mentions.
type listing struct {
	*hiveReader
	order      recordList
	folders    map[fingerprint]listedFolder
	listsFiles bool
}

type listedFolder struct{ hasData, parent bool }

// readListing reads one path a line. A listing of folders alone is taken at its
// word; one that lists files must show a data file in each folder.
func (s *Source) readListing(text io.Reader) error {
	l := &listing{hiveReader: newHiveReader(s), folders: map[fingerprint]listedFolder{}}
	defer l.order.Close()
	if err := textfile.EachLine(text, l.readLine); err != nil {
		return err
	}
	if err := l.order.each(l.markParents); err != nil {
		return err
	}
	defer l.finish()
	return l.order.each(l.addLeaf)
}

func (l *listing) readLine(line int, text string) error {
	path := listedPath(text)
	folder, below, visible := splitListed(path)
	if folder == "" {
		if visible && len(below) > 0 && !strings.HasSuffix(path, "/") && strings.Contains(below[len(below)-1], ".") {
			l.stray.add(path)
		}
		return nil
	}
	id := fingerprintOf(folder)
	before, known := l.folders[id]
	isFile := len(below) > 0 && !strings.HasSuffix(path, "/")
	l.listsFiles = l.listsFiles || isFile
	l.folders[id] = listedFolder{hasData: before.hasData || isFile && visible}
	switch {
	case known:
		return nil
	case len(l.folders) > maxListedFolders:
		return errTooManyFolders
	}
	return l.order.add(record{line: line, uri: folder})
}

func (l *listing) markParents(r *record) error {
	for i, c := range r.uri {
		if c != '/' {
			continue
		}
		id := fingerprintOf(r.uri[:i])
		if above, listed := l.folders[id]; listed {
			l.folders[id] = listedFolder{hasData: above.hasData, parent: true}
		}
	}
	return nil
}

func (l *listing) addLeaf(r *record) error {
	switch folder := l.folders[fingerprintOf(r.uri)]; {
	case folder.parent && folder.hasData:
		l.stray.add(r.uri)
	case folder.parent:
	case l.listsFiles && !folder.hasData:
		l.empty.add(r.uri)
	default:
		return l.addFolder(*r, r.uri)
	}
	return nil
}

func listedPath(line string) string {
	if strings.HasPrefix(line, "#") {
		return ""
	}
	path := line[len(listingColumns.FindString(line)):]
	if len(path) > 1 && path[0] == '"' && path[len(path)-1] == '"' {
		path = path[1 : len(path)-1]
	}
	if !strings.Contains(path, "/") { // as Windows prints it
		path = strings.ReplaceAll(path, `\`, "/")
	}
	return strings.TrimPrefix(path, "./")
}

// splitListed cuts a path after its last KEY=VALUE folder that nothing hides.
// visible reports whether nothing hides the rest either.
func splitListed(path string) (folder string, below []string, visible bool) {
	segments := strings.Split(strings.TrimRight(path, "/"), "/")
	shown := segments
	if hidden := slices.IndexFunc(segments, func(name string) bool { return name != ".." && isHidden(name) }); hidden >= 0 {
		shown = segments[:hidden]
	}
	end := len(shown)
	for end > 0 && !isKeyed(shown[end-1]) {
		end--
	}
	return strings.Join(segments[:end], "/"), segments[end:], len(shown) == len(segments)
}
