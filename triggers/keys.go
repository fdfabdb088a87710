package triggers

import (
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// readsSet reports whether a set decides what a trigger's partitions wait for.
func readsSet(at Moment, trigger *events.Trigger, set string) bool {
	return trigger.Output != "" && slices.ContainsFunc(trigger.Inputs, func(input events.Input) bool {
		for _, spec := range at.Artifact(input.Artifact).Keys().Keys {
			if spec.Set == set {
				return true
			}
		}
		return false
	})
}

// keysChanged runs the partitions that a change of keys has completed. Those
// that it has only just defined are left to a backfill.
func (s *Scene) keysChanged(head Moment, event *events.Event) (Decisions, error) {
	before, err := s.rewound(event.Position - 1)
	if err != nil {
		return s.runsFor(event, nil) // the change has mended a broken trigger, for which nothing was waiting
	}
	filter := s.affectedBy(event)
	waiting, err := before.Definition().Defined(filter, outputWorld{before.output, before})
	if err != nil {
		return Decisions{}, err
	}
	defined, err := s.Definition().Defined(filter, outputWorld{s.output, s})
	if err != nil {
		return Decisions{}, err
	}
	if count := waiting.Count(); count > events.MaxBackfill {
		return Decisions{}, fmt.Errorf("it may complete any of %d partitions of %s, past the limit of 1,000,000; run those that it did with a backfill", count, s.Output)
	}
	var chosen []partition.Key
	err = before.probing(func() error {
		for output := range waiting.Keys(nil) {
			if !defined.Contains(output) {
				continue
			}
			if due, err := s.completed(head, before, event, output); err != nil {
				return err
			} else if due {
				chosen = append(chosen, output.Clone())
			}
		}
		return nil
	})
	if err != nil {
		return Decisions{}, err
	}
	return s.runsFor(event, chosen)
}

// affectedBy narrows the outputs to the changed members of a set, where every
// input pairs that set with the same key of the output.
func (s *Scene) affectedBy(event *events.Event) partition.Filter {
	if event.Set == "" {
		return nil
	}
	paired := -1
	for i, input := range s.Inputs {
		for _, dim := range s.definitions[i].Dims() {
			if dim.Spec().Set != event.Set {
				continue
			}
			n := s.Definition().Index(dim.Name())
			if n < 0 || paired >= 0 && n != paired || input.Mapping != nil && input.Mapping.Kind != partition.MapIdentity {
				return nil
			}
			paired = n
		}
	}
	filter := make(partition.Filter, len(s.Definition().Dims()))
	filter[paired].Values = event.Keys
	return filter
}

// completed reports whether a partition has become ready, on inputs that are news to the trigger.
func (s *Scene) completed(head Moment, before *Scene, event *events.Event, output partition.Key) (bool, error) {
	if event.Set != "" {
		if waited, err := before.waitsForMembers(event, output); !waited {
			return false, err
		}
	}
	if ready, err := s.ready(output); !ready {
		return false, err
	}
	if was, err := before.ready(output); was || err != nil {
		return false, err
	}
	last, err := s.lastRun(head, output, notWithdrawn)
	if err != nil {
		return false, err
	}
	var known bool
	if last.State != "" {
		known, err = s.upToDate(head, last, output)
	} else {
		known, err = s.wasThePast(output)
	}
	return !known, err
}

// waitsForMembers reports whether a partition lacks an input under one of the
// keys that an event changes, or has an input that maps to nothing. No other
// can be completed by it, and this reads only the inputs under those keys.
func (s *Scene) waitsForMembers(event *events.Event, output partition.Key) (bool, error) {
	for i, input := range s.Inputs {
		dims := s.definitions[i].Dims()
		for n, dim := range dims {
			if input.Optional || dim.Spec().Set != event.Set {
				continue
			}
			space, err := s.edges[i].Inputs(output, s.sources[i])
			if err != nil || space.Empty() {
				return err == nil, err
			}
			changed := make(partition.Filter, len(dims))
			changed[n].Values = event.Keys
			if _, complete := s.advance(i, space.Narrow(changed), progress{}); !complete {
				return true, nil
			}
		}
	}
	return false, nil
}

// wasThePast reports whether a partition was ready, on these same inputs, when
// the trigger was set. Adding a key and removing it must not run all history.
func (s *Scene) wasThePast(output partition.Key) (past bool, err error) {
	then, err := s.rewound(s.Position)
	if err != nil {
		return false, err
	}
	err = then.probing(func() (err error) {
		if past, err = then.ready(output); past {
			past, err = s.sameInputs(then, output)
		}
		return err
	})
	return past, err
}
