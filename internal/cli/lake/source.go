// Package lake adopts data that already exists: a Hive-style folder tree, a
// listing of object paths, or a CSV or JSON-lines manifest.
//
// A [Source] is read whole, into a temporary file if it is large, turned
// into a [Plan] that the ledger has judged,
// and only then written. A version's id derives from its content, so importing
// the same thing again adds nothing.
package lake

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// MaxRecords is the most versions that one import takes.
const MaxRecords = 2_000_000

var errTooMany = errors.New("the import is past the limit of 2,000,000 versions; split it")

// Format is the form of a file.
type Format string

// The formats of a file.
const (
	Listing   Format = "listing"
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// Source is the versions that a folder tree or file describes.
type Source struct {
	// Notes say what was passed over, and why.
	Notes []string

	name string
	// hive is set where every field must be a key, and a partition has one folder.
	hive bool
	// uriPrefix goes before the paths of a file.
	uriPrefix string
	records   recordList
	faults    textfile.Faults
}

// Close frees what the source holds. Its [Plan] cannot be written afterwards.
func (s *Source) Close() { s.records.Close() }

func (s *Source) place(r *record) string {
	if r.line == 0 {
		return filepath.Join(s.name, r.folder)
	}
	return fmt.Sprintf("%s:%d", s.name, r.line)
}

func (s *Source) fault(line int, err error) { s.faults.Add(s.place(&record{line: line}), err) }

func (s *Source) add(r record) error {
	if s.records.len() == MaxRecords {
		return errTooMany
	}
	if s.uriPrefix != "" && strings.Contains(r.uri, "://") {
		s.fault(r.line, fmt.Errorf("%s is a whole URI already; leave out --uri-prefix", r.uri))
	}
	r.uri = joinURI(s.uriPrefix, r.uri)
	return s.records.add(r)
}

// ReadText reads a listing or a manifest. Without a format, the name's
// extension or else the text decides. uriPrefix goes before every relative path.
func ReadText(name string, text io.Reader, format Format, uriPrefix string) (*Source, error) {
	source := &Source{name: name, uriPrefix: uriPrefix}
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
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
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

// tally counts things of one sort that were passed over, and remembers the first.
type tally struct {
	count int
	first string
}

func (t *tally) add(example string) {
	if t.count++; t.count == 1 {
		t.first = example
	}
}

func (t *tally) note(notes *[]string, what string) {
	if t.count > 0 {
		*notes = append(*notes, fmt.Sprintf("%s: %d, such as %s", what, t.count, t.first))
	}
}
