package triggers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// The sample is part of an event, so it is bounded both ways.
const (
	notReadySampleSize     = 100
	notReadySampleKeyBytes = 4096
)

// CheckBackfill refuses, without planning it, a backfill that could not be planned.
func (b *Binding) CheckBackfill(spec events.BackfillSpec) error {
	_, err := b.newPlanner(b.at, events.Backfill{BackfillSpec: spec, Chain: b.ReadsItself()})
	return err
}

// DryRun returns what a backfill would do at this moment.
func (b *Binding) DryRun(spec events.BackfillSpec) (*events.Backfill, error) {
	head := b.at
	// The event of a real backfill would come next, after the cause of every run.
	next := *b
	next.before++
	p, err := next.newPlanner(head, events.Backfill{BackfillSpec: spec, Position: head.Position(), Chain: b.ReadsItself()})
	if err != nil {
		return nil, err
	}
	p.onlyCounts = true
	return &p.plan, p.choose()
}

func (e *evaluator) backfill(head index.View, trigger *events.Trigger, event *events.Event) (decisions, error) {
	b, err := e.compiler.bind(head.Rewind(event.Position, event.Time), trigger)
	if err != nil {
		return decisions{}, err
	}
	p, err := b.newPlanner(head, *event.Backfill)
	if err == nil {
		err = p.choose()
	}
	if err != nil {
		return decisions{}, err
	}
	p.plan.State = events.BackfillRunning
	return decisions{count: len(p.groups) + 1, take: func(i int) Decision {
		if i == len(p.groups) {
			return Decision{Plan: &p.plan}
		}
		g := p.groups[i]
		if p.groups[i] = nil; p.plan.Strategy == events.PerPartition {
			g.name = events.ViewKey("", g.partitions[0])
		}
		if event.Batch > 0 {
			g.name += " " + p.plan.ID // Other causes share its position.
		}
		run := newRun(trigger, event, g.name, g.partitions...)
		run.Backfill, run.ChainStep = p.plan.ID, g.step
		return Decision{Create: run, OnRepublish: events.RunEach}
	}}, nil
}

// planner chooses a backfill's partitions and shares them out among runs.
type planner struct {
	*Binding
	head   index.View
	reader *Reader
	plan   events.Backfill
	filter partition.Filter
	// defined is nil for a trigger without an output, which goes by what has landed.
	defined *partition.Space
	groups  []*group
	named   map[string]*group
	// chain is nil unless the output reads itself.
	chain *chainPlan
	// onlyCounts is set for a dry run, which keeps no partition.
	onlyCounts bool
}

// group is the partitions of one run.
type group struct {
	name         string
	partitions   []partition.Key
	count, bytes int
	// step is the run's place in a chain.
	step int
}

func (b *Binding) newPlanner(head index.View, plan events.Backfill) (p *planner, err error) {
	if b.On == events.OnLate {
		return nil, events.Conflict("backfill %s: a trigger on lateness has no past to run; 'ledgerctl late' lists what is late now", b.Name)
	}
	if b.memory == nil {
		b.memory = new(memory)
	}
	p = &planner{Binding: b, head: head, reader: At(b.at), plan: plan, named: map[string]*group{}}
	if plan.Chain && b.ReadsItself() {
		if err := p.startChain(); err != nil {
			return nil, err
		}
	}
	for _, name := range plan.By {
		if b.Definition().Index(name) < 0 {
			return nil, events.Malformed("backfill %s: by: there is no key %q among %s", b.Name, name, b.Definition())
		}
	}
	if p.filter, err = b.Definition().AsOf(b.at.Now()).Select(plan.Where); err != nil {
		return nil, events.Malformed("backfill %s: where: %v", b.Name, err)
	}
	if b.Output == "" {
		return p, nil
	}
	if p.defined, err = b.Definition().Defined(p.filter, outputWorld{b.output, b}); err != nil {
		return nil, err
	}
	if plan.Only == events.OnlyMissing {
		p.defined = p.defined.Ended(b.at.Now())
	}
	if count := p.defined.WithOptional().Count(); count > events.MaxBackfill {
		return nil, p.tooMany(fmt.Sprint(count))
	}
	return p, nil
}

func (p *planner) tooMany(count string) error {
	return events.TooLarge(`backfill %s: it selects %s partitions, past the limit of %s; narrow "where"`, p.Name, count, events.FormatCount(events.MaxBackfill))
}

func (p *planner) choose() error {
	err := p.considerAll()
	if p.chain != nil {
		p.finishChain()
	} else if p.plan.Order == events.NewestFirst {
		slices.Reverse(p.groups)
	}
	return err
}

