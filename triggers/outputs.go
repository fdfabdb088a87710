package triggers

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Outputs returns the partitions whose runs may read one partition of an
// artifact. [Scene.Reads] says whether each does.
func (s *Scene) Outputs(artifact string, key partition.Key) (outputs []partition.Key, err error) {
	if s.Output == "" {
		if s.passes(key) {
			outputs = append(outputs, key)
		}
		return outputs, nil
	}
	var earlier []*partition.Space
	for i, input := range s.Inputs {
		if input.Artifact != artifact {
			continue
		}
		space, err := s.edges[i].Outputs(key, outputWorld{s.output, s})
		if err != nil {
			return nil, err
		}
		for output := range space.Keys(nil) {
			if len(outputs) == events.MaxFanOut {
				return nil, fanOutError(s.Trigger, artifact, space)
			}
			if !anyContains(earlier, output) {
				outputs = append(outputs, output.Clone())
			}
		}
		earlier = append(earlier, space)
	}
	return outputs, nil
}

func anyContains(spaces []*partition.Space, key partition.Key) bool {
	for _, space := range spaces {
		if space.Contains(key) {
			return true
		}
	}
	return false
}

func fanOutError(trigger *events.Trigger, artifact string, outputs *partition.Space) error {
	return events.Malformed(`trigger %s: one partition of %s fans out to %d of %s, past the limit of 100,000; narrow them with "where"`,
		trigger.Name, artifact, outputs.Count(), trigger.Output)
}

// Reads reports whether a run for output reads one partition of an artifact.
func (s *Scene) Reads(output partition.Key, artifact string, key partition.Key) (bool, error) {
	if s.Output == "" {
		return s.Inputs[0].Artifact == artifact && output.Equal(key), nil
	}
	for i, input := range s.Inputs {
		if input.Artifact != artifact {
			continue
		}
		space, err := s.edges[i].Inputs(output, s.sources[i])
		if err != nil || space.Contains(key) {
			return err == nil, err
		}
	}
	return false, nil
}

// outputWorld lets the inputs say where the output begins and what text it
// has, since before its first run nothing has landed there.
type outputWorld struct {
	partition.World
	scene *Scene
}

func (w outputWorld) Members(dim *partition.Dimension) (*partition.Members, error) {
	members, err := w.World.Members(dim)
	if err != nil || dim.Kind() != partition.String {
		return members, err
	}
	for i, source := range w.scene.sources {
		definition := w.scene.definitions[i]
		n := definition.Index(dim.Name())
		if n < 0 && len(definition.Dims()) == 1 && len(w.scene.Definition().Dims()) == 1 {
			n = 0
		}
		if n < 0 || definition.Dims()[n].IsTime() {
			continue
		}
		values, err := textsOf(definition.Dims()[n], source)
		if err != nil {
			return nil, err
		}
		members = members.With(values...)
	}
	return members, nil
}

func textsOf(dim *partition.Dimension, world partition.World) (values []partition.Member, err error) {
	if dim.Kind() == partition.Static {
		for _, text := range dim.Spec().Keys {
			values = append(values, partition.Member{Key: text})
		}
		return values, nil
	}
	members, err := world.Members(dim)
	for member := range members.All() {
		values = append(values, partition.Member{Key: member.Key})
	}
	return values, err
}

func (w outputWorld) FirstLanded(dim *partition.Dimension) (time.Time, bool, error) {
	first, found, err := w.World.FirstLanded(dim)
	n := w.scene.Definition().Index(dim.Name())
	for i := 0; i < len(w.scene.sources) && err == nil; i++ {
		var output partition.Key
		if output, err = w.firstOutput(i); output != nil && (!found || output[n].Window.Start.Before(first)) {
			first, found = output[n].Window.Start, true
		}
	}
	return first, found, err
}

// firstOutput returns the first partition that reads the earliest landing of an input, or nil.
func (w outputWorld) firstOutput(i int) (first partition.Key, failure error) {
	definition := w.scene.definitions[i]
	if len(definition.Dims()) == 0 || !definition.Dims()[0].IsTime() {
		return nil, nil
	}
	// The earliest few may be read by nothing: a weekend, say.
	tries := 1000
	err := w.scene.sources[i].Latest(w.scene.ownWhere(i), func(version *events.Version) bool {
		var outputs *partition.Space
		if outputs, failure = w.scene.edges[i].Outputs(version.Partitions, w.World); failure == nil {
			first = firstKey(outputs)
		}
		tries--
		return failure == nil && first == nil && tries > 0
	})
	if err != nil {
		return nil, err
	}
	return first, failure
}

// ownWhere is the part of an input's where that names its own keys.
func (s *Scene) ownWhere(i int) partition.Filter {
	own := partition.Selection{}
	for name, constraint := range s.Inputs[i].Where {
		if s.definitions[i].Index(name) >= 0 {
			own[name] = constraint
		}
	}
	filter, _ := s.definitions[i].Select(own) // its edge has compiled, so it can be read
	return filter
}

func firstKey(space *partition.Space) partition.Key {
	for key := range space.Keys(nil) {
		return append(partition.Key{}, key...)
	}
	return nil
}
