package partition

import (
	"fmt"
	"slices"
	"time"
)

// Edge is a [Mapping] compiled for one output and one input definition. It is
// immutable and safe for concurrent use.
type Edge struct {
	out, in side
	links   []link
	sparse  bool // mapping to nothing is normal
}

// A side is one definition of an edge, and which of its partitions take part.
type side struct {
	def      *Definition
	union    []Filter  // a partition takes part if any of these takes it
	horizons []horizon // by dimension
}

// A link ties an output dimension to an input dimension. A dimension without
// one is free: gathered on the input's side, fanned out over on the output's.
type link struct {
	out, in int
	rule    rule
}

// Input is one of the things that an output is built from.
type Input struct {
	Name       string // shown in errors
	Definition *Definition
	Mapping    *Mapping // nil for the default
	// Where narrows the input. A key that only the output has narrows the
	// outputs that read this input.
	Where Selection
}

// NewEdge compiles the mapping of an output that has one input, and refuses
// one that cannot work. See [Input] for where.
func NewEdge(output, input *Definition, m *Mapping, where Selection) (*Edge, error) {
	e, err := compileEdge(output, Input{Definition: input, Mapping: m, Where: where})
	if err != nil {
		return nil, err
	}
	if err := e.checkListed(); err != nil {
		return nil, err
	}
	return e, nil
}

// NewEdges compiles the inputs of one output together, so that one of them can
// fan out over the string values that the Where of another lists.
func NewEdges(output *Definition, inputs []Input) ([]*Edge, error) {
	edges := make([]*Edge, len(inputs))
	for i, input := range inputs {
		var err error
		if edges[i], err = compileEdge(output, input); err != nil {
			return nil, fmt.Errorf("input %s: %w", input.Name, err)
		}
	}
	for o, dim := range output.dims {
		if dim.Kind() == String {
			shareValues(edges, o)
		}
	}
	for i, e := range edges {
		if err := e.checkListed(); err != nil {
			return nil, fmt.Errorf("input %s: %w", inputs[i].Name, err)
		}
	}
	return edges, nil
}

// shareValues lets the edges that fan out over the output's string dimension o
// do so over the values that any edge lists for it.
func shareValues(edges []*Edge, o int) {
	var values []string
	for _, e := range edges {
		for _, f := range e.out.union {
			values = append(values, f.at(o).Values...)
		}
		if l := e.linkOf(func(l link) bool { return l.out == o }); l != nil {
			for _, f := range e.in.union {
				for _, text := range f.at(l.in).Values {
					values = append(values, l.rule.outputs(Coord{Text: text}).Values...)
				}
			}
		}
	}
	for _, e := range edges {
		if values != nil && e.freeOutput(o) && !e.out.lists(o) {
			e.out.narrow(o, Match{Values: sortedSet(values)})
		}
	}
}

func (e *Edge) linkOf(wanted func(link) bool) *link {
	if i := slices.IndexFunc(e.links, wanted); i >= 0 {
		return &e.links[i]
	}
	return nil
}

func (e *Edge) freeOutput(o int) bool {
	return e.linkOf(func(l link) bool { return l.out == o }) == nil
}
func (e *Edge) freeInput(i int) bool { return e.linkOf(func(l link) bool { return l.in == i }) == nil }

// checkListed refuses a free string key with no list of values, since nobody
// could tell when it is complete.
func (e *Edge) checkListed() error {
	const advice = `nobody could tell when it is complete; list its values in "where", or declare it static or dynamic`
	for i, dim := range e.in.def.dims {
		if dim.Kind() == String && e.freeInput(i) && !e.in.lists(i) {
			return fmt.Errorf("cannot gather over the input's string key %s: %s", dim.name, advice)
		}
	}
	for o, dim := range e.out.def.dims {
		if dim.Kind() == String && e.freeOutput(o) && !e.out.lists(o) {
			return fmt.Errorf("cannot fan out over the output's string key %s: %s", dim.name, advice)
		}
	}
	return nil
}

// Inputs returns the input partitions that one output partition reads, ended or
// not. input is the input artifact's world.
func (e *Edge) Inputs(output Key, input World) (*Space, error) {
	if !e.out.takes(output) {
		return e.in.def.space(nil, nil, input)
	}
	f := make(Filter, len(e.in.def.dims))
	for _, l := range e.links {
		f[l.in] = l.rule.inputs(output[l.out])
	}
	s, err := e.in.space(f, input)
	if err == nil && len(output) > 0 {
		s.readAt = output[0].Window
	}
	return s, err
}

