package index

// applyBatch notes that an atomic batch reaches to the event being applied.
func (tx *Tx) applyBatch(first uint64) {
	tx.setNumber(tx.key(tableAtomic).position(first), tx.position)
}

// BatchEnd returns the last position of the atomic batch that holds a position, or else that position.
func (v View) BatchEnd(position uint64) (end uint64, err error) {
	err = v.iterate(newKey(tableAtomic), newKey(tableAtomic).position(position+1), func(it *iterator) error {
		if it.Last() {
			end = readNumber(it.Value())
		}
		return nil
	})
	return max(end, position), err
}
