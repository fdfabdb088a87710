package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// findCycle returns a path through other triggers from a trigger's output to
// one of its inputs, or nil. It searches from both ends in turn and stops when
// either runs out, so a chain costs linear time in whichever order it is set.
func findCycle(at index.View, trigger *events.Trigger) ([]string, error) {
	down, up := newFrontier(), newFrontier()
	down.reach(trigger.Output, "")
	for _, input := range trigger.Inputs {
		if input.Artifact != trigger.Output {
			up.reach(input.Artifact, "")
		}
	}
	for len(down.queue) > 0 && len(up.queue) > 0 {
		if err := at.Step(); err != nil {
			return nil, err
		}
		from := down.pop()
		for _, reader := range at.Readers(from) {
			if reader.Name != trigger.Name && reader.Output != "" && down.reach(reader.Output, from) && up.has(reader.Output) {
				return join(down, up, reader.Output), nil
			}
		}
		to := up.pop()
		for _, writer := range at.Writers(to) {
			for _, input := range writer.Inputs {
				if writer.Name != trigger.Name && up.reach(input.Artifact, to) && down.has(input.Artifact) {
					return join(down, up, input.Artifact), nil
				}
			}
		}
	}
	return nil, nil
}

// frontier is one end of a breadth-first search among artifacts.
type frontier struct {
	queue []string
	// via holds the artifact from which each was reached, or "" for a starting point.
	via map[string]string
}

func newFrontier() *frontier { return &frontier{via: map[string]string{}} }

func (f *frontier) has(artifact string) bool {
	_, reached := f.via[artifact]
	return reached
}

// reach reports whether the artifact is new to the search.
func (f *frontier) reach(artifact, via string) bool {
	if f.has(artifact) {
		return false
	}
	f.via[artifact], f.queue = via, append(f.queue, artifact)
	return true
}

func (f *frontier) pop() (artifact string) {
	artifact, f.queue = f.queue[0], f.queue[1:]
	return artifact
}

// join returns the path through the artifact at which both ends have met.
func join(down, up *frontier, middle string) (path []string) {
	for artifact := middle; artifact != ""; artifact = down.via[artifact] {
		path = append(path, artifact)
	}
	slices.Reverse(path)
	for artifact := up.via[middle]; artifact != ""; artifact = up.via[artifact] {
		path = append(path, artifact)
	}
	return path
}
