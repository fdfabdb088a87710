package applyfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// Action is what a plan does about one set, artifact or trigger.
type Action string

// The actions.
const (
	Create    Action = "create"
	Amend     Action = "change"
	Remove    Action = "remove"
	Unchanged Action = "unchanged"
	// Unlisted is for what the files no longer hold, and only pruning would remove.
	Unlisted Action = "unlisted"
)

// Change is one item of a plan. Removed and Added are the lines of its description that differ.
type Change struct {
	Action  Action   `json:"action"`
	Kind    Kind     `json:"kind"`
	Name    string   `json:"name"`
	Removed []string `json:"removed,omitempty"`
	Added   []string `json:"added,omitempty"`
	// Keys holds the unlisted members of a set.
	Keys []string `json:"keys,omitempty"`
}

// Options says what becomes of the things that the files no longer hold.
type Options struct {
	// Prune removes the unlisted members of the files' sets, and the unlisted triggers on their artifacts.
	Prune bool
	// Prefixes also make a trigger the files' own, if its name begins with one.
	Prefixes []string
}

// Plan is how the ledger differs from some files, as the ledger has judged it.
type Plan struct {
	Changes []Change
	Impact  events.Impact
	// Prunes is set where it removes something that the files do not mention.
	Prunes bool

	client *client.Client
	steps  []step
}

// step is one request of a plan, and the place in the files that asks for it.
type step struct {
	request events.Request
	place   string
}

// planner holds what a plan is made from.
type planner struct {
	*Plan
	Options
	entries []Entry
	// sets and triggers are as the ledger has them. Only the files' sets are read.
	sets     map[string]map[string]partition.Member
	triggers map[string]events.TriggerSpec
	unlisted []Change
	// outcomes holds the events that the steps would make, by kind and name.
	outcomes map[[2]string][]events.Event
}

// NewPlan compares entries with the ledger, and has it judge the differences. The error lists every refusal.
func NewPlan(ctx context.Context, c *client.Client, entries []Entry, options Options) (*Plan, error) {
	p := &planner{Plan: &Plan{client: c}, Options: options, entries: entries, outcomes: map[[2]string][]events.Event{}}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	// The members that leave come after the declarations, since those decide where each one ends.
	added, removed := p.setSteps()
	p.steps = slices.Concat(added, p.declareSteps(), removed, p.triggerSteps())
	if p.Parts() > 1 {
		if err := p.dropUnchangedDeclarations(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.judge(ctx); err != nil {
		return nil, err
	}
	return p.Plan, p.describe(ctx)
}

func (p *planner) read(ctx context.Context) error {
	all := client.Query{PageSize: events.MaxLimit}
	p.sets, p.triggers = map[string]map[string]partition.Member{}, map[string]events.TriggerSpec{}
	for trigger, err := range p.client.Triggers(ctx, all) {
		if err != nil {
			return err
		}
		p.triggers[trigger.Name] = trigger.TriggerSpec
	}
	for _, set := range p.entriesOf(Set) {
		p.sets[set.Name] = map[string]partition.Member{}
		for member, err := range p.client.Members(ctx, set.Name, all) {
			if err != nil {
				return fmt.Errorf("%s: %w", set.Place, err)
			}
			p.sets[set.Name][member.Key] = member
		}
	}
	return nil
}

func (p *planner) entriesOf(kind Kind) []Entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(entry Entry) bool { return entry.Kind != kind })
}

// setSteps gives each listed member exactly its spans, so that reverting a file reverts the ledger.
func (p *planner) setSteps() (added, removed []step) {
	for _, set := range p.entriesOf(Set) {
		rest := maps.Clone(p.sets[set.Name])
		var differing []partition.Member
		for _, member := range set.Members {
			if old, known := rest[member.Key]; !known || !old.When().Equal(member.When()) {
				differing = append(differing, member)
			}
			delete(rest, member.Key)
		}
		for _, part := range cut(differing, len(differing), events.MaxRequestBytes-1024, memberBytes) {
			added = append(added, step{&events.KeysAdd{Set: set.Name, Members: part}, set.Place})
		}
		// A member with an end has left already.
		maps.DeleteFunc(rest, func(_ string, member partition.Member) bool { return !member.When().Open() })
		keys := slices.SortedFunc(maps.Keys(rest), partition.CompareText)
		if len(keys) > 0 && !p.Prune {
			p.unlisted = append(p.unlisted, Change{Action: Unlisted, Kind: Set, Name: set.Name, Keys: keys})
			continue
		}
		for _, request := range client.KeyRequests(keys, func(part []string) events.Request { return &events.KeysRemove{Set: set.Name, Keys: part} }) {
			removed, p.Prunes = append(removed, step{request, set.Place}), true
		}
	}
	return added, removed
}

// declareSteps puts inputs before their outputs, since a value that leaves an output ends no earlier than in its inputs.
func (p *planner) declareSteps() (steps []step) {
	inputs := map[string][]events.Input{}
	for _, name := range slices.Sorted(maps.Keys(p.triggers)) {
		trigger := p.triggers[name]
		inputs[trigger.Output] = append(inputs[trigger.Output], trigger.Inputs...)
	}
	artifacts, waiting := p.entriesOf(Artifact), map[string]Entry{}
	for _, entry := range artifacts {
		waiting[entry.Name] = entry
	}
	var add func(name string)
	add = func(name string) {
		entry, isWaiting := waiting[name]
		if delete(waiting, name); isWaiting {
			for _, input := range inputs[name] {
				add(input.Artifact)
			}
			steps = append(steps, step{entry.Request, entry.Place})
		}
	}
	for _, entry := range artifacts {
		add(entry.Name)
	}
	return steps
}

