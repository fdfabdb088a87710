package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/triggers"
)

// rejudged is how many of a trigger's unmended runs one call judges again. The others wait for the next.
const rejudged = 2000

// triggerState is what is known of one trigger.
type triggerState struct {
	// trigger is nil until the state has been worked out.
	trigger   *events.Trigger
	artifacts []*index.Artifact
	line      triggers.Line
	broken    events.Concern
	// troubles holds the runs that have failed or had no output and are not mended, and mended the creations of the others.
	troubles []*trouble
	mended   map[uint64]bool
	// changed is the position at which something last happened that may have mended a run.
	changed uint64
}

type trouble struct {
	created, judged uint64
	kind            events.ConcernKind
	run             string
	since           time.Time
}

func (s *triggerState) follow(view index.View, reader *triggers.Reader, trigger *events.Trigger, changes index.Changes) (err error) {
	var artifacts []*index.Artifact
	for _, input := range append([]events.Input{{Artifact: trigger.Output}}, trigger.Inputs...) {
		if a := view.FindArtifact(input.Artifact); a != nil {
			artifacts = append(artifacts, a)
		}
	}
	if s.trigger != trigger || !slices.Equal(s.artifacts, artifacts) {
		if s.broken, err = faultOf(view, reader, trigger, artifacts); err != nil {
			return err
		}
	}
	if s.trigger == nil || changes.Trigger(trigger.Name) {
		if s.line, err = reader.Line(trigger); err != nil {
			return err
		}
		if err := s.listTroubles(view, trigger); err != nil {
			return err
		}
		s.changed = view.Position()
	}
	if len(artifacts) > 0 && changes.Artifact(artifacts[0].Name) {
		s.changed = view.Position()
	}
	s.trigger, s.artifacts = trigger, artifacts
	return s.judgeTroubles(view, reader)
}

func faultOf(view index.View, reader *triggers.Reader, trigger *events.Trigger, artifacts []*index.Artifact) (broken events.Concern, err error) {
	if broken.Detail = reader.Fault(trigger); broken.Detail == "" {
		return broken, nil
	}
	since := trigger.Position
	for _, a := range artifacts {
		since = max(since, a.Since)
	}
	broken.Kind, broken.Count = events.ConcernBroken, 1
	broken.Since, err = view.TimeAt(since)
	return broken, err
}

func (s *triggerState) listTroubles(view index.View, trigger *events.Trigger) error {
	created, err := view.TroubledRuns(trigger.Name)
	if err != nil {
		return err
	}
	known := make(map[uint64]*trouble, len(s.troubles))
	for _, t := range s.troubles {
		known[t.created] = t
	}
	s.troubles = s.troubles[:0]
	for _, position := range created {
		if !s.mended[position] {
			s.troubles = append(s.troubles, cmp.Or(known[position], &trouble{created: position}))
		}
	}
	return nil
}

// judgeTroubles judges every new run, and then those that were judged longest ago.
func (s *triggerState) judgeTroubles(view index.View, reader *triggers.Reader) error {
	slices.SortStableFunc(s.troubles, func(a, b *trouble) int { return cmp.Compare(a.judged, b.judged) })
	left := rejudged
	for _, t := range s.troubles {
		if t.judged >= s.changed || left == 0 {
			break
		}
		if t.judged > 0 {
			left--
		}
		run, err := view.RunAt(t.created)
		if err != nil {
			return err
		}
		if mended, err := reader.Mended(s.trigger, run); err != nil {
			return err
		} else if mended {
			if s.mended == nil {
				s.mended = map[uint64]bool{}
			}
			s.mended[t.created] = true
		}
		if t.judged, t.kind, t.run, t.since = view.Position(), events.ConcernNoOutput, run.ID, run.Updated; run.State == events.Failed {
			t.kind = events.ConcernFailed
		}
	}
	s.troubles = slices.DeleteFunc(s.troubles, func(t *trouble) bool { return s.mended[t.created] })
	return nil
}

// unmended sums up the troubles of one kind.
func (s *triggerState) unmended(kind events.ConcernKind) events.Concern {
	sum := events.Concern{Kind: kind}
	for _, t := range s.troubles {
		if t.kind != kind {
			continue
		}
		if sum.Count++; sum.Count == 1 || t.since.Before(sum.Since) {
			sum.Since, sum.Detail = t.since, "run "+t.run
		}
	}
	return sum
}

func (s *triggerState) appendConcerns(all []events.Concern, view index.View) []events.Concern {
	var idle events.Concern
	if s.line.HasNoWorker(view.Now()) {
		idle = events.Concern{Kind: events.ConcernNoWorker, Count: int64(s.line.Counts.Of(events.Waiting)), Since: s.line.IdleSince}
	}
	for _, concern := range [...]events.Concern{s.unmended(events.ConcernFailed), s.unmended(events.ConcernNoOutput), idle, s.broken} {
		if concern.Count == 0 {
			continue
		}
		concern.Trigger, concern.Artifact = s.trigger.Name, s.trigger.Output
		if output := view.FindArtifact(s.trigger.Output); output != nil {
			concern.Owner = output.Owner
		}
		all = append(all, concern)
	}
	return all
}
