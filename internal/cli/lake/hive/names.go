// Package hive reads the layout in which a table's partitions are KEY=VALUE
// folders, as Hive, Spark and DuckDB write it.
package hive

import (
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/lake/table"
)

// NullValue is the folder that Hive and Spark give rows whose key is null.
const NullValue = "__HIVE_DEFAULT_PARTITION__"

// IsKeyed reports whether a folder is named KEY=VALUE.
func IsKeyed(name string) bool { return strings.IndexByte(name, '=') > 0 }

// IsHidden reports whether Hive's readers pass over a file or folder:
// _SUCCESS, _temporary, .crc files, and Hadoop's folder markers on S3.
func IsHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !IsKeyed(name) || strings.HasSuffix(name, "_$folder$")
}

// stagingPrefixes begin the names under which Hadoop's committers, Spark, Hive and DistCp keep unfinished output.
var stagingPrefixes = []string{"_temporary", "__magic", "_tmp.", "_task_tmp.", ".spark-staging", ".hive-staging", ".distcp.tmp"}

// IsStaging reports whether a file or folder shows that a write is under way.
func IsStaging(name string) bool {
	switch {
	case name == "":
		return false
	case strings.HasSuffix(name, "._COPYING_"): // hdfs dfs -put
		return true
	case name[0] == '.' && strings.Contains(name, ".inprogress"): // Flink
		return true
	case name[0] != '.' && name[0] != '_':
		return false
	}
	return slices.ContainsFunc(stagingPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) && (name[0] == '.' || !IsKeyed(name))
}

// Unescape decodes %XX. As in Hive, + is itself, and so is any other %.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if code, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				plain, i = append(plain, code[0]), i+2
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// Fields reads the KEY=VALUE folders of a slash-separated path. A null is
// Hive's marker, or as DuckDB has written it, NULL or nothing.
func Fields(folder string) (fields []table.Field, err error) {
	for segment := range strings.SplitSeq(folder, "/") {
		if !IsKeyed(segment) {
			continue
		}
		name, value, _ := strings.Cut(segment, "=")
		if name = Unescape(name); value == NullValue || value == "NULL" {
			value = ""
		}
		if slices.ContainsFunc(fields, func(f table.Field) bool { return f.Name == name }) {
			return nil, fmt.Errorf("the path names %s twice", name)
		}
		fields = append(fields, table.Field{Name: name, Value: Unescape(value)})
	}
	return fields, nil
}

// Excludes is the patterns of the folders to leave out.
type Excludes [][]string

// Add takes a pattern such as "tmp*" or "date=2025-*/region=eu", which may match at any depth.
func (e *Excludes) Add(glob string) error {
	glob = strings.Trim(strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "**/"), "/**"), "/")
	if _, err := path.Match(glob, ""); err != nil || glob == "" {
		return fmt.Errorf("%q is not a pattern such as 'date=2025-*'", glob)
	}
	*e = append(*e, strings.Split(glob, "/"))
	return nil
}

// Match reports whether a folder, or one above it, is left out.
func (e Excludes) Match(folder string) bool {
	if len(e) == 0 {
		return false
	}
	matches := func(pattern, name string) bool {
		asWritten, _ := path.Match(pattern, name) // Add has checked the pattern
		decoded, _ := path.Match(pattern, Unescape(name))
		return asWritten || decoded
	}
	names := strings.Split(folder, "/")
	for _, pattern := range e {
		for i := 0; i+len(pattern) <= len(names); i++ {
			if slices.EqualFunc(pattern, names[i:i+len(pattern)], matches) {
				return true
			}
		}
	}
	return false
}
