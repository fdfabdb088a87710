package triggers

import (
	"slices"
	"strings"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Check refuses, with an [events.Problem], a trigger that could not work if it were set now.
func Check(at Moment, trigger *events.Trigger) error {
	if trigger.Output == "" {
		return checkWhere(at, trigger)
	}
	if err := checkDeclared(at, trigger); err != nil {
		return err
	}
	s, err := new(Compiler).Scene(at, trigger)
	if err != nil {
		return err
	}
	for i, input := range trigger.Inputs {
		if input.Artifact == trigger.Output && !s.edges[i].OnlyEarlier() {
			return events.Conflict(`trigger %s: %s would be a cycle; an artifact may read only its own earlier windows, as with {"kind":"time_window","offset":-1}`,
				trigger.Name, input.Artifact)
		}
		if err := s.checkFanOut(i); err != nil {
			return err
		}
	}
	if path := findCycle(at, trigger, []string{trigger.Output}, map[string]bool{}); path != nil {
		return events.Conflict("trigger %s: it would close the cycle %s → %s", trigger.Name, strings.Join(path, " → "), trigger.Output)
	}
	return nil
}

// checkWhere can judge only once the artifact's keys are fixed.
func checkWhere(at Moment, trigger *events.Trigger) error {
	input := trigger.Inputs[0]
	artifact := at.Artifact(input.Artifact)
	if artifact == nil || !artifact.Keys().Declared && len(artifact.Keys().Keys) == 0 {
		return nil
	}
	definition, err := artifact.Definition()
	if err != nil {
		return err
	}
	if _, err := definition.Select(input.Where); err != nil {
		return events.Malformed("trigger %s: input %s: where: %v", trigger.Name, input.Artifact, err)
	}
	return nil
}

func checkDeclared(at Moment, trigger *events.Trigger) error {
	for _, input := range append([]events.Input{{Artifact: trigger.Output}}, trigger.Inputs...) {
		const format = "trigger %s: %s is not declared; a trigger with an output needs all its artifacts declared first"
		if artifact := at.Artifact(input.Artifact); artifact == nil {
			return events.Unknown(format, trigger.Name, input.Artifact)
		} else if !artifact.Keys().Declared {
			return events.Conflict(format, trigger.Name, input.Artifact)
		}
	}
	return nil
}

// findCycle extends a path downstream until it meets one of the trigger's inputs.
func findCycle(at Moment, trigger *events.Trigger, path []string, visited map[string]bool) []string {
	last := path[len(path)-1]
	if len(path) > 1 && slices.ContainsFunc(trigger.Inputs, func(input events.Input) bool { return input.Artifact == last }) {
		return path
	}
	visited[last] = true
	for _, reader := range at.Readers(last) {
		if reader.Name == trigger.Name || reader.Output == "" || visited[reader.Output] {
			continue
		}
		if cycle := findCycle(at, trigger, append(path, reader.Output), visited); cycle != nil {
			return cycle
		}
	}
	return nil
}

// checkFanOut counts the readers of a sample of an input's partitions: its own
// first, and what the output's first reads. A landing is checked again.
func (s *Scene) checkFanOut(i int) error {
	input, output := sampleWorld{s.sources[i]}, outputWorld{s.output, s}
	own, err := s.definitions[i].Defined(s.ownWhere(i), input)
	if err != nil {
		return err
	}
	samples := []*partition.Space{own}
	outputs, err := s.Definition().Defined(nil, sampleWorld{s.output})
	if err != nil {
		return err
	}
	if first := firstKey(outputs); first != nil {
		read, err := s.edges[i].Inputs(first, input)
		if err != nil {
			return err
		}
		samples = append(samples, read)
	}
	for _, space := range samples {
		sample := firstKey(space)
		if sample == nil {
			continue
		}
		readers, err := s.edges[i].Outputs(sample, output)
		if err != nil {
			return err
		}
		if readers.Count() > events.MaxFanOut {
			return fanOutError(s.Trigger, s.Inputs[i].Artifact, readers)
		}
	}
	return nil
}

// sampleWorld has some partition defined even where nothing has landed.
type sampleWorld struct{ partition.World }

func (w sampleWorld) Members(dim *partition.Dimension) (*partition.Members, error) {
	if dim.Kind() == partition.String {
		return partition.NewMembers([]partition.Member{{Key: "sample"}}), nil
	}
	return w.World.Members(dim)
}

func (w sampleWorld) FirstLanded(*partition.Dimension) (time.Time, bool, error) {
	return w.Now().AddDate(-1, 0, 0), true, nil
}
