package triggers

import (
	"strings"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Check refuses, with an [events.Problem], a trigger that could not work if it
// were set now. It reads no rows; [CheckFanOut] does.
func Check(at index.View, trigger *events.Trigger) error {
	for _, input := range append([]events.Input{{Artifact: trigger.Output}}, trigger.Inputs...) {
		if artifact := at.FindArtifact(input.Artifact); artifact != nil && artifact.Retired {
			return events.Conflict("trigger %s: %s is retired; revive it first", trigger.Name, input.Artifact)
		}
	}
	if err := checkTiming(at, trigger); err != nil {
		return err
	}
	if trigger.Output == "" {
		return checkWhere(at, trigger)
	}
	if err := checkDeclared(at, trigger); err != nil {
		return err
	}
	b, err := new(compiler).bind(at, trigger)
	if err != nil {
		return err
	}
	for i, input := range trigger.Inputs {
		if input.Artifact == trigger.Output && !b.edges[i].OnlyEarlier() {
			return events.Conflict(`trigger %s: %s would be a cycle; an artifact may read only its own earlier windows, as with {"kind":"time_window","offset":-1}`,
				trigger.Name, input.Artifact)
		}
	}
	path, err := findCycle(at, trigger)
	if path != nil {
		return events.Conflict("trigger %s: it would close the cycle %s → %s", trigger.Name, strings.Join(path, " → "), trigger.Output)
	}
	return err
}

// checkWhere can judge only once the artifact's keys are fixed.
func checkWhere(at index.View, trigger *events.Trigger) error {
	input := trigger.Inputs[0]
	artifact := at.FindArtifact(input.Artifact)
	if artifact == nil || !artifact.Fixed() {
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

func checkDeclared(at index.View, trigger *events.Trigger) error {
	for _, input := range append([]events.Input{{Artifact: trigger.Output}}, trigger.Inputs...) {
		const format = "trigger %s: %s is not declared; a trigger with an output needs all its artifacts declared first"
		if artifact := at.FindArtifact(input.Artifact); artifact == nil {
			return events.Unknown(format, trigger.Name, input.Artifact)
		} else if !artifact.Declared {
			return events.Conflict(format, trigger.Name, input.Artifact)
		}
	}
	return nil
}

// CheckFanOut refuses a trigger that passes [Check], if too many partitions of its output would read one of an input.
func CheckFanOut(at index.View, trigger *events.Trigger) error {
	if trigger.Output == "" {
		return nil
	}
	b, err := new(compiler).bind(at, trigger)
	for i := 0; i < len(trigger.Inputs) && err == nil; i++ {
		err = b.checkFanOut(i)
	}
	return err
}

// checkFanOut counts the readers of a sample of an input's partitions: its own
// first, and what the output's first reads. A landing is checked again.
func (b *Binding) checkFanOut(i int) error {
	input, output := sampleWorld{b.sources[i]}, outputWorld{b.output, b}
	own, err := b.definitions[i].Defined(b.ownWhere(i), input)
	if err != nil {
		return err
	}
	samples := []*partition.Space{own}
	outputs, err := b.Definition().Defined(nil, sampleWorld{b.output})
	if err != nil {
		return err
	}
	if first := firstKey(outputs); first != nil {
		read, err := b.edges[i].Inputs(first, input)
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
		readers, err := b.edges[i].Outputs(sample, output)
		if err != nil {
			return err
		}
		if readers.Count() > events.MaxFanOut {
			return fanOutError(b.Trigger, b.Inputs[i].Artifact, readers)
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
