package writer

import (
	"errors"
	"net/http"
	"slices"

	"github.com/partledger/partledger/events"
)

// errUndone has the group of an atomic batch thrown away.
var errUndone = events.Conflict("the atomic batch was not stored")

// batch is a submission as far as it has been judged.
type batch struct {
	Submission
	verdicts []events.Verdict
	// findings and othersWait are nil for a dry run, which may take its time.
	findings   findings
	othersWait func() bool
	// pause, which only a dry run has, is called after each request.
	pause     func() error
	postponed []*postponed
	// stored counts the requests that an earlier try has judged, and is -1 until that is known.
	stored int
}

func newBatch(s Submission) *batch {
	return &batch{Submission: s, verdicts: make([]events.Verdict, 0, len(s.Requests)), stored: -1}
}

// judge takes as many of the requests that are left as suit one turn.
func (b *batch) judge(g *Group) (err error) {
	g.Actor, g.findings = b.Actor, b.findings
	defer func() { g.findings, g.settled, g.batch = nil, false, 0 }()
	if b.stored < 0 {
		if b.stored, err = b.countStored(g); err != nil {
			return err
		}
	}
	if b.Atomic {
		return b.judgeAtomically(g)
	}
	for start := len(b.verdicts); len(b.verdicts) < len(b.Requests); {
		i := len(b.verdicts)
		afterPublish := i > start && b.Requests[i-1].Kind() == events.KindPublish
		if i > start && !afterPublish && b.othersWait != nil && (g.size >= events.MaxAtomicBytes/2 || g.overdue() && b.othersWait()) {
			return nil
		}
		verdict, err := b.judgeOne(g, i)
		if err != nil || len(b.postponed) > 0 {
			return err
		}
		b.verdicts = append(b.verdicts, verdict)
	}
	return nil
}

// judgeOne adds to b.postponed where the request cannot be judged in this turn.
func (b *batch) judgeOne(g *Group, i int) (events.Verdict, error) {
	g.settled = i < b.stored
	verdict, err := g.Judge(b.Requests[i])
	if later, ok := errors.AsType[*postponed](err); ok {
		b.postponed, err = append(b.postponed, later), nil
	}
	if err == nil && b.pause != nil {
		err = b.pause()
	}
	return verdict, err
}

// judgeAtomically judges every request even after a rejection, so that the sender learns of them all.
func (b *batch) judgeAtomically(g *Group) error {
	if len(b.Requests) > 1 {
		g.batch = g.View().Position() + 1
	}
	verdicts := make([]events.Verdict, len(b.Requests))
	for i := range verdicts {
		var err error
		if verdicts[i], err = b.judgeOne(g, i); err != nil {
			return err
		}
		if g.size > events.MaxAtomicBytes {
			return events.TooLarge("the events of the atomic batch are past the limit of %s; send it in parts", events.FormatBytes(events.MaxAtomicBytes))
		}
	}
	if len(b.postponed) > 0 {
		return errUndone
	}
	b.verdicts = verdicts
	if !Undo(verdicts) {
		return nil
	}
	return errUndone
}

// Undo rejects every request of an atomic batch if one has been rejected, and reports whether it did.
func Undo(verdicts []events.Verdict) bool {
	first := slices.IndexFunc(verdicts, func(v events.Verdict) bool { return v.Status == events.Rejected })
	if first < 0 {
		return false
	}
	undone := events.Reject(events.Problemf(http.StatusFailedDependency, "not stored, since request %d of the atomic batch was rejected", first+1))
	for i := range verdicts {
		if verdicts[i].Status != events.Rejected {
			verdicts[i] = undone
		}
	}
	return true
}

// countStored finds the last request of which an earlier try stored an event.
// Those before it have had their verdict: one that changed nothing then must
// not change something now, after the requests that followed it.
func (b *batch) countStored(g *Group) (int, error) {
	for i := len(b.Requests) - 1; i > 0 && b.RetryAfter != nil; i-- {
		first, err := g.eventOf(b.Requests[i])
		if err != nil || first != nil && first.Position > *b.RetryAfter {
			return i, err
		}
	}
	return 0, nil
}
