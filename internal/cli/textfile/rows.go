package textfile

import (
	"bytes"
	"fmt"
	"io"

	"github.com/partledger/partledger/events"
)

// MaxRowBytes is far above what one request can hold. It keeps a parser from
// taking a whole file for one row.
const MaxRowBytes = 1 << 20

var newline = []byte("\n")

// Rows lies between a text and its parser. It keeps the row being parsed, knows
// its line, and fails once it is past [MaxRowBytes].
type Rows struct {
	text io.Reader
	// buffer[from:] has been read, and starts at offset start, on line line.
	buffer     []byte
	from, line int
	start      int64
	err        error
}

// NewRows reads a text whose first line has the given number.
func NewRows(text io.Reader, line int) *Rows { return &Rows{text: text, line: line} }

func (r *Rows) Read(p []byte) (n int, err error) {
	// A parser reads on only when what it has does not end the row.
	if r.checkSize(len(r.buffer) - r.from); r.err != nil {
		return 0, r.err
	}
	if n, err = r.text.Read(p); err != io.EOF {
		r.err = err
	}
	if r.from > len(r.buffer)/2 {
		r.buffer, r.from = append(r.buffer[:0], r.buffer[r.from:]...), 0
	}
	r.buffer = append(r.buffer, p[:n]...)
	return n, err
}

func (r *Rows) checkSize(size int) {
	if size > MaxRowBytes && r.err == nil {
		row := r.buffer[r.from:]
		blank := len(row) - len(bytes.TrimLeft(row, " \t\r\n"))
		r.err = fmt.Errorf("the row at line %d is past the limit of %s; is a quote left open, or are the line ends lost?", r.LineAt(r.start+int64(blank)), events.FormatBytes(MaxRowBytes))
	}
}

// Err is why the text could not be read. A parser's own error may only follow from it.
func (r *Rows) Err() error { return r.err }

func (r *Rows) upTo(offset int64) []byte {
	kept := r.buffer[r.from:]
	return kept[:min(max(int(offset-r.start), 0), len(kept))]
}

// LineAt is the line that holds an offset within the present row.
func (r *Rows) LineAt(offset int64) int { return r.line + bytes.Count(r.upTo(offset), newline) }

// End ends the present row at an offset. Its text is valid until the next read.
func (r *Rows) End(offset int64) ([]byte, error) {
	row := r.upTo(offset)
	r.checkSize(len(row))
	r.line, r.from, r.start = r.LineAt(offset), r.from+len(row), r.start+int64(len(row))
	return row, r.err
}
