package partition

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// CompareText gives the key order of string and dynamic keys: whole numbers by
// their value, and then all other text by its bytes. Of equal numbers, the one
// with fewer leading zeros comes first.
func CompareText(a, b string) int {
	x, aIsNumber := WholeNumber(a)
	y, bIsNumber := WholeNumber(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y), cmp.Compare(len(a), len(b)))
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	return strings.Compare(a, b)
}

// WholeNumber reports whether text is all digits, and returns them without their leading zeros.
func WholeNumber(text string) (digits string, isNumber bool) {
	zeros := 0
	for i := range len(text) {
		if !isDigit(text[i]) {
			return "", false
		}
		if text[i] == '0' && zeros == i {
			zeros++
		}
	}
	return text[zeros:], text != ""
}

// inKeyOrder sorts texts by [CompareText], without changing them.
func inKeyOrder(texts []string) []string {
	if slices.IsSortedFunc(texts, CompareText) {
		return texts
	}
	return slices.SortedFunc(slices.Values(texts), CompareText)
}

// Bytewise returns the definition with ranges of text that compare bytes alone,
// as they did for triggers that were set before numbers had their own order.
func (d *Definition) Bytewise() *Definition {
	dims := slices.Clone(d.dims)
	for i, dim := range dims {
		if !dim.IsTime() {
			dims[i] = new(*dim)
			dims[i].bytewise = true
		}
	}
	return &Definition{dims: dims, now: d.now}
}

func (m Match) compare(a, b string) int {
	if m.Bytewise {
		return strings.Compare(a, b)
	}
	return CompareText(a, b)
}

// rangeAmong returns the places of the keys, which are in key order, that m's range takes.
func (m Match) rangeAmong(keys []string) (taken intervals) {
	if m.All() {
		return taken.add(interval{0, int64(len(keys))})
	}
	// As bytes, the numbers are out of order, so each must be tried.
	tried := 0
	for ; m.Bytewise && tried < len(keys); tried++ {
		if _, isNumber := WholeNumber(keys[tried]); !isNumber {
			break
		}
		if m.Contains(Coord{Text: keys[tried]}) {
			taken = taken.add(interval{int64(tried), int64(tried + 1)})
		}
	}
	rest := keys[tried:]
	lo := sort.Search(len(rest), func(n int) bool { return m.From == "" || m.compare(rest[n], m.From) >= 0 })
	hi := sort.Search(len(rest), func(n int) bool { return m.To != "" && m.compare(rest[n], m.To) > 0 })
	return taken.add(interval{int64(tried + lo), int64(tried + hi)})
}

// DependsOnOrder reports whether [Definition.Bytewise] could change what the
// input's where or mapping takes. A definition is nil where it is not yet known.
func (in Input) DependsOnOrder(output *Definition) bool {
	isText := func(d *Definition, name string) bool {
		return d == nil || slices.ContainsFunc(d.dims, func(dim *Dimension) bool {
			return (name == "" || name == dim.name) && (dim.Kind() == String || dim.Kind() == Dynamic)
		})
	}
	// An end that begins above the digits has every number on the same side of it in both orders.
	near := func(end string) bool { return end != "" && end[0] <= '9' }
	for _, selection := range in.Mapping.appendSelections([]Selection{in.Where}) {
		for name, c := range selection {
			if (near(c.From) || near(c.To)) && (isText(in.Definition, name) || isText(output, name)) {
				return true
			}
		}
	}
	return false
}

// appendSelections appends every selection within a mapping. The range of a lone key has the name "".
func (m *Mapping) appendSelections(all []Selection) []Selection {
	if m == nil {
		return all
	}
	for _, ref := range m.Keys {
		all = append(all, ref.Where)
	}
	for _, s := range m.Selectors {
		if s.Key != nil {
			all = append(all, s.Key.Where)
		} else if s.Range != nil {
			all = append(all, s.Range.Dimensions, Selection{"": {From: s.Range.From, To: s.Range.To}})
		}
	}
	for _, pairing := range m.Dimensions {
		all = pairing.Mapping.appendSelections(all)
	}
	return m.Mapping.appendSelections(all)
}
