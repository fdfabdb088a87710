package partition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// compileEdge turns any kind of mapping into links and filters.
func compileEdge(output *Definition, input Input) (*Edge, error) {
	m := input.Mapping
	if err := m.Check(); err != nil {
		return nil, err
	}
	e := &Edge{out: newSide(output, untilNow), in: newSide(input.Definition, untilAsked)}
	if err := e.applyWhere(input.Where); err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	if err := e.applyMapping(m); err != nil {
		return nil, err
	}
	for i, dim := range e.in.def.dims {
		// A gathering of windows that has no end can only wait for those that are over.
		if dim.time != nil && e.freeInput(i) && !dim.time.hasEnd && !e.in.endsAsked(i) {
			e.in.horizons[i] = untilEnded
		}
	}
	return e, nil
}

func (e *Edge) applyWhere(where Selection) (err error) {
	ofInput, ofOutput := Selection{}, Selection{}
	for name, c := range where {
		if e.in.def.Index(name) < 0 && e.out.def.Index(name) >= 0 {
			ofOutput[name] = c
		} else {
			ofInput[name] = c
		}
	}
	if e.in.union[0], err = e.in.def.Select(ofInput); err != nil {
		return err
	}
	e.out.union[0], err = e.out.def.Select(ofOutput)
	return err
}

func (e *Edge) applyMapping(m *Mapping) error {
	if m == nil {
		return e.linkAll(e.pairs(false), nil)
	}
	outputs, inputs := len(e.out.def.dims), len(e.in.def.dims)
	switch {
	case m.Kind == MapForKeys && (inputs > 0 || outputs == 0):
		return errors.New("for_keys needs a partitioned output and an unpartitioned input")
	case m.Kind == MapForKeys:
		e.sparse = true
		return e.applySelectors(m.Selectors)
	case m.Kind == MapAll && inputs+outputs > 0:
		e.in.horizons = slices.Repeat([]horizon{untilEnded}, inputs)
		return nil
	case inputs == 0 && (m.Kind != MapIdentity || outputs > 0):
		return fmt.Errorf("%s needs a partitioned input; leave the mapping out", m.Kind)
	case m.Kind == MapSpecific:
		union, err := e.in.def.selectRefs(m.Keys)
		e.in.union = crossed(e.in.union, union)
		return err
	case m.Kind == MapMulti:
		return e.applyMulti(m.Dimensions)
	case m.Kind == MapMultiToSingle:
		return e.applyMultiToSingle(m)
	}
	e.sparse = m.Kind == MapSubset
	return e.applyToPairs(m)
}

// pairs returns links, without rules, between the keys of equal names and the
// lone time keys. With loneText, the lone text keys pair too.
func (e *Edge) pairs(loneText bool) (pairs []link) {
	for i, dim := range e.in.def.dims {
		o := e.out.def.Index(dim.name)
		if lone := e.out.def.lone(dim.IsTime()); o < 0 && (dim.IsTime() || loneText) && e.in.def.lone(dim.IsTime()) == i &&
			lone >= 0 && e.in.def.Index(e.out.def.dims[lone].name) < 0 {
			o = lone
		}
		if o >= 0 {
			pairs = append(pairs, link{out: o, in: i})
		}
	}
	return pairs
}

// lone returns the index of the only time key, or the only text key, or -1.
func (d *Definition) lone(isTime bool) int {
	sort := func(dim *Dimension) bool { return dim.IsTime() == isTime }
	if i := slices.IndexFunc(d.dims, sort); i >= 0 && !slices.ContainsFunc(d.dims[i+1:], sort) {
		return i
	}
	return -1
}

// applyToPairs applies a mapping of single keys to whole definitions: identity
// and subset to every key, the others to the one pair that they suit.
func (e *Edge) applyToPairs(m *Mapping) error {
	onTime := m.Kind == MapTimeWindow || m.Kind == MapOverlap
	pairs := e.pairs(!onTime)
	if m.Kind == MapIdentity || m.Kind == MapSubset {
		if len(pairs) != len(e.in.def.dims) || len(pairs) != len(e.out.def.dims) {
			return fmt.Errorf("%s needs the same keys on both sides, but the output has %s and the input has %s", m.Kind, e.out.def, e.in.def)
		}
		return e.linkAll(pairs, m)
	}
	var suited, others []link
	for _, pair := range pairs {
		if e.in.def.dims[pair.in].IsTime() == onTime {
			suited = append(suited, pair)
		} else {
			others = append(others, pair)
		}
	}
	if len(suited) != 1 {
		sort := map[bool]string{true: "time", false: "text"}[onTime]
		return fmt.Errorf("%s needs one %s key on each side to apply to, but the output has %s and the input has %s; multi can say which to pair",
			m.Kind, sort, e.out.def, e.in.def)
	}
	return cmp.Or(e.linkAll(suited, m), e.linkAll(others, nil))
}

func (e *Edge) linkAll(pairs []link, m *Mapping) error {
	for _, pair := range pairs {
		if err := e.link(pair.out, pair.in, m); err != nil {
			return err
		}
	}
	return nil
}

