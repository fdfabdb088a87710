package hive

import "fmt"

// Tally counts things of one sort that were passed over, and remembers the first.
type Tally struct {
	Count int
	First string
}

// Add counts one more.
func (t *Tally) Add(example string) {
	if t.Count++; t.Count == 1 {
		t.First = example
	}
}

// Note adds a line for the user to notes, unless nothing was counted.
func (t *Tally) Note(notes *[]string, what string) {
	if t.Count > 0 {
		*notes = append(*notes, fmt.Sprintf("%s: %d, such as %s", what, t.Count, t.First))
	}
}
