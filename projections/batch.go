package projections

// batch is the changes that a view has not been sent yet.
type batch struct {
	changes []Change
	bytes   int
	// slots finds each key in changes. It is nil for the feed, where every entry counts.
	slots map[string]int
}

func newBatch(view View) *batch {
	if view == Feed {
		return &batch{}
	}
	return &batch{slots: map[string]int{}}
}

// add replaces an earlier change of the same key: nobody could have read it,
// as a batch appears all at once.
func (b *batch) add(change Change) {
	b.bytes += len(change.Key) + len(change.Value)
	if slot, ok := b.slots[change.Key]; ok {
		b.bytes -= len(change.Key) + len(b.changes[slot].Value)
		b.changes[slot] = change
		return
	}
	if b.slots != nil {
		b.slots[change.Key] = len(b.changes)
	}
	b.changes = append(b.changes, change)
}

func (b *batch) reset() {
	clear(b.changes)
	clear(b.slots)
	b.changes, b.bytes = b.changes[:0], 0
}
