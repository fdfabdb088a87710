package triggers

import (
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Scene is a trigger at one moment. It is not safe for concurrent use.
type Scene struct {
	*events.Trigger
	*rule
	at       Moment
	compiler *Compiler
	// output is the artifact whose partitions the runs have: the input itself,
	// for a trigger without an output.
	output  Artifact
	sources []Artifact
	// live has a function for each source, while the scene is probing.
	live []func(partition.Key) uint64
	// memory, if set, spares reading again the inputs that were found before.
	memory *memory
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

// Compiler makes scenes, and keeps what it has compiled for the next. The zero
// Compiler is ready; it is not safe for concurrent use.
type Compiler struct {
	rules map[uint64]*rule // by the position that set the trigger
}

const maxCompiledRules = 50_000

// Scene returns a trigger at a moment when all its artifacts exist.
func (c *Compiler) Scene(at Moment, trigger *events.Trigger) (*Scene, error) {
	s := &Scene{Trigger: trigger, at: at, compiler: c}
	names := make([]string, 0, len(trigger.Inputs)+1)
	for _, input := range trigger.Inputs {
		names = append(names, input.Artifact)
	}
	if trigger.Output != "" {
		names = append(names, trigger.Output)
	}
	artifacts, definitions := make([]Artifact, len(names)), make([]*partition.Definition, len(names))
	for i, name := range names {
		if artifacts[i] = at.Artifact(name); artifacts[i] == nil {
			return nil, events.Unknown("trigger %s: nothing has been declared or published as %s", trigger.Name, name)
		}
		var err error
		if definitions[i], err = artifacts[i].Definition(); err != nil {
			return nil, err
		}
	}
	s.sources, s.output = artifacts[:len(trigger.Inputs)], artifacts[len(names)-1]
	if s.rule = c.rules[trigger.Position]; s.rule != nil && slices.Equal(s.definitions, definitions) {
		return s, nil
	}
	s.rule = &rule{definitions: definitions}
	if err := s.compile(); err != nil {
		return nil, events.Malformed("trigger %s: %v", trigger.Name, err)
	}
	if c.rules == nil || len(c.rules) == maxCompiledRules {
		c.rules = map[uint64]*rule{}
	}
	c.rules[trigger.Position] = s.rule
	return s, nil
}

// SceneOf is Scene for a trigger by name. At a run's cause, it tells what that run reads.
func (c *Compiler) SceneOf(at Moment, name string) (*Scene, error) {
	trigger := at.Trigger(name)
	if trigger == nil {
		return nil, fmt.Errorf("trigger %s was not set at position %d", name, at.Position())
	}
	return c.Scene(at, trigger)
}

func (s *Scene) compile() (err error) {
	if s.Output != "" {
		inputs := make([]partition.Input, len(s.Inputs))
		for i, input := range s.Inputs {
			inputs[i] = partition.Input{Name: input.Artifact, Definition: s.definitions[i], Mapping: input.Mapping, Where: input.Where}
		}
		s.edges, err = partition.NewEdges(s.Definition(), inputs)
		return err
	}
	input, keys := s.Inputs[0], s.output.Keys()
	if s.dormant = len(input.Where) > 0 && !keys.Declared && len(keys.Keys) == 0; s.dormant {
		return nil
	}
	// A value that an amendment has dropped matches nothing, and the others go on matching.
	if s.where, err = s.Definition().SelectLanded(input.Where, func(*partition.Dimension, string) bool { return true }); err != nil {
		return fmt.Errorf("input %s: where: %w", input.Artifact, err)
	}
	return nil
}

// Definition is the keys of the runs' partitions.
func (s *Scene) Definition() *partition.Definition { return s.definitions[len(s.definitions)-1] }

// Edge is the mapping of input i, for a trigger with an output.
func (s *Scene) Edge(i int) *partition.Edge { return s.edges[i] }

// Partitions returns a run's partitions with their windows.
func (s *Scene) Partitions(run *events.Run) (keys []partition.Key, err error) {
	keys = make([]partition.Key, len(run.Partitions))
	for i, text := range run.Partitions {
		if keys[i], err = s.Definition().Parse(text); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// passes reports whether a trigger without an output takes a partition.
func (s *Scene) passes(key partition.Key) bool { return !s.dormant && s.where.Contains(key) }

// probing runs use with s.live set.
func (s *Scene) probing(use func() error) error {
	if len(s.live) == len(s.sources) {
		return use()
	}
	return s.sources[len(s.live)].Probe(func(live func(partition.Key) uint64) error {
		s.live = append(s.live, live)
		defer func() { s.live = s.live[:len(s.live)-1] }()
		return s.probing(use)
	})
}

// rewound is the same trigger at another moment.
func (s *Scene) rewound(position uint64) (*Scene, error) {
	return s.compiler.Scene(s.at.At(position, s.at.Now()), s.Trigger)
}
