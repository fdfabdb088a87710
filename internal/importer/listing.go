package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/textfile"
)

// listingColumns is what `aws s3 ls --recursive`, `gsutil ls -l` and `hdfs dfs -ls`
// print before a path.
var listingColumns = regexp.MustCompile(`^(?:` +
	`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +[\d.]+(?: Bytes| [KMGTP]iB)?|` +
	`\d+ +\d{4}-\d\d-\d\dT\S+|` +
	`[-d][-rwxt+]{9,10} .*? \d{4}-\d\d-\d\d \d\d:\d\d) +`)

// listedFolder is a KEY=VALUE folder that a listing mentions.
type listedFolder struct {
	line            int
	path            string
	hasData, parent bool
}

// readListing reads one path a line. A listing of folders alone is taken at its
// word; one that lists files must show a data file in each folder.
func (s *Source) readListing(text []byte) error {
	hive := newHiveReader(s)
	folders := map[string]*listedFolder{}
	var order []*listedFolder
	listsFiles := false
	for line, text := range textfile.Lines(text) {
		path := listedPath(text)
		folder, below, visible := splitListed(path)
		if folder == "" {
			if visible && len(below) > 0 && !strings.HasSuffix(path, "/") && strings.Contains(below[len(below)-1], ".") {
				hive.stray.add(path)
			}
			continue
		}
		if folders[folder] == nil {
			folders[folder] = &listedFolder{line: line, path: folder}
			order = append(order, folders[folder])
		}
		isFile := len(below) > 0 && !strings.HasSuffix(path, "/")
		listsFiles = listsFiles || isFile
		folders[folder].hasData = folders[folder].hasData || isFile && visible
	}
	for _, folder := range order {
		for i, c := range folder.path {
			if c == '/' && folders[folder.path[:i]] != nil {
				folders[folder.path[:i]].parent = true
			}
		}
	}
	for _, folder := range order {
		switch {
		case folder.parent && folder.hasData:
			hive.stray.add(folder.path)
		case folder.parent:
		case listsFiles && !folder.hasData:
			hive.empty.add(folder.path)
		default:
			if err := hive.addFolder(record{line: folder.line, uri: folder.path}, folder.path); err != nil {
				return err
			}
		}
	}
	hive.finish()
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