// link applies a mapping to output dimension o and input dimension i.
func (e *Edge) link(o, i int, m *Mapping) error {
	input := e.in.def.dims[i]
	switch {
	case m != nil && m.Kind == MapAll:
		e.in.horizons[i] = untilEnded
		return nil
	case m != nil && m.Kind == MapSpecific:
		union, err := (&Definition{dims: []*Dimension{input}}).selectRefs(m.Keys)
		if err == nil && len(union) > 1 {
			err = input.fail(errors.New("specific: within multi or multi_to_single, give bare values"))
		}
		if err == nil {
			e.in.narrow(i, union[0][0])
		}
		return err
	}
	r, err := newRule(e.out.def.dims[o], input, m)
	if err != nil {
		return fmt.Errorf("output key %s, input key %s: %w", e.out.def.dims[o], input, err)
	}
	e.links = append(e.links, link{out: o, in: i, rule: r})
	e.out.horizons[o] = untilAsked
	return nil
}

func (e *Edge) applyMulti(pairings map[string]Pairing) error {
	paired := make([]bool, len(e.out.def.dims))
	for _, name := range slices.Sorted(maps.Keys(pairings)) {
		p := pairings[name]
		downstream := cmp.Or(p.Downstream, name)
		i, o := e.in.def.Index(name), e.out.def.Index(downstream)
		needsNoOutput := p.Downstream == "" && p.Mapping != nil && (p.Mapping.Kind == MapAll || p.Mapping.Kind == MapSpecific)
		switch {
		case i < 0:
			return fmt.Errorf("multi: in the input, %w", e.in.def.unknownKey(name))
		case o < 0 && needsNoOutput:
		case o < 0:
			return fmt.Errorf("multi: in the output, %w", e.out.def.unknownKey(downstream))
		case paired[o]:
			return fmt.Errorf("multi: the output key %s is paired twice", downstream)
		default:
			paired[o] = true
		}
		if err := e.link(o, i, p.Mapping); err != nil {
			return err
		}
	}
	for _, dim := range e.in.def.dims {
		if _, covered := pairings[dim.name]; !covered {
			return fmt.Errorf(`multi: the input key %s is not listed; pair it, or gather it with {"mapping":{"kind":"all"}}`, dim.name)
		}
	}
	if o := slices.Index(paired, false); o >= 0 {
		return fmt.Errorf("multi: no input key is paired with the output key %s; to fan out over it, use multi_to_single or leave the mapping out",
			e.out.def.dims[o].name)
	}
	return nil
}

func (e *Edge) applyMultiToSingle(m *Mapping) error {
	var o, i int
	several, index := e.in.def, &i
	switch outputs, inputs := len(e.out.def.dims), len(e.in.def.dims); {
	case outputs > 1 && inputs == 1:
		several, index = e.out.def, &o
	case outputs != 1 || inputs < 2:
		return fmt.Errorf("multi_to_single needs one key on one side and several on the other, but the output has %s and the input has %s",
			e.out.def, e.in.def)
	}
	if *index = several.Index(m.Dimension); *index < 0 {
		return fmt.Errorf("multi_to_single: %w", several.unknownKey(m.Dimension))
	}
	return e.link(o, i, m.Mapping)
}

func (e *Edge) applySelectors(selectors []Selector) error {
	var refs []KeyRef
	for _, s := range selectors {
		switch r := s.Range; {
		case r == nil:
			refs = append(refs, *s.Key)
		case r.Dimensions != nil && r.From == "" && r.To == "":
			refs = append(refs, KeyRef{Where: r.Dimensions})
		case r.Dimensions != nil || len(e.out.def.dims) > 1:
			return errors.New(`for_keys: a range is {"from","to"} for an output with one key, and {"dimensions":{…}} for one with several`)
		default:
			refs = append(refs, KeyRef{Where: Selection{e.out.def.dims[0].name: {From: r.From, To: r.To}}})
		}
	}
	union, err := e.out.def.selectRefs(refs)
	e.out.union = crossed(e.out.union, union)
	return err
}

// selectRefs reads the partitions that a mapping names, as a union.
func (d *Definition) selectRefs(refs []KeyRef) (union []Filter, err error) {
	var selections []Selection
	var bare []string
	for _, ref := range refs {
		if ref.Where != nil {
			selections = append(selections, ref.Where)
		} else {
			bare = append(bare, ref.Text)
		}
	}
	if bare != nil {
		if len(d.dims) != 1 {
			return nil, fmt.Errorf(`%s does not say which key it is for; the keys are %s, so write {"%s":…}`, quote(bare[0]), d, d.dims[0].name)
		}
		selections = append(selections, Selection{d.dims[0].name: {Values: bare}})
	}
	broad := 0
	for _, s := range selections {
		f, err := d.Select(s)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(d.dims, func(dim *Dimension) bool { return len(s[dim.name].Values) != 1 }) {
			broad++
		}
		if broad > MaxBroadRefs {
			return nil, fmt.Errorf("more than %d entries of the mapping stand for several partitions each, which is the limit; join them into lists", MaxBroadRefs)
		}
		union = append(union, f)
	}
	return union, nil
}
