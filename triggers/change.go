package triggers

import (
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Change is the ledger before and after some events, at one reading of the clock.
type Change struct {
	Before, After index.View
	// Artifacts names those that the events are about, or that use a set that they change.
	Artifacts []string

	// sets holds the changed keys of each set.
	sets     map[string][]string
	triggers []string
	// other is set where an event does more than define: it lands a version, say.
	other    bool
	compiler compiler
}

// NewChange returns the change that the last events of a view have made.
func NewChange(after index.View, last []*events.Event) (*Change, error) {
	c := &Change{Before: after.Rewind(after.Position()-uint64(len(last)), after.Now()), After: after, sets: map[string][]string{}}
	for _, event := range last {
		switch owner := event.Type.Info().Owner; {
		case owner == events.OwnerArtifact:
			c.Artifacts, c.other = append(c.Artifacts, event.Artifact), c.other || !event.Type.Defines() || event.Displaces
		case owner == events.OwnerSet:
			c.sets[event.Set] = append(c.sets[event.Set], event.Keys...)
		case event.Type.Defines():
			c.triggers = append(c.triggers, event.Trigger)
		}
	}
	for set, keys := range c.sets {
		c.sets[set] = distinct(keys)
		users, err := after.SetUsers(set)
		if err != nil {
			return nil, err
		}
		for _, user := range users {
			c.Artifacts = append(c.Artifacts, user.Name)
		}
	}
	c.Artifacts, c.triggers = distinct(c.Artifacts), distinct(c.triggers)
	return c, nil
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Within returns filters that together take each partition of an artifact that
// the change makes expected, or no longer expected. They may take more.
func (c *Change) Within(artifact string) ([]partition.Filter, error) {
	before, after := c.Before.FindArtifact(artifact), c.After.FindArtifact(artifact)
	if before == nil {
		return []partition.Filter{nil}, nil
	}
	old, err := before.Definition()
	if err != nil {
		return nil, err
	}
	definition, err := after.Definition()
	if err != nil {
		return nil, err
	}
	var filters []partition.Filter
	if before != after {
		filters = definition.Differences(old)
	}
	for i, dim := range definition.Dims() {
		if keys := c.sets[dim.Spec().Set]; keys != nil {
			filters = append(filters, definition.Only(i, partition.Match{Values: keys}))
		}
	}
	return filters, nil
}

// OnlyDefines reports whether the change lands, deletes and waives nothing.
func (c *Change) OnlyDefines() bool { return !c.other }

// Outputs names the artifacts that are built, or once were, by a trigger that
// has changed or from an artifact that has, however indirectly. The changed ones that are built are among them.
func (c *Change) Outputs() []string {
	var names []string
	triggers := slices.AppendSeq(slices.Clone(c.triggers), maps.Keys(c.downstream()))
	for _, artifact := range c.Artifacts {
		triggers = slices.Concat(triggers, c.After.EverReaders(artifact), c.After.EverWriters(artifact))
	}
	for _, name := range distinct(triggers) {
		for _, trigger := range c.After.Definitions(name) {
			if trigger.Output != "" {
				names = append(names, trigger.Output)
			}
		}
	}
	return distinct(names)
}

// downstream returns the triggers that the change has set, and those that read or build a changed artifact, and so on.
func (c *Change) downstream() map[string]bool {
	reached := map[string]bool{}
	var next []*events.Trigger
	for _, name := range c.triggers {
		next = append(next, c.After.FindTrigger(name))
	}
	for _, artifact := range c.Artifacts {
		next = append(append(next, c.After.Readers(artifact)...), c.After.Writers(artifact)...)
	}
	for ; len(next) > 0; next = next[1:] {
		if trigger := next[0]; trigger != nil && !reached[trigger.Name] {
			reached[trigger.Name], next = true, append(next, c.After.Readers(trigger.Output)...)
		}
	}
	return reached
}

// Consumer returns a consumer of the change, for a ledger that is only imagined.
// It also evaluates the earlier events past cursor, but only for the triggers
// that the change can reach, since their runs decide what it does.
func (c *Change) Consumer(head func() index.View, recorder Recorder, cursor uint64) *Consumer {
	consumer := NewConsumer(head, recorder, cursor)
	if consumer.only = c.downstream(); len(consumer.only) == 0 {
		consumer.read = c.After.Position()
	}
	return consumer
}

// Idle reports whether the consumer has decided on every event of its head.
func (c *Consumer) Idle() bool { return len(c.backlogs) == 0 && c.read == c.head().Position() }

// Broken visits the triggers that the change leaves unable to work, with the cause.
func (c *Change) Broken(visit func(*events.Trigger, error)) error {
	for _, name := range slices.Sorted(maps.Keys(c.downstream())) {
		trigger := c.After.FindTrigger(name)
		if !slices.ContainsFunc(c.Artifacts, func(a string) bool { return a == trigger.Output || trigger.Reads(a) }) {
			continue
		}
		if _, err := c.compiler.bind(c.After, trigger); events.IsProblem(err) {
			visit(trigger, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Redefines reports whether the change sets or removes a trigger that builds an
// artifact, or amends one of that trigger's inputs.
func (c *Change) Redefines(output string) bool {
	amended := func(input events.Input) bool {
		return c.Before.FindArtifact(input.Artifact) != c.After.FindArtifact(input.Artifact)
	}
	for _, trigger := range slices.Concat(c.Before.Writers(output), c.After.Writers(output)) {
		if slices.Contains(c.triggers, trigger.Name) || slices.ContainsFunc(trigger.Inputs, amended) {
			return true
		}
	}
	return false
}
