package lake

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// hiveNull is the folder that Hive and Spark give rows whose key is null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// isHidden reports whether Hive's readers pass over a file or folder:
// _SUCCESS, _temporary, .crc files, and Hadoop's folder markers on S3.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !isKeyed(name) || strings.HasSuffix(name, "_$folder$")
}

// isKeyed reports whether a folder is named KEY=VALUE.
func isKeyed(name string) bool { return strings.IndexByte(name, '=') > 0 }

// unescape decodes %XX. As in Hive, + is itself, and so is any other %.
func unescape(text string) string {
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

// hiveReader turns leaf folders into records.
type hiveReader struct {
	source              *Source
	nulls, empty, stray tally
}

func newHiveReader(source *Source) *hiveReader {
	source.hive = true
	return &hiveReader{source: source}
}

// addFolder adds r with the keys that a slash-separated path names.
func (h *hiveReader) addFolder(r record, path string) error {
	for segment := range strings.SplitSeq(path, "/") {
		if !isKeyed(segment) {
			continue
		}
		name, value, _ := strings.Cut(segment, "=")
		if name = unescape(name); value == hiveNull {
			h.nulls.add(path)
			return nil
		}
		if slices.ContainsFunc(r.fields, func(f field) bool { return f.name == name }) {
			h.source.faults.Add(h.source.place(&r), fmt.Errorf("the path names %s twice", name))
			return nil
		}
		r.fields = append(r.fields, field{name: name, value: unescape(value)})
	}
	return h.source.add(r)
}

func (h *hiveReader) finish() {
	h.nulls.note(&h.source.Notes, "skipped folders of Hive's null partition, as a key cannot be null")
	h.empty.note(&h.source.Notes, "skipped folders that hold no data file")
	h.stray.note(&h.source.Notes, "skipped places with files outside any leaf folder")
}
