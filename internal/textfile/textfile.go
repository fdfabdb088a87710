// Package textfile reads the text files that users hand to ledgerctl, and
// points at their faults by line.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 1 << 30

// Read returns UTF-8 text without a byte-order mark; with one, the file may be UTF-16.
func Read(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, errors.New("the file is past the limit of 1 GiB; split it")
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8, uncompressed", number)
		}
	}
	return text, nil
}

// Lines yields the lines that are not blank, trimmed, with their numbers.
func Lines(text []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && !yield(number, string(trimmed)) {
				return
			}
		}
	}
}

// LineCounter turns byte offsets, asked for in rising order, into line numbers.
type LineCounter struct {
	Text           []byte
	offset, breaks int
}

// At is the line that holds offset.
func (c *LineCounter) At(offset int64) int {
	end := min(max(int(offset), c.offset), len(c.Text))
	c.breaks += bytes.Count(c.Text[c.offset:end], []byte("\n"))
	c.offset = end
	return c.breaks + 1
}

// maxShown is how many faults an error spells out.
const maxShown = 20

// Faults collects what is wrong with an input, so that one try shows all of it.
type Faults struct {
	shown []string
	count int
}

// Add records a fault at a place such as "files.csv:12".
func (f *Faults) Add(place string, err error) {
	if f.count++; f.count <= maxShown {
		f.shown = append(f.shown, fmt.Sprintf("%s: %v", place, err))
	}
}

// Err lists the faults, or is nil without any.
func (f *Faults) Err() error {
	switch {
	case f.count == 0:
		return nil
	case f.count == 1:
		return errors.New(f.shown[0])
	case f.count > maxShown:
		return fmt.Errorf("%d faults; the first are:\n  %s", f.count, strings.Join(f.shown, "\n  "))
	}
	return fmt.Errorf("%d faults:\n  %s", f.count, strings.Join(f.shown, "\n  "))
}
