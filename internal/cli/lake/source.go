// Package lake brings data that already exists into the ledger.
//
// An import adopts it once. A [Source] is read whole, into a temporary file if
// it is large, turned into a [Plan] that the ledger has judged, and only then
// written. A version's id derives from its content, so importing the same thing
// again adds nothing.
//
// A [Syncer] makes the ledger match a table again and again. It stores nothing
// of its own: each version carries a fingerprint of its files, which the next
// pass holds against the table.
package lake

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// MaxRecords is the most versions that one import or sync takes.
const MaxRecords = 2_000_000

var errTooMany = fmt.Errorf("that is past the limit of %s versions at once; split it", events.FormatCount(MaxRecords))

// Format is the form of a file.
type Format string

// The formats of a file.
const (
	Listing   Format = "listing"
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Source is the versions that a location or a file describes.
type Source struct {
	name   string
	layout layout
	// table is set for a Delta or Iceberg table.
	table *table.Snapshot
	// formerURI is set for a location; see [location.formerURI].
	formerURI func(folder string) string
	// uriPrefix and exclude apply to the paths of a file.
	uriPrefix string
	exclude   hive.Excludes

	records recordList
	skipped skipped
	faults  textfile.Faults
}

// Close frees what the source holds. Its [Plan] cannot be written afterwards.
func (s *Source) Close() { s.records.Close() }

func (s *Source) place(r *record) string {
	if r.line == 0 {
		return strings.TrimSuffix(joinURI(s.name, r.folder), "/")
	}
	return fmt.Sprintf("%s:%d", s.name, r.line)
}

func (s *Source) fault(line int, err error) { s.faults.Add(s.place(&record{line: line}), err) }

func (s *Source) add(r record) error {
	if s.records.len() == MaxRecords {
		return errTooMany
	}
	if s.layout == byManifest && len(s.exclude) > 0 && s.exclude.Match(path.Dir(r.uri)) {
		return nil
	}
	if s.uriPrefix != "" && strings.Contains(r.uri, "://") {
		s.fault(r.line, fmt.Errorf("%s is a whole URI already; leave out --uri-prefix", r.uri))
	}
	r.uri = joinURI(s.uriPrefix, r.uri)
	return s.records.add(r)
}

// ReadText reads a listing or a manifest. Without a format, the name's
// extension or else the text decides.
func ReadText(name string, text io.Reader, format Format, options Options) (*Source, error) {
	source := &Source{name: name, uriPrefix: options.URIPrefix, exclude: options.Exclude}
	if err := source.read(text, format); err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}

func (s *Source) read(text io.Reader, format Format) error {
	buffered := bufio.NewReaderSize(text, 2*textfile.MaxRowBytes)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && err != io.EOF {
		return err
	}
	if text = buffered; !bytes.Contains(head, []byte("\n")) {
		text, head = returnsAsBreaks{text}, bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	if format == "" {
		format = detect(s.name, head)
	}
	switch format {
	case Listing:
		return s.readListing(text)
	case CSV:
		return s.readCSV(text, head)
	case JSONLines:
		return s.readJSON(text)
	}
	return fmt.Errorf("format %q is not listing, csv or jsonl", format)
}

// returnsAsBreaks reads lines that end in a carriage return alone.
type returnsAsBreaks struct{ io.Reader }

func (r returnsAsBreaks) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

func detect(name string, text []byte) Format {
	extension := strings.ToLower(filepath.Ext(name))
	start := bytes.TrimSpace(text)
	// `mc ls` begins each line with a date in brackets.
	start = bytes.TrimSpace(bytes.TrimPrefix(start, []byte("[")))
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("]")) {
		return JSONLines
	}
	if _, found := findHeader(text); found || extension == ".csv" || extension == ".tsv" {
		return CSV
	}
	return Listing
}

func joinURI(prefix, path string) string {
	if prefix == "" {
		return path
	}
	if !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	return prefix + strings.TrimPrefix(strings.TrimPrefix(path, "./"), "/")
}
