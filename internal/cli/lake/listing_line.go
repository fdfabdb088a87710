package lake

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// listingPatterns is compiled on first use, so that other verbs start no slower for it.
var listingPatterns = sync.OnceValue(func() (p struct{ columns, unknownColumns, dataFile *regexp.Regexp }) {
	const date, clock, size = `\d{4}[-/]\d\d[-/]\d\d`, `\d\d:\d\d(?::\d\d(?:\.\d+)?)?`, `[\d.,]+ ?(?:Bytes|[kKMGTP]?i?B|[kKMGTP])?`
	p.columns = regexp.MustCompile(`^(?:` + strings.Join([]string{
		` *` + date + ` ` + clock + ` +` + size,                                                        // aws s3 ls, s3cmd, s5cmd
		` *\[` + date + ` ` + clock + ` \S+\] +` + size + `(?: +(?:STANDARD|GLACIER|[A-Z]+_[A-Z_]+))?`, // mc ls
		` *` + size + ` +` + date + `(?:T\S+| ` + clock + `)`,                                          // gsutil ls -l, rclone lsl
		` *(?:\d+ +\d+ +)?(?P<mode>[-dl])[-rwxsStT+@.]{9,10} .*? (?:` + date + ` ` + clock + `(?: [-+]\d{4})?|[A-Z][a-z]{2} +\d+ +(?:` + clock + `|\d{4}))`, // hdfs dfs -ls, ls -l, find -ls
		` +\d+|\d{9,}`, // rclone ls, which pads a size to nine places
		` *(?:PRE|DIR)`,
	}, "|") + `) +`)
	// What stands before a path's first slash or key, where it looks like a size, a date or a cell.
	p.unknownColumns = regexp.MustCompile(`\t|^[^/=]*(?:\d[^/= ]*[ ,;|]|"[,;]|  | /|[ ,;|][a-z0-9]+://)`)
	p.dataFile = regexp.MustCompile(`(?i)\.(?:parquet|parq|pq|orc|avro|arrow|feather|csv|tsv|txt|jsonl?|ndjson|gz|bz2|zst|snappy|lz4|crc)$`)
	return p
})

var errUnknownColumns = errors.New("the line seems to have columns besides its path; cut them off, or if they are part of the path, put ./ before it")

// lineParser takes the paths out of the lines of a listing.
type lineParser struct {
	// heading is the folder whose names `ls -R` is printing.
	heading string
}

// parse returns a line's path, which ends in a slash if it is known to be a
// folder's. Where neither that nor isFile says, the rest of the listing must.
func (p *lineParser) parse(line string) (name string, isFile bool, err error) {
	patterns := listingPatterns()
	if name = strings.TrimSpace(line); strings.HasPrefix(name, "#") {
		return "", false, nil
	}
	if strings.ContainsAny(line, " \t,;|") {
		if match := patterns.columns.FindStringSubmatch(line); match != nil {
			if name, isFile = strings.TrimSpace(line[len(match[0]):]), true; match[1] == "d" {
				name = strings.TrimSuffix(name, "/") + "/"
			}
		}
		if patterns.unknownColumns.MatchString(name) {
			err = errUnknownColumns
		}
	}
	if len(name) > 1 && name[0] == '"' && name[len(name)-1] == '"' {
		name = name[1 : len(name)-1]
	}
	if !strings.Contains(name, "/") { // as Windows prints it
		name = strings.ReplaceAll(name, `\`, "/")
	}
	if folder, isHeading := strings.CutSuffix(name, ":"); isHeading && !isFile {
		p.heading = strings.TrimSuffix(folder, "/") + "/"
		name = p.heading
	} else if !strings.Contains(strings.TrimSuffix(name, "/"), "/") {
		if strings.HasPrefix(name, "total ") || strings.HasPrefix(name, "TOTAL: ") {
			return "", false, nil
		}
		name = p.heading + name
	}
	last := name[strings.LastIndexByte(name, '/')+1:]
	isFile = last != "" && (isFile || strings.Contains(last, "=") && strings.Contains(last, ".") && patterns.dataFile.MatchString(last))
	return strings.TrimPrefix(name, "./"), isFile, err
}
