package triggers

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// ready reports whether every required input of a partition has a live
// version. The scene must be probing.
func (s *Scene) ready(output partition.Key) (bool, error) {
	if s.Output == "" {
		return s.passes(output) && s.live[0](output) != 0, nil
	}
	for i, input := range s.Inputs {
		if input.Optional {
			continue
		}
		space, err := s.edges[i].Inputs(output, s.sources[i])
		if err != nil {
			return false, err
		}
		if space.Empty() && !s.mayBeEmpty(i, output) || !s.complete(i, output, space) {
			return false, nil
		}
	}
	return true, nil
}

// mayBeEmpty reports whether an input that maps to nothing lets a partition run.
func (s *Scene) mayBeEmpty(i int, output partition.Key) bool {
	return s.edges[i].MayBeEmpty(output) || s.Inputs[i].Artifact == s.Output
}

// complete reports whether all of an input's space has landed. It goes on from
// where the last look stopped, so filling a space in any order takes linear time.
func (s *Scene) complete(i int, output partition.Key, space *partition.Space) bool {
	from := s.memory.recall(s.Trigger, i, output)
	reached, complete := s.advance(i, space, from)
	if complete && from.found > 0 && reached.found != space.Count() {
		// Time, or a new key, has added partitions before the place that was remembered.
		reached, complete = s.advance(i, space, progress{})
	}
	s.memory.keep(s.Trigger, i, output, reached)
	return complete
}

func (s *Scene) advance(i int, space *partition.Space, from progress) (reached progress, complete bool) {
	reached = progress{append(partition.Key(nil), from.last...), from.found}
	for key := range space.Keys(from.last) {
		if s.live[i](key) == 0 {
			return reached, false
		}
		reached.last, reached.found = append(reached.last[:0], key...), reached.found+1
	}
	return reached, true
}

// progress says that a space has landed from its beginning to last, which makes found partitions.
type progress struct {
	last  partition.Key
	found int64
}

// memory holds progress through large spaces. That stays true until a delete
// leaves a gap or a space shrinks. A nil memory holds nothing.
type memory struct {
	triggers map[uint64]map[place]progress // by the position that set the trigger
	size     int
}

type place struct {
	input  int
	output string
}

const (
	// Fewer partitions than this are as quickly read again.
	worthRemembering = 32
	memorySize       = 200_000
)

func (m *memory) recall(trigger *events.Trigger, input int, output partition.Key) progress {
	if m == nil || len(m.triggers[trigger.Position]) == 0 {
		return progress{}
	}
	return m.triggers[trigger.Position][place{input, events.ViewKey("", output)}]
}

func (m *memory) keep(trigger *events.Trigger, input int, output partition.Key, reached progress) {
	if m == nil || reached.found < worthRemembering {
		return
	}
	if m.triggers == nil || m.size >= memorySize {
		m.triggers, m.size = map[uint64]map[place]progress{}, 0
	}
	places := m.triggers[trigger.Position]
	if places == nil {
		places = map[place]progress{}
		m.triggers[trigger.Position] = places
	}
	m.size -= len(places)
	places[place{input, events.ViewKey("", output)}] = reached
	m.size += len(places)
}

func (m *memory) forget(trigger *events.Trigger) {
	m.size -= len(m.triggers[trigger.Position])
	delete(m.triggers, trigger.Position)
}
