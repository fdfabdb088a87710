package index

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// noteValues records the values of a landed partition that may be new.
func (tx *Tx) noteValues(a *Artifact, coords partition.Key, encoded []byte) {
	for i := range a.layout {
		k := a.layout[i].append(a.seenPrefix(tx.scratch[:0], i), &coords[i])
		if tx.isFirst(k) {
			tx.set(k.at(tx.position), append(appendField(nil, coords[i].Text), encoded...))
		}
	}
}

func (a *Artifact) seenPrefix(k key, dimension int) key {
	return append(k, tableSeen).position(a.space).digits(uint64(dimension), rankWidth)
}

// neverLanded reports whether a filter lists, for some key, only values that nothing
// has ever landed under. A walk would seek once for each window to find that out.
func (v View) neverLanded(a *Artifact, filter partition.Filter) (bool, error) {
	for i := 1; i < len(filter); i++ {
		none := filter[i].Values != nil
		for n := 0; n < len(filter[i].Values) && none; n++ {
			seen, _, err := v.getVersioned(a.layout[i].append(a.seenPrefix(nil, i), &partition.Coord{Text: filter[i].Values[n]}))
			if err != nil {
				return false, err
			}
			none = len(seen) == 0
		}
		if none {
			return true, nil
		}
	}
	return false, nil
}

// Values visits, in key order, the distinct values of one key among the
// selected partitions that have a live version.
func (v View) Values(a *Artifact, name string, filter partition.Filter, after []byte, visit Visit) error {
	dimension := a.layout.index(name)
	if dimension < 0 {
		return events.Malformed("%s has no key %q; its keys are %v", a.Name, name, a.Keys.Names())
	}
	column := &a.layout[dimension]
	if column.amended == nil {
		return v.storedValues(a, dimension, filter, after, visit)
	}
	type value struct{ mark, text []byte }
	var values []value
	err := v.storedValues(a, dimension, filter, nil, func(mark, text []byte) bool {
		if after == nil || column.compare(mark, after) > 0 {
			values = append(values, value{bytes.Clone(mark), bytes.Clone(text)})
		}
		return true
	})
	slices.SortFunc(values, func(a, b value) int { return column.compare(a.mark, b.mark) })
	for _, value := range values {
		if !visit(value.mark, value.text) {
			break
		}
	}
	return err
}

func (v View) storedValues(a *Artifact, dimension int, filter partition.Filter, after []byte, visit Visit) error {
	p := a.layout.plan(filter)
	// Most values are vouched for by the partition that first had them. The
	// rest are looked for, many in one scan, when the first of them comes up.
	var found *valueSet
	return v.withRows(a.rowPrefix(tableLandings), func(live *rows) (failure error) {
		err := v.scanVersioned(a.seenPrefix(nil, dimension), after, func(value, row []byte) bool {
			stored := fields(row)
			text := stored.field()
			if found == nil || !found.decides(value) {
				first := append(a.rowPrefix(tableLandings), stored...)
				if p.takes(stored) && live.seek(first) && bytes.Equal(live.key(), first) && live.present() {
					return visit(value, text)
				}
				if found, failure = v.liveValues(a, p, dimension, value); failure != nil {
					return false
				}
			}
			return !found.values[string(value)] || visit(value, text)
		})
		return cmp.Or(failure, err)
	})
}

// valuesPerScan is enough for any page, and bounds the memory that a key with millions of values takes.
var valuesPerScan = 2 * events.MaxLimit

// valueSet keeps the lowest of the encoded values that are added to it.
type valueSet struct {
	values map[string]bool
	// end, once set, is the lowest value that has been dropped.
	end string
}

func (s *valueSet) decides(value []byte) bool { return s.end == "" || string(value) < s.end }

func (s *valueSet) add(value []byte) {
	if s.values[string(value)] = true; len(s.values) < 2*valuesPerScan {
		return
	}
	dropped := slices.Sorted(maps.Keys(s.values))[valuesPerScan:]
	s.end = dropped[0]
	for _, value := range dropped {
		delete(s.values, value)
	}
}

// liveValues finds the lowest values, from one on, that the plan's live partitions have.
func (v View) liveValues(a *Artifact, p *plan, dimension int, from []byte) (*valueSet, error) {
	found := &valueSet{values: map[string]bool{}}
	return found, v.walkLive(a, p, nil, func(encoded []byte, _ uint64) bool {
		value := a.layout.value(encoded, dimension)
		if bytes.Compare(value, from) >= 0 && found.decides(value) && !found.values[string(value)] {
			found.add(value)
		}
		return true
	})
}
