package writer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// outputRun names the run that one cause gives one partition.
type outputRun struct {
	stage    string
	position uint64
	cell
}

// checkLog reads the whole history against the model.
func (s *simulation) checkLog() {
	f := newFacts()
	due, made := map[outputRun]bool{}, map[outputRun]bool{}
	// excused holds the causes that are landings of a chain's backfill, which need make no run.
	excused := map[outputRun]bool{}
	recipes := map[outputRun]string{}
	running, started := map[outputRun]string{}, map[outputRun]uint64{} // by line, with no position
	removed := map[string]uint64{}
	// runs holds each run as its last event left it, and basis the last event up to each position that was not a run's.
	runs, basis := map[string]*events.Run{}, make([]uint64, len(s.history)+1)
	for _, event := range s.history {
		if event.Type == events.KindTriggerRemove {
			removed[event.Trigger] = event.Position
		}
		if basis[event.Position] = event.Position; event.State != nil {
			basis[event.Position], runs[event.Run] = basis[event.Position-1], event.State
		}
		changed := f.apply(event)
		for _, stage := range s.stages {
			for _, output := range f.cells(stage.table) {
				if recipe, ready := f.recipe(stage, output); ready && event.State == nil {
					recipes[outputRun{stage.name, event.Position, output}] = recipe
				}
			}
			for _, output := range f.caused(stage, event.Artifact, cellOf(event.Partitions)) {
				cause := outputRun{stage.name, event.Position, output}
				due[cause] = changed
				excused[cause] = event.Type == events.KindPublish && event.Artifact == stage.name && runs[event.Run].ChainStep > 0
			}
		}
		run := event.State
		if run == nil {
			continue
		}
		if run.State == events.Failed {
			s.t.Fatalf("run %s failed: %s", run.ID, run.Error)
		}
		for _, key := range run.Partitions {
			cause, line := outputRun{run.Trigger, run.Position, cellOf(key)}, outputRun{stage: run.Trigger, cell: cellOf(key)}
			switch recipe, ready := recipes[outputRun{run.Trigger, basis[run.Position], cause.cell}]; {
			case !ready && (run.ChainStep == 0 || run.Attempt > 0 && !buildsInTurn(run)),
				run.Cause == events.KindPublish && run.CausePosition == 0 && !due[cause]:
				s.t.Fatalf("%+v has a run without a cause, or without its inputs", cause)
			case event.Type == events.KindRunCreate && made[cause]:
				s.t.Fatalf("%+v has two runs", cause)
			case event.Type == events.KindRunCreate:
				made[cause] = true
			case event.Type == events.KindRunClaim && (running[line] != "" || run.Position < started[line] || run.Position < removed[run.Trigger]):
				s.t.Fatalf("%+v started out of turn", cause)
			case event.Type == events.KindRunClaim && slices.ContainsFunc(strings.Fields(recipe), func(id string) bool { return f.deleted[id] }):
				s.t.Fatalf("%+v started on a deleted input", cause)
			case event.Type == events.KindRunClaim:
				running[line], started[line] = run.ID, run.Position
			case running[line] == run.ID && run.State != events.Running:
				running[line] = ""
			}
		}
	}
	for cause, isDue := range due {
		switch ignored := s.ignores(cause); {
		case !isDue, excused[cause], s.history[cause.position-1].Type == events.KindDelete && s.policyOf(cause.stage) == events.IgnoreRepublish:
		case ignored && made[cause]:
			s.t.Fatalf("%+v ran, and should have been ignored", cause)
		case ignored:
			s.seen["ignored cause"]++
		case !made[cause] && cause.position > removed[cause.stage]:
			s.t.Fatalf("%+v never got its run", cause)
		}
	}
	s.checkOutputs(f)
	s.checkInputsNeverGoBack(recipes)
}

// checkInputsNeverGoBack wants each landing of a partition made of inputs that
// were the latest no earlier than those of the landing before it.
func (s *simulation) checkInputsNeverGoBack(recipes map[outputRun]string) {
	runs, reached := map[string]*events.Run{}, map[outputRun]uint64{}
	for _, event := range s.history {
		if run := event.State; run != nil {
			runs[run.ID] = run
			s.count("step of a chain", event.Type == events.KindRunClaim && run.ChainStep > 1)
			s.count("ended by landings", event.Type == events.KindRunFinish && event.Actor == ledgerActor)
		}
		if s.count("overtaken", strings.Contains(event.Reason, "newer inputs")); !event.Landed() || event.Run == "" {
			continue
		}
		run, line := runs[event.Run], outputRun{stage: event.Artifact, cell: cellOf(event.Partitions)}
		s.count("late landing", run.State == events.Succeeded)
		made := line
		for made.position = reached[line]; made.position < event.Position; made.position++ {
			if recipes[made] == event.Description || buildsInTurn(run) && made.position == run.Position {
				break
			}
		}
		if made.position == event.Position {
			s.t.Fatalf("%+v landed at %d from inputs older than those at %d, which an earlier version had", line, event.Position, reached[line])
		}
		// A run's position may be that of another run's event, for which there is no recipe.
		for made.position > reached[line] && s.history[made.position-1].State != nil {
			made.position--
		}
		reached[line] = made.position
	}
}

func (s *simulation) count(what string, happened bool) {
	if happened {
		s.seen[what]++
	}
}

// checkOutputs wants every ready output built from the latest inputs, and none of them stale.
func (s *simulation) checkOutputs(f *facts) {
	moment := triggers.At(s.index.Current())
	for _, stage := range s.stages {
		for _, output := range f.cells(stage.table) {
			recipe, ready := f.recipe(stage, output)
			versions := f.live[stage.name][output]
			if len(versions) == 0 {
				if ready {
					s.t.Fatalf("%s %+v is ready and was never built", stage.name, output)
				}
				continue
			}
			latest := versions[len(versions)-1]
			if ready && latest.Description != recipe {
				s.t.Fatalf("%s %+v is %s\nand should be %s", stage.name, output, latest.Description, recipe)
			}
			if stale := must.Get(moment.Stale(latest)); ready && stale || !ready && !stale && !s.tenantsChange {
				s.t.Fatalf("%s %+v: ready is %t, and stale is %t", stage.name, output, ready, stale)
			}
		}
	}
}

// ignores reports whether a trigger's policy is to ignore a landing: an earlier
// cause has given the partition a run that had not been withdrawn by then.
func (s *simulation) ignores(cause outputRun) bool {
	if s.policyOf(cause.stage) != events.IgnoreRepublish {
		return false
	}
	counts := map[string]bool{}
	for _, event := range s.history {
		run := event.State
		if run == nil || run.Trigger != cause.stage || cmp.Or(run.CausePosition, run.Position) >= cause.position || event.Position > cause.position && event.Type != events.KindRunCreate {
			continue
		}
		if slices.ContainsFunc(run.Partitions, func(key partition.Key) bool { return cellOf(key) == cause.cell }) {
			counts[run.ID] = event.Position > cause.position || run.State != events.Cancelled && run.State != events.Superseded
		}
	}
	return slices.Contains(slices.Collect(maps.Values(counts)), true)
}

func (s *simulation) policyOf(name string) events.OnRepublish {
	return s.stages[slices.IndexFunc(s.stages, func(stage stage) bool { return stage.name == name })].policy
}