// Builds reports whether the edge's where leaves room for a partition of the output.
func (e *Edge) Builds(output Key) bool { return e.out.takes(output) }

// Outputs returns the output partitions that read one input partition. Future
// and optional ones are included, but a fan-out over time stops at the running window.
// output is the output artifact's world. The input's dynamic keys are taken to
// be members, so that it also tells whom the removal of one concerns.
func (e *Edge) Outputs(input Key, output World) (*Space, error) {
	if !e.in.takes(input) || !e.in.expects(input, output.Now()) {
		return e.out.def.space(nil, nil, output)
	}
	s, err := e.out.space(e.Reach(input), output)
	if err != nil {
		return nil, err
	}
	return s.WithOptional(), nil
}

// PairKeys compiles a mapping as if every text key were a string key. The edge is
// for [Edge.Feeds], and works even while an amendment has left two lists at odds.
func PairKeys(output, input *Definition, m *Mapping) (*Edge, error) {
	loosened := func(d *Definition) *Definition {
		dims := slices.Clone(d.dims)
		for i, dim := range dims {
			if !dim.IsTime() {
				dims[i] = &Dimension{name: dim.name, spec: Spec{Kind: String}}
			}
		}
		return &Definition{dims: dims}
	}
	return compileEdge(loosened(output), Input{Definition: loosened(input), Mapping: m})
}

// Feeds returns the key of the input that is paired with a text key of the
// output, and its value that one of the output's reads. The index is -1 if there is none.
func (e *Edge) Feeds(outputKey int, text string) (inputKey int, value string) {
	l := e.linkOf(func(l link) bool { return l.out == outputKey })
	if l == nil {
		return -1, ""
	}
	return l.in, l.rule.inputs(Coord{Text: text}).Values[0]
}

// MayBeEmpty reports whether this output partition is not held up by having no
// inputs here, as with for_keys and subset.
func (e *Edge) MayBeEmpty(Key) bool { return e.sparse }

// OnlyEarlier reports whether every input window is over before the output's
// begins, so that an artifact can safely read itself.
func (e *Edge) OnlyEarlier() bool { return e.EarlierKey() >= 0 }

// EarlierKey is the index of the first time key in which the edge reads only earlier windows, or -1.
func (e *Edge) EarlierKey() int {
	i := slices.IndexFunc(e.links, func(l link) bool {
		r, isTime := l.rule.(timeRule)
		out, in := e.out.def.dims[l.out], e.in.def.dims[l.in]
		return isTime && l.out == l.in && (r.offset < 0 || r.to < 0 && out.time.sameWindows(in.time))
	})
	if i < 0 {
		return -1
	}
	return e.links[i].out
}

func newSide(def *Definition, free horizon) side {
	return side{def: def, union: []Filter{nil}, horizons: slices.Repeat([]horizon{free}, len(def.dims))}
}

func (s *side) takes(k Key) bool {
	return len(k) == len(s.def.dims) && slices.ContainsFunc(s.union, func(f Filter) bool { return f.Contains(k) })
}

// expects reports whether the declaration and the horizons leave room for k.
func (s *side) expects(k Key, now time.Time) bool {
	for i, dim := range s.def.dims {
		if dim.allows(k[i]) != nil {
			return false
		}
		if dim.time != nil && s.horizons[i] == untilEnded && k[i].Window.End.After(now) {
			return false
		}
	}
	return true
}

func (s *side) space(f Filter, w World) (*Space, error) {
	return s.def.space(crossed(s.union, []Filter{f}), s.horizons, w)
}

// lists reports whether dimension i is held to a list of values.
func (s *side) lists(i int) bool {
	return !slices.ContainsFunc(s.union, func(f Filter) bool { return f.at(i).Values == nil })
}

// endsAsked reports whether the time dimension i is held to a closed range.
func (s *side) endsAsked(i int) bool {
	return !slices.ContainsFunc(s.union, func(f Filter) bool { return f.at(i).openEnded() })
}

// narrow holds dimension i to what m takes.
func (s *side) narrow(i int, m Match) {
	f := make(Filter, len(s.def.dims))
	f[i] = m
	s.union = crossed(s.union, []Filter{f})
}

// crossed returns the intersection of two unions.
func crossed(a, b []Filter) []Filter {
	both := make([]Filter, 0, len(a)*len(b))
	for _, f := range a {
		for _, g := range b {
			both = append(both, f.intersect(g))
		}
	}
	return both
}
