package lake

import (
	"crypto/sha256"
	"encoding/base32"
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// importPrefix begins the id of a version that an import named.
const importPrefix = "import-"

// item is one version to import.
type item struct {
	record  *record
	key     partition.Key
	version string
	attrs   map[string]string
	// formerURI is the uri that an earlier release would have recorded. The id
	// derives from it, so that what that release imported is not imported again.
	formerURI string
}

func (s *Source) resolve(r *resolver, rec *record) (it item, err error) {
	it = item{record: rec, formerURI: rec.uri}
	if s.formerURI != nil {
		it.formerURI = s.formerURI(rec.folder)
	}
	var rest []field
	if it.key, rest, err = r.parse(rec.fields); err == nil {
		err = r.check(it.key)
	}
	if err != nil {
		return it, err
	}
	if at := findField(rest, versionColumn); at >= 0 {
		it.version = rest[at].value
		rest = slices.Delete(rest, at, at+1)
	}
	for _, f := range rest {
		if f.value == "" {
			continue
		}
		if it.attrs == nil {
			it.attrs = map[string]string{}
		}
		it.attrs[f.name] = f.value
	}
	if it.version == "" {
		it.version = it.contentID()
	}
	return it, partition.CheckName("version", it.version)
}

func (it *item) sameAs(other *item) bool {
	sameURI := other.record.uri == it.record.uri || other.record.uri == it.formerURI
	return sameURI && it.key.Equal(other.key) && maps.Equal(it.attrs, other.attrs)
}

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// contentID hashes the partition as the ledger spells it, the uri and the
// attrs. Changing how would make every earlier import land again.
func (it *item) contentID() string {
	content := make([]byte, 0, 256)
	add := func(text string) { content = append(events.AppendToken(content, text), ' ') }
	for _, coord := range it.key {
		add(coord.Name)
		add(coord.Text)
	}
	add(it.formerURI)
	for _, name := range slices.Sorted(maps.Keys(it.attrs)) {
		add(name)
		add(it.attrs[name])
	}
	sum := sha256.Sum256(content)
	return importPrefix + idEncoding.EncodeToString(sum[:15])
}
