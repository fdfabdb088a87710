package impact

import (
	"context"
	"fmt"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// maxRecordedRuns bounds the memory of a dry run. Later runs are counted, and not kept.
const maxRecordedRuns = 5000

// countRuns has a consumer evaluate the change, and the writer's rules record what it decides.
func (m *measurement) countRuns(ctx context.Context) error {
	head, err := m.change.Before.Head()
	if err != nil {
		return err
	}
	m.group.ForgetOpenRuns()
	counter := &runCounter{measurement: m, unrecorded: map[string]uint64{}, repeatable: map[string]bool{}}
	consumer := m.change.Consumer(func() index.View { return m.group.View().WithSteps(m.step) }, counter, head.Cursor)
	defer consumer.Close()
	for err == nil && !consumer.Idle() {
		err = consumer.Step(ctx)
	}
	return err
}

// runCounter is a [triggers.Recorder] that counts the runs of the change.
type runCounter struct {
	*measurement
	recorded int
	// unrecorded holds, for each trigger, the first cause of which a run was not kept.
	unrecorded map[string]uint64
	// repeatable holds the ids of such runs, where another event of their batch may cause them again.
	repeatable map[string]bool
}

// Advance implements [triggers.Recorder].
func (*runCounter) Advance(uint64) {}

// Record implements [triggers.Recorder].
func (c *runCounter) Record(_ context.Context, decisions []triggers.Decision) error {
	for i, decision := range decisions {
		var err error
		switch {
		case c.recorded < maxRecordedRuns, decision.Create == nil && decision.Cancel == "":
			err = c.record(decisions[i : i+1])
		case decision.Create != nil:
			err = c.countUnrecorded(decision)
		}
		if err != nil {
			return err
		}
	}
	return c.step()
}

func (c *runCounter) record(decisions []triggers.Decision) error {
	known := len(c.group.Events())
	if err := c.group.Record(decisions); err != nil {
		return err
	}
	for _, event := range c.group.Events()[known:] {
		if event.State != nil {
			c.recorded++
		}
		if event.Type == events.KindRunCreate {
			return c.count(event.State)
		}
	}
	return nil
}

func (c *runCounter) countUnrecorded(decision triggers.Decision) error {
	run := decision.Create
	if created, err := c.group.View().RunCreation(run.ID); created > 0 || c.repeatable[run.ID] || err != nil {
		return err
	}
	if decision.MayRepeat {
		c.repeatable[run.ID] = true
	}
	// What a later cause does may depend on the runs that were not kept.
	if first, known := c.unrecorded[run.Trigger]; !known {
		c.unrecorded[run.Trigger] = run.Position
	} else if first != run.Position {
		c.partial = true
	}
	if run.Position <= c.change.Before.Position() {
		return events.Unavailable("triggers have more than %s runs to make before this change; try again once they have caught up", events.FormatCount(maxRecordedRuns))
	}
	return c.count(run)
}

func (c *runCounter) count(run *events.Run) error {
	view := c.change.After
	trigger := view.FindTrigger(run.Trigger)
	switch {
	case run.Position <= c.change.Before.Position() || trigger == nil:
		return nil
	case run.State == events.Failed:
		if _, err := triggers.At(view).Bind(run.Trigger); err == nil { // A broken trigger has had its warning.
			c.warn(trigger, fmt.Errorf("trigger %s: %s", run.Trigger, run.Error))
		}
		return nil
	case run.Output == "":
		c.on(trigger.Inputs[0].Artifact).Runs++
		return nil
	}
	c.on(run.Output).Runs++
	built, err := view.LivePosition(view.FindArtifact(run.Output), run.Partitions[0])
	if built > 0 {
		c.on(run.Output).Reruns++
	}
	return err
}
