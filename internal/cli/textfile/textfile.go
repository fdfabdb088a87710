// Package textfile reads the text files that users hand to ledgerctl, and
// points at their faults by line.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// LineCounter turns byte offsets, asked for in rising order, into line numbers.
type LineCounter struct {
	Text           []byte
	offset, breaks int
}

// At is the line that holds offset.
func (c *LineCounter) At(offset int64) int {
	end := min(max(int(offset), c.offset), len(c.Text))
	c.breaks += bytes.Count(c.Text[c.offset:end], newline)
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
