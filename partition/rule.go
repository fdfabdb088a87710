package partition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A rule relates one output dimension to one input dimension. Every mapping
// kind is compiled to rules and filters, so no kind has directions of its own.
type rule interface {
	inputs(output Coord) Match
	outputs(input Coord) Match
}

// newRule compiles a mapping of one pair of keys. A nil mapping is the default.
func newRule(output, input *Dimension, m *Mapping) (rule, error) {
	if m == nil {
		m = &Mapping{Kind: MapIdentity}
		if output.IsTime() && input.IsTime() {
			m.Kind = MapOverlap
		}
	}
	switch {
	case output.IsTime() != input.IsTime():
		return nil, errors.New("a time cannot be paired with text")
	case m.Kind == MapSubset && output.Kind() != input.Kind():
		return nil, errors.New("subset needs the same kind on both sides")
	case output.IsTime() && m.Kind == MapStatic:
		return nil, errors.New("static maps text, not time; use time_window or overlap")
	case output.IsTime():
		return newTimeRule(output.time, input.time, m)
	case m.Kind == MapTimeWindow || m.Kind == MapOverlap:
		return nil, fmt.Errorf("%s needs a time key on both sides", m.Kind)
	case m.Kind == MapStatic:
		return newRenaming(output, input, m.Map)
	case m.Kind == MapSubset:
		if err := holds(output, input); err != nil {
			return nil, fmt.Errorf("subset needs the output to have every key of the input, but %w", err)
		}
	default:
		if err := holds(input, output); err != nil {
			return nil, fmt.Errorf("the input must be able to hold every key of the output, but %w; see the mappings static and subset", err)
		}
	}
	return renaming{}, nil
}

// holds says why the text dimension outer cannot take every value of inner,
// apart from those that have been retired.
func holds(outer, inner *Dimension) error {
	switch {
	case outer.Kind() == String, outer.Kind() == Dynamic && inner.Kind() == Static:
	case outer.Kind() != inner.Kind():
		return fmt.Errorf("a %s key can have values that a %s one lacks", inner.Kind(), outer.Kind())
	case outer.spec.Set != inner.spec.Set:
		return fmt.Errorf("the sets %s and %s differ", inner.spec.Set, outer.spec.Set)
	}
	for _, text := range inner.spec.Keys {
		if err := outer.allows(Coord{Text: text}); err != nil && inner.spansOf(text).Open() {
			return err
		}
	}
	return nil
}

// A renaming relates text: as its table says, or else to the same text.
type renaming struct {
	reads  map[string]string
	readBy map[string][]string
}

func newRenaming(output, input *Dimension, reads map[string]string) (rule, error) {
	r := renaming{reads: maps.Clone(reads), readBy: map[string][]string{}}
	for _, from := range slices.Sorted(maps.Keys(reads)) {
		to := reads[from]
		if err := cmp.Or(CheckText(from), output.allows(Coord{Text: from})); err != nil {
			return nil, fmt.Errorf("static: on the output's side, %w", err)
		}
		if err := cmp.Or(CheckText(to), input.allows(Coord{Text: to})); err != nil {
			return nil, fmt.Errorf("static: on the input's side, %w", err)
		}
		r.readBy[to] = append(r.readBy[to], from)
	}
	return r, nil
}

func (r renaming) inputs(output Coord) Match {
	return Match{Values: []string{cmp.Or(r.reads[output.Text], output.Text)}}
}

func (r renaming) outputs(input Coord) Match {
	readers := append([]string{}, r.readBy[input.Text]...)
	if _, renamed := r.reads[input.Text]; !renamed {
		readers = append(readers, input.Text)
	}
	return Match{Values: sortedSet(readers)}
}
