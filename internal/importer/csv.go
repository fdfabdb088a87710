package importer

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/textfile"
)

// headerSearch is how far down a header may be, below titles and comments.
const headerSearch = 20

// header is where a table starts, and what parts its cells.
type header struct {
	line      int
	separator rune
}

// findHeader finds the first line that has a cell named uri.
func findHeader(text []byte) (header, bool) {
	for number, line := range textfile.Lines(text) {
		if number > headerSearch {
			break
		}
		for _, separator := range ",;\t|" {
			cells, _ := newCSVReader([]byte(line), separator).Read() // a title need not be CSV
			if slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), uriColumn) }) {
				return header{number, separator}, true
			}
		}
	}
	return header{}, false
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func (s *Source) readCSV(text []byte) error {
	start, found := findHeader(text)
	if !found {
		return errors.New("no header names a uri column; a manifest starts with a line such as date,region,uri")
	}
	lines := slices.Collect(bytes.Lines(text))
	above := start.line - 1
	reader := newCSVReader(text[len(bytes.Join(lines[:above], nil)):], start.separator)
	var names []string
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			s.fault(above+syntax.StartLine, fmt.Errorf(`%w; put the whole cell in quotes, and write "" for a quote inside it`, syntax.Err))
			continue
		}
		// Spaces around a cell are layout, unless it is quoted.
		for i := range cells {
			line, column := reader.FieldPos(i)
			if names == nil || !bytes.HasPrefix(lines[above+line-1][column-1:], []byte(`"`)) {
				cells[i] = strings.TrimSpace(cells[i])
			}
		}
		line, _ := reader.FieldPos(0)
		switch {
		case names == nil:
			names = cells
			if err := checkNames(names); err != nil {
				s.fault(start.line, err)
				return nil
			}
		case strings.Join(cells, "") == "", slices.Equal(cells, names): // an empty row, or files joined end to end
		default:
			if err := s.addCells(above+line, names, cells); err != nil {
				return err
			}
		}
	}
}

func (s *Source) addCells(line int, names, cells []string) error {
	// A short row may be a cut-off file, or have its cells under the wrong names.
	if len(cells) < len(names) && strings.Join(names[len(cells):], "") != "" {
		s.fault(line, fmt.Errorf("the row has only %d of the header's %d cells", len(cells), len(names)))
		return nil
	}
	fields := make([]field, 0, len(cells))
	for i, cell := range cells {
		if i < len(names) && names[i] != "" {
			fields = append(fields, field{name: names[i], value: cell})
		} else if cell != "" && i > 0 { // a first column without a name is a data frame's index
			s.fault(line, fmt.Errorf("cell %d, %q, is under no column name; quote a value that holds the separator", i+1, cell))
			return nil
		}
	}
	return s.addRow(line, fields)
}
