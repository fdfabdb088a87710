package index

import "github.com/partledger/partledger/events"

// noteFile records that an artifact has a version that names a stored file.
func (tx *Tx) noteFile(version *events.Version) {
	if digest, stored := events.StoredDigest(version.URI); stored {
		tx.set(tx.key(tableFile).text(digest).text(version.Artifact), nil)
	}
}

// NamesFile reports whether an artifact whose name begins with prefix has ever
// had a version that names a stored file. That version may lie beyond the view.
func (v View) NamesFile(prefix, digest string) (named bool, err error) {
	open := newKey(tableFile).text(digest).text(prefix)
	open = open[:len(open)-1]
	err = v.iterate(open, open.end(), func(it *iterator) error {
		named = it.First()
		return nil
	})
	return named, err
}
