package triggers

import (
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// outputs returns the partitions whose runs may read one partition of an
// artifact. [Binding.reads] says whether each does.
func (b *Binding) outputs(artifact string, key partition.Key) (outputs []partition.Key, err error) {
	if b.Output == "" {
		if b.passes(key) {
			outputs = append(outputs, key)
		}
		return outputs, nil
	}
	spaces, err := b.readerSpaces(artifact, key)
	for i, space := range spaces {
		for output := range space.Keys(nil) {
			if !anyContains(spaces[:i], output) {
				outputs = append(outputs, output.Clone())
			}
		}
	}
	return outputs, err
}

// readerSpaces returns, for each input that is the artifact, the outputs that may read one of its partitions.
func (b *Binding) readerSpaces(artifact string, key partition.Key) (spaces []*partition.Space, err error) {
	for i, input := range b.Inputs {
		if input.Artifact != artifact {
			continue
		}
		space, err := b.edges[i].Outputs(key, outputWorld{b.output, b})
		if err == nil && b.stepsOver(i) {
			space, err = b.widened(space, key)
		}
		if err != nil {
			return nil, err
		}
		if space.Count() > events.MaxFanOut {
			return nil, fanOutError(b.Trigger, artifact, space)
		}
		spaces = append(spaces, space)
	}
	return spaces, nil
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
	return events.Malformed(`trigger %s: one partition of %s fans out to %d of %s, past the limit of %s; narrow them with "where"`,
		trigger.Name, artifact, outputs.Count(), trigger.Output, events.FormatCount(events.MaxFanOut))
}

// reads reports whether a run for output reads one partition of an artifact.
func (b *Binding) reads(output partition.Key, artifact string, key partition.Key) (bool, error) {
	if b.Output == "" {
		return b.Inputs[0].Artifact == artifact && output.Equal(key), nil
	}
	for i, input := range b.Inputs {
		if input.Artifact != artifact {
			continue
		}
		space, err := b.inputSpace(i, output)
		if err != nil || space.Admits(key) {
			return err == nil, err
		}
	}
	return false, nil
}

// outputWorld lets the inputs say where the output begins and what text it
// has, since before its first run nothing has landed there.
type outputWorld struct {
	partition.World
	binding *Binding
}

func (w outputWorld) Members(dim *partition.Dimension) (*partition.Members, error) {
	members, err := w.World.Members(dim)
	if err != nil || dim.Kind() != partition.String {
		return members, err
	}
	for i, source := range w.binding.sources {
		definition := w.binding.definitions[i]
		n := definition.Index(dim.Name())
		if n < 0 && len(definition.Dims()) == 1 && len(w.binding.Definition().Dims()) == 1 {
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
	n := w.binding.Definition().Index(dim.Name())
	for i := 0; i < len(w.binding.sources) && err == nil; i++ {
		var output partition.Key
		if output, err = w.firstOutput(i); output != nil && (!found || output[n].Window.Start.Before(first)) {
			first, found = output[n].Window.Start, true
		}
	}
	return first, found, err
}

// firstOutput returns the first partition that reads the earliest landing of an input, or nil.
func (w outputWorld) firstOutput(i int) (first partition.Key, failure error) {
	definition := w.binding.definitions[i]
	if len(definition.Dims()) == 0 || !definition.Dims()[0].IsTime() {
		return nil, nil
	}
	// The earliest few may be read by nothing: a weekend, say.
	tries := 1000
	err := w.binding.sources[i].latest(w.binding.ownWhere(i), func(version *events.Version) bool {
		var outputs *partition.Space
		if outputs, failure = w.binding.edges[i].Outputs(version.Partitions, w.World); failure == nil {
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
func (b *Binding) ownWhere(i int) partition.Filter {
	own := partition.Selection{}
	for name, constraint := range b.Inputs[i].Where {
		if b.definitions[i].Index(name) >= 0 {
			own[name] = constraint
		}
	}
	filter, _ := b.ordered(b.definitions[i]).Select(own) // its edge has compiled, so it can be read
	return filter
}

func firstKey(space *partition.Space) partition.Key {
	for key := range space.Keys(nil) {
		return append(partition.Key{}, key...)
	}
	return nil
}
