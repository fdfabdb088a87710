package lake

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// headerSearch is how far down a header may be, below titles and comments.
const headerSearch = 20

// header is where a table starts, and what parts its cells.
type header struct {
	line, offset int
	separator    rune
}

// findHeader finds the first line that has a cell named uri.
func findHeader(text []byte) (header, bool) {
	number, offset := 0, 0
	for line := range bytes.Lines(text) {
		if number++; number > headerSearch {
			break
		}
		for _, separator := range ",;\t|" {
			cells, _ := newCSVReader(bytes.NewReader(bytes.TrimSpace(line)), separator).Read() // a title need not be CSV
			if slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), uriColumn) }) {
				return header{number, offset, separator}, true
			}
		}
		offset += len(line)
	}
	return header{}, false
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.ReuseRecord = true
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// readCSV reads a text that begins with head.
func (s *Source) readCSV(text io.Reader, head []byte) error {
	start, found := findHeader(head)
	if !found {
		return errors.New("no header in the first 20 lines names a uri column; a manifest starts with a line such as date,region,uri")
	}
	if _, err := io.CopyN(io.Discard, text, int64(start.offset)); err != nil {
		return err
	}
	above, rows := start.line-1, textfile.NewRows(text, start.line)
	reader := newCSVReader(rows, start.separator)
	var names []string
	var lines [][]byte
	for {
		first := rows.LineAt(0)
		cells, err := reader.Read()
		row, unread := rows.End(reader.InputOffset())
		if unread != nil {
			return unread
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			s.fault(above+syntax.StartLine, fmt.Errorf(`%w; put the whole cell in quotes, and write "" for a quote inside it`, syntax.Err))
			continue
		}
		// Spaces around a cell are layout, unless it is quoted.
		lines = slices.AppendSeq(lines[:0], bytes.Lines(row))
		for i := range cells {
			line, column := reader.FieldPos(i)
			if names == nil || !bytes.HasPrefix(lines[above+line-first][column-1:], []byte(`"`)) {
				cells[i] = strings.TrimSpace(cells[i])
			}
		}
		line, _ := reader.FieldPos(0)
		switch {
		case names == nil:
			names = slices.Clone(cells)
			if err := checkNames(names); err != nil {
				s.fault(start.line, err)
				return nil
			}
		case !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }), slices.Equal(cells, names): // an empty row, or files joined end to end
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
