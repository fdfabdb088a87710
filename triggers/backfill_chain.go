package triggers

import (
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// chainPlan is what a planner keeps for a chain. The planned partitions are the binding's promised ones.
type chainPlan struct {
	// series holds the planned partitions without their window.
	series partitionSet
	// underway counts the planned partitions that have an open run already.
	underway int
}

func (p *planner) seriesOf(output partition.Key) partition.Key {
	return slices.Delete(output.Clone(), p.chainKey(), p.chainKey()+1)
}

// followsPlanned reports whether rebuilding the partitions planned so far would leave a later one out of date.
func (p *planner) followsPlanned(output partition.Key) (follows bool, err error) {
	if p.chain.series.has(p.seriesOf(output)) {
		return true, nil
	}
	err = p.ownInputs(output, func(_ int, key partition.Key) (bool, error) {
		follows = p.promised.has(key)
		return !follows, nil
	})
	return follows, err
}

// addToChain plans a partition even if it is underway, since the runs after it wait only for their own backfill's.
func (p *planner) addToChain(output partition.Key, last index.RunEntry) error {
	p.promised.add(output)
	p.chain.series.add(p.seriesOf(output))
	if underway, err := p.isUnderway(last, output); err != nil {
		return err
	} else if underway {
		p.chain.underway++
	}
	return p.add(output)
}

// finishChain numbers the runs' steps, or drops the runs if every one is underway.
func (p *planner) finishChain() {
	if p.chain.underway == p.plan.Partitions {
		p.plan.Underway, p.plan.Partitions, p.plan.Runs, p.groups = p.chain.underway, 0, 0, nil
	}
	var step int
	var windows partition.Key
	for _, g := range p.groups {
		if first := g.partitions[0][:p.chainKey()+1]; !first.Equal(windows) {
			step, windows = step+1, first
		}
		g.step = step
	}
}

// startChain prepares the planner for a chain, or refuses the backfill.
func (p *planner) startChain() error {
	if p.plan.Order == events.NewestFirst {
		return events.Malformed("backfill %s: order: %s reads its own earlier windows, so the oldest must run first", p.Name, p.Output)
	}
	own := *p.Binding
	own.promised, own.memory = partitionSet{}, new(memory)
	p.Binding, p.chain = &own, &chainPlan{series: partitionSet{}}
	return nil
}