func (p *planner) considerAll() error {
	return p.probing(func() error {
		if p.defined == nil {
			return p.chooseLanded()
		}
		return p.output.probe(func(built *index.Prober) error {
			for output := range p.defined.WithOptional().Keys(nil) {
				live := built.Live(output)
				if live == 0 && p.defined.HasOptional() && !p.defined.Contains(output) {
					if owed, err := newDebts(p.at, p.compiler).feeds(p.Binding, output); err != nil {
						return err
					} else if !owed {
						continue
					}
				}
				if err := p.consider(output, live, built.Waived(output) != 0); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (p *planner) chooseLanded() (failure error) {
	selected := 0
	err := p.output.latest(p.filter, func(version *events.Version) bool {
		if !p.passes(version.Partitions) {
			return true
		}
		if selected++; selected > events.MaxBackfill {
			failure = p.tooMany("more")
		} else {
			failure = p.consider(version.Partitions, 0, false)
		}
		return failure == nil
	})
	return cmp.Or(err, failure)
}

// consider plans a partition if it is wanted. built is the position of its output's latest version.
func (p *planner) consider(output partition.Key, built uint64, waived bool) error {
	if err := p.at.Step(); err != nil || waived && p.plan.Only != events.OnlyAll {
		return err
	}
	wanted, last, err := p.wants(output, built)
	if !wanted || err != nil {
		return err
	}
	if ready, err := p.ready(output); err != nil {
		return err
	} else if !ready || p.chain != nil && output[p.chainKey()].Window.Start.After(p.at.Now()) {
		if waived || slices.ContainsFunc(output, func(c partition.Coord) bool { return c.Window.End.After(p.at.Now()) }) {
			p.plan.NotDue++
		}
		if p.plan.NotReady++; p.plan.NotReady <= notReadySampleSize && events.KeyBytes(output) <= notReadySampleKeyBytes {
			p.plan.NotReadySample = append(p.plan.NotReadySample, output.Clone())
		}
		return nil
	}
	if p.chain != nil {
		return p.addToChain(output, last)
	}
	if underway, err := p.isUnderway(last, output); underway || err != nil {
		p.plan.Underway++
		return err
	}
	return p.add(output)
}

func (p *planner) isUnderway(last index.RunEntry, output partition.Key) (bool, error) {
	if !last.State.Open() {
		return false, nil
	}
	return p.isCurrent(last, output)
}

// isCurrent reports whether a run has the inputs and the revision that a new one would.
func (p *planner) isCurrent(run index.RunEntry, output partition.Key) (bool, error) {
	if !run.Unpinned() && p.head.Rewind(run.Position, run.Time).FindTrigger(p.Name).Revision != p.Revision {
		return false, nil
	}
	return p.upToDate(p.head, run, output)
}

// wants applies the backfill's Only. It also returns the partition's last run, where that matters.
func (p *planner) wants(output partition.Key, built uint64) (wanted bool, last index.RunEntry, err error) {
	only := p.plan.Only
	switch {
	case only == events.OnlyAll:
		return true, last, nil
	case p.Output != "" && only == events.OnlyMissing:
		wanted = built == 0
	case p.Output != "" && only == events.OnlyStale:
		if p.chain != nil && built > 0 {
			wanted, err = p.followsPlanned(output)
		}
		if !wanted && err == nil {
			wanted, err = p.outputIsStale(built)
		}
	case only == events.OnlyFailed:
		wanted = true
	default:
		wanted, err = p.wantsByRuns(output)
	}
	if wanted && err == nil {
		last, err = p.lastRun(p.head, output, notWithdrawn)
	}
	return wanted && (only != events.OnlyFailed || last.State == events.Failed), last, err
}

func (p *planner) outputIsStale(built uint64) (bool, error) {
	if built == 0 {
		return false, nil
	}
	version, err := p.output.version(built)
	if err != nil {
		return false, err
	}
	return p.reader.Stale(version)
}

// wantsByRuns lets the last run that succeeded stand in for an output.
func (p *planner) wantsByRuns(key partition.Key) (bool, error) {
	done, err := p.lastRun(p.head, key, func(past index.RunEntry) bool { return past.State == events.Succeeded })
	if missing := done.State == ""; missing || p.plan.Only == events.OnlyMissing || err != nil {
		return missing && p.plan.Only == events.OnlyMissing, err
	}
	current, err := p.isCurrent(done, key)
	return !current, err
}

// add puts a partition into the run that the strategy gives it.
func (p *planner) add(output partition.Key) error {
	var name []byte
	for _, key := range p.plan.By {
		name = events.AppendToken(append(name, '.'), output.Get(key))
	}
	g := p.named[string(name)]
	if p.plan.Partitions++; g == nil {
		g = &group{name: string(name)}
		if p.plan.Runs++; p.plan.Strategy != events.PerPartition {
			p.named[g.name] = g
		}
		if !p.onlyCounts {
			p.groups = append(p.groups, g)
		}
	}
	if !p.onlyCounts {
		g.partitions = append(g.partitions, output.Clone())
	}
	g.count, g.bytes = g.count+1, g.bytes+events.KeyBytes(output)+len(",")
	if g.count > events.MaxRunPartitions || g.bytes > events.MaxRunKeyBytes {
		return events.TooLarge(`backfill %s: one run would be past the limit of %s partitions and %s of keys; narrow "where", or make a run for each value of more keys`,
			p.Name, events.FormatCount(events.MaxRunPartitions), events.FormatBytes(events.MaxRunKeyBytes))
	}
	return nil
}
