package queue

import "slices"

// step is the open runs of one window of a chain's backfill. Only those of a pool's first step may start.
type step struct {
	number int
	// runs keeps those that have ended too.
	runs []*openRun
	open int
}

func (p *pool) findStep(number int) (int, bool) {
	return slices.BinarySearchFunc(p.steps, number, func(s *step, number int) int { return s.number - number })
}

func (r *openRun) joinStep(number int) {
	p := r.pool
	i, found := p.findStep(number)
	if !found {
		p.steps = slices.Insert(p.steps, i, &step{number: number})
	}
	r.step = p.steps[i]
	r.step.runs, r.step.open = append(r.step.runs, r), r.step.open+1
	if i == 0 && !found && len(p.steps) > 1 {
		p.steps[1].place() // A retry has come before it.
	}
}

func (r *openRun) leaveStep() {
	if r.step.open--; r.step.open > 0 {
		return
	}
	p := r.pool
	if i, _ := p.findStep(r.step.number); i > 0 {
		p.steps = slices.Delete(p.steps, i, i+1)
	} else if p.steps[0], p.steps = nil, p.steps[1:]; len(p.steps) > 0 {
		p.steps[0].place()
	}
}

func (s *step) place() {
	for _, r := range s.runs {
		r.place()
	}
}

func (r *openRun) waitsForEarlierStep() bool { return r.step != nil && r.step != r.pool.steps[0] }