// triggerSteps removes before it sets, so that a trigger that is on its way out closes no cycle.
func (p *planner) triggerSteps() []step {
	var removed, set []step
	rest, artifacts := maps.Clone(p.triggers), map[string]bool{}
	for _, entry := range p.entriesOf(Trigger) {
		if old, known := rest[entry.Name]; !known || encode(old) != encode(entry.Request.(*events.TriggerSet).WithDefaults()) {
			set = append(set, step{entry.Request, entry.Place})
		}
		delete(rest, entry.Name)
	}
	for _, entry := range p.entriesOf(Artifact) {
		artifacts[entry.Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		// A trigger that builds something else from one of the files' artifacts is someone else's.
		subject := rest[name].Output
		if subject == "" {
			subject = rest[name].Inputs[0].Artifact
		}
		switch {
		case !artifacts[subject] && !slices.ContainsFunc(p.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
		case p.Prune:
			removed, p.Prunes = append(removed, step{&events.TriggerRemove{TriggerRef: events.TriggerRef{Trigger: name}}, "--prune"}), true
		default:
			p.unlisted = append(p.unlisted, Change{Action: Unlisted, Kind: Trigger, Name: name})
		}
	}
	return append(removed, set...)
}

// dropUnchangedDeclarations asks the ledger which they are, since only it can tell.
func (p *planner) dropUnchangedDeclarations(ctx context.Context) error {
	declarations := requestsOf(slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.request.Kind() != events.KindDeclare }))
	verdicts, err := client.Collect(p.client.JudgeAll(ctx, slices.Values(declarations)))
	unchanged := map[events.Request]bool{}
	for i, verdict := range verdicts {
		unchanged[declarations[i]] = verdict.Status == events.Unchanged
	}
	p.steps = slices.DeleteFunc(p.steps, func(s step) bool { return unchanged[s.request] })
	return err
}

// judge makes the dry runs, and keeps only the steps that change something.
func (p *planner) judge(ctx context.Context) error {
	verdicts := map[events.Request]events.Verdict{}
	batches := trials(p.steps)
	for _, batch := range batches {
		answer, err := p.client.JudgeAtomic(ctx, requestsOf(batch)...)
		if len(answer.Items) != len(batch) {
			return err
		}
		for i, s := range batch {
			verdicts[s.request] = answer.Items[i]
		}
		for _, event := range answer.Events {
			name := [2]string{string(kindOf(event.Type)), cmp.Or(event.Artifact, event.Set, event.Trigger)}
			p.outcomes[name] = append(p.outcomes[name], event)
		}
		if answer.Impact != nil {
			addImpact(&p.Impact, answer.Impact)
		}
	}
	p.Impact.Partial = p.Impact.Partial || len(batches) > 1
	err := refusals(p.steps, func(i int) events.Verdict { return verdicts[p.steps[i].request] })
	p.steps = slices.DeleteFunc(p.steps, func(s step) bool { return verdicts[s.request].Status == events.Unchanged })
	return err
}

func kindOf(kind events.Kind) Kind {
	return map[events.Owner]Kind{events.OwnerSet: Set, events.OwnerArtifact: Artifact, events.OwnerTrigger: Trigger}[kind.Info().Owner]
}

func addImpact(sum, more *events.Impact) {
	sum.Add(more.Effect)
	sum.Warnings, sum.Partial = append(sum.Warnings, more.Warnings...), sum.Partial || more.Partial
	for _, effect := range more.Artifacts {
		i, found := slices.BinarySearchFunc(sum.Artifacts, effect.Artifact, func(e events.ArtifactEffect, name string) int { return cmp.Compare(e.Artifact, name) })
		if found {
			sum.Artifacts[i].Add(effect.Effect)
		} else {
			sum.Artifacts = slices.Insert(sum.Artifacts, i, effect)
		}
	}
}

// refusals lists the steps that were rejected for a fault of their own.
func refusals(steps []step, verdictOf func(i int) events.Verdict) error {
	var faults textfile.Faults
	for i, s := range steps {
		if verdict := verdictOf(i); verdict.Err() != nil && !verdict.Undone() {
			faults.Add(s.place, verdict.Err())
		}
	}
	return faults.Err()
}

// Parts is how many atomic batches the plan takes.
func (p *Plan) Parts() int { return len(parts(p.steps)) }

// Apply sends the plan. A refusal now means that the ledger has changed since it was made.
func (p *Plan) Apply(ctx context.Context) error {
	all := parts(p.steps)
	for n, part := range all {
		answer, err := p.client.SendAtomic(ctx, requestsOf(part)...)
		if err == nil {
			continue
		}
		refused := len(answer.Items) == len(part)
		if refused {
			err = refusals(part, func(i int) events.Verdict { return answer.Items[i] })
		}
		switch {
		case n > 0:
			return fmt.Errorf("%w\n%d of %d parts have been applied; applying the files again is safe", err, n, len(all))
		case refused:
			return fmt.Errorf("nothing was written, as the ledger has changed since the plan: %w", err)
		}
		return fmt.Errorf("%w\nThe ledger may have taken the change; applying the files again is safe", err)
	}
	return nil
}
