package triggers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Binding is a trigger bound to its artifacts as of one position. It is not safe for concurrent use.
type Binding struct {
	*events.Trigger
	*rule
	// before is the position before which the cause of a run must lie for it to count as earlier.
	before   uint64
	at       index.View
	compiler *compiler
	// output is the artifact whose partitions the runs have: the input itself,
	// for a trigger without an output.
	output  *artifact
	sources []*artifact
	// probers has one for each source, while the binding is probing.
	probers []*index.Prober
	// memory, if set, spares reading again the inputs that were found before.
	memory *memory
	// promised holds partitions of a chain's output that count as landed, because an earlier run will build them.
	promised partitionSet
}

// rule is a trigger compiled against the keys of its artifacts.
type rule struct {
	// definitions are those of the inputs, then the output's.
	definitions []*partition.Definition
	// A trigger with an output has an edge for each input. One without has where.
	edges []*partition.Edge
	where partition.Filter
	// dormant marks a where over an artifact whose keys nothing has fixed yet.
	dormant bool
}

// compiler makes bindings, and keeps what it has compiled for the next. The zero
// compiler is ready; it is not safe for concurrent use.
type compiler struct {
	rules map[uint64]*rule // by the position that set the trigger
}

const maxCompiledRules = 50_000

// bind returns a trigger as of a view in which all its artifacts exist.
func (c *compiler) bind(at index.View, trigger *events.Trigger) (*Binding, error) {
	b := &Binding{Trigger: trigger, at: at, before: at.Position(), compiler: c}
	names := make([]string, 0, len(trigger.Inputs)+1)
	for _, input := range trigger.Inputs {
		names = append(names, input.Artifact)
	}
	if trigger.Output != "" {
		names = append(names, trigger.Output)
	}
	artifacts, definitions := make([]*artifact, len(names)), make([]*partition.Definition, len(names))
	for i, name := range names {
		stored := at.FindArtifact(name)
		if stored == nil {
			return nil, events.Unknown("trigger %s: nothing has been declared or published as %s", trigger.Name, name)
		}
		artifacts[i] = artifactIn(at, stored)
		var err error
		if definitions[i], err = stored.Definition(); err != nil {
			return nil, err
		}
	}
	b.sources, b.output = artifacts[:len(trigger.Inputs)], artifacts[len(names)-1]
	if b.rule = c.rules[trigger.Position]; b.rule != nil && slices.Equal(b.definitions, definitions) {
		return b, nil
	}
	b.rule = &rule{definitions: definitions}
	if err := b.compile(); err != nil {
		return nil, events.Malformed("trigger %s: %v", trigger.Name, err)
	}
	if c.rules == nil || len(c.rules) == maxCompiledRules {
		c.rules = map[uint64]*rule{}
	}
	c.rules[trigger.Position] = b.rule
	return b, nil
}

// bindByName is bind for a trigger's name. As of a run's cause, it tells what that run reads.
func (c *compiler) bindByName(at index.View, name string) (*Binding, error) {
	trigger := at.FindTrigger(name)
	if trigger == nil {
		return nil, fmt.Errorf("trigger %s was not set at position %d", name, at.Position())
	}
	return c.bind(at, trigger)
}

func (b *Binding) compile() (err error) {
	if b.Output != "" {
		inputs := make([]partition.Input, len(b.Inputs))
		for i, input := range b.Inputs {
			inputs[i] = partition.Input{Name: input.Artifact, Definition: b.ordered(b.definitions[i]), Mapping: input.Mapping, Where: input.Where}
		}
		b.edges, err = partition.NewEdges(b.ordered(b.Definition()), inputs)
		return err
	}
	input, keys := b.Inputs[0], b.output.stored.Schema
	if b.dormant = len(input.Where) > 0 && !keys.Declared && len(keys.Keys) == 0; b.dormant {
		return nil
	}
	// A value that an amendment has dropped matches nothing, and the others go on matching.
	if b.where, err = b.ordered(b.Definition()).SelectLanded(input.Where, func(*partition.Dimension, string) bool { return true }); err != nil {
		return fmt.Errorf("input %s: where: %w", input.Artifact, err)
	}
	return nil
}

// ordered returns a definition that reads ranges of text in the order that the trigger was set with.
func (b *Binding) ordered(d *partition.Definition) *partition.Definition {
	if b.NumericRanges {
		return d
	}
	return d.Bytewise()
}

// NeedsNumericRanges reports whether the order of whole numbers can make a difference to a trigger's inputs.
func NeedsNumericRanges(at index.View, trigger *events.Trigger) bool {
	definitionOf := func(name string) (d *partition.Definition) {
		if a := at.FindArtifact(name); a != nil && a.Fixed() {
			d, _ = a.Definition() // Keys that cannot be read count as unknown.
		}
		return d
	}
	return slices.ContainsFunc(trigger.Inputs, func(input events.Input) bool {
		in := partition.Input{Definition: definitionOf(input.Artifact), Mapping: input.Mapping, Where: input.Where}
		return in.DependsOnOrder(definitionOf(cmp.Or(trigger.Output, input.Artifact)))
	})
}

// Definition is the keys of the runs' partitions.
func (b *Binding) Definition() *partition.Definition { return b.definitions[len(b.definitions)-1] }

// partitionsOf returns a run's partitions with their windows.
func (b *Binding) partitionsOf(run *events.Run) (keys []partition.Key, err error) {
	keys = make([]partition.Key, len(run.Partitions))
	for i, text := range run.Partitions {
		if keys[i], err = b.Definition().Parse(text); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// passes reports whether a trigger without an output takes a partition.
func (b *Binding) passes(key partition.Key) bool { return !b.dormant && b.where.Contains(key) }

// probing runs use with a prober open on each input.
func (b *Binding) probing(use func() error) error {
	if len(b.probers) == len(b.sources) {
		return use()
	}
	return b.sources[len(b.probers)].probe(func(prober *index.Prober) error {
		b.probers = append(b.probers, prober)
		defer func() { b.probers = b.probers[:len(b.probers)-1] }()
		return b.probing(use)
	})
}
