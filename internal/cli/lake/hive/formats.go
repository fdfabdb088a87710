package hive

import (
	"regexp"
	"strings"
	"sync"
)

// Format is a kind of table whose folders do not say which of their files are live.
type Format string

// The formats that have a reader. [Recognize] also names others.
const (
	Delta   Format = "Delta"
	Iceberg Format = "Iceberg"
)

// signs are the files by which each format is known. A pattern's group is the table's folder.
var signs = sync.OnceValue(func() map[Format]*regexp.Regexp {
	below := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`^((?:[^/]*/)*?)` + pattern) }
	return map[Format]*regexp.Regexp{
		Delta:       below(`_delta_log(?:/|$)`),
		Iceberg:     below(`metadata/[^/]+\.metadata\.json(?:\.gz)?$`),
		"Hudi":      below(`\.hoodie(?:/|$|_partition_metadata)`),
		"Paimon":    below(`(?:snapshot/snapshot|schema/schema)-\d+$`),
		"Hive ACID": below(`(?:[^/=]+=[^/]*/)*(?:base_\d{7,}|(?:delete_)?delta_\d{7,}_\d{7,})[^/]*/`),
		"DuckLake":  below(`(?:[^/=]+=[^/]*/)*ducklake-[0-9a-f-]{36}[^/]*\.parquet$`),
	}
})

// mayBeSign spares nearly every path the patterns.
func mayBeSign(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		switch name[:min(len(name), 5)] {
		case "_delt", "metad", ".hood", "snaps", "schem", "base_", "delta", "delet", "duckl":
			if !IsKeyed(name) {
				return true
			}
		}
	}
	return false
}

// TableError says that a path belongs to a table that must not be read as plain folders.
type TableError struct {
	Format Format
	// Root is the table's folder, with no slash at its end.
	Root string
}

func (e *TableError) Error() string {
	if e.Format == Delta || e.Format == Iceberg {
		return "the folder " + e.Root + " holds a table in the " + string(e.Format) +
			" format, whose log says which files are live; give that folder itself as the location, or leave it out with --exclude"
	}
	return "the folder " + e.Root + " holds a table in the " + string(e.Format) +
		" format, which is not read, and whose folders do not say which files are live; have its jobs publish, or import a manifest"
}

// Recognize returns the table that a file or folder gives away, or nil.
func Recognize(path string) *TableError {
	if !mayBeSign(path) {
		return nil
	}
	var outermost *TableError
	for format, sign := range signs() {
		match := sign.FindStringSubmatchIndex(path)
		if match == nil {
			continue
		}
		if root := strings.TrimSuffix(path[:match[3]], "/"); outermost == nil || len(root) < len(outermost.Root) {
			outermost = &TableError{Format: format, Root: root}
		}
	}
	return outermost
}
