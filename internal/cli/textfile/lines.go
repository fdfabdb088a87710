package textfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/partledger/partledger/events"
)

// EachLine visits the lines that are not blank, with their numbers. A line may end in CR, LF or both.
func EachLine(text io.Reader, visit func(number int, line string) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), MaxRowBytes+len("\r\n"))
	lines.Split(splitLines)
	number := 1
	for ; lines.Scan() && len(lines.Bytes()) <= MaxRowBytes; number++ {
		if len(bytes.TrimSpace(lines.Bytes())) > 0 && lines.Err() == nil {
			if err := visit(number, lines.Text()); err != nil {
				return err
			}
		}
	}
	if len(lines.Bytes()) > MaxRowBytes || lines.Err() == bufio.ErrTooLong {
		return fmt.Errorf("line %d is past the limit of %s; are the line ends lost?", number, events.FormatBytes(MaxRowBytes))
	}
	return lines.Err()
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	// Looking a little at a time keeps a file with only one sort of line end from being searched over and over.
	const stride = 256
	for from := 0; from < len(data); from += stride {
		piece := data[from:min(from+stride, len(data))]
		if feed := bytes.IndexByte(piece, '\n'); feed >= 0 {
			piece = piece[:feed+1]
		}
		end := bytes.IndexByte(piece, '\r')
		switch at := from + end; {
		case end < 0 && piece[len(piece)-1] == '\n':
			return from + len(piece), data[:from+len(piece)-1], nil
		case end < 0:
		case at+1 == len(data) && !atEOF: // a line feed may follow
			return 0, nil, nil
		case at+1 < len(data) && data[at+1] == '\n':
			return at + 2, data[:at], nil
		default:
			return at + 1, data[:at], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// EachCell visits the cells of a CSV file of one column without a header, with their line numbers.
// Spaces around a cell are dropped unless it is quoted.
func EachCell(text io.Reader, visit func(line int, cell string) error) error {
	return EachLine(text, func(line int, cell string) error {
		if cell = strings.TrimSpace(cell); line == 1 && len(cell) <= len("sep=;") && strings.HasPrefix(cell, "sep=") {
			return nil // Excel's note of the separator
		}
		if cell[0] == '"' || strings.Contains(cell, ",") {
			reader := csv.NewReader(strings.NewReader(cell))
			cells, err := reader.Read()
			if err != nil || strings.TrimSpace(strings.Join(cells[1:], "")) != "" {
				return fmt.Errorf(`line %d is not one value; put a value that holds a comma in quotes, and write "" for a quote inside them`, line)
			}
			if quoted := cell[0] == '"'; quoted {
				cell = cells[0]
			} else {
				cell = strings.TrimSpace(cells[0])
			}
		}
		if cell == "" {
			return nil
		}
		return visit(line, strings.Clone(cell)) // A caller that keeps the cell must not keep its line's padding.
	})
}
