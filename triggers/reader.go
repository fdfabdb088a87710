package triggers

import "github.com/partledger/partledger/internal/index"

// Reader answers questions about triggers and runs from one view. It keeps what
// it has worked out, and so is not safe for concurrent use.
type Reader struct {
	view     index.View
	compiler compiler
	// changes holds the position of each artifact's last change.
	changes map[string]uint64
	// whole holds the inputs of the last run from which a version inherited them all.
	whole *Inputs
	// stale holds, for each such run that has been judged, whether its inputs have changed.
	stale map[uint64]bool
}

// At returns a reader of a view.
func At(view index.View) *Reader { return &Reader{view: view} }

// Bind returns the named trigger as the view has it, or an [events.Problem].
func (r *Reader) Bind(name string) (*Binding, error) {
	trigger, err := r.view.Trigger(name)
	if err != nil {
		return nil, err
	}
	return r.compiler.bind(r.view, trigger)
}
