package writer

import (
	"log/slog"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// paperLedger is the rules and an index, with a slice for a log.
type paperLedger struct {
	t     fataler
	index *index.Index
	log   [][]byte
	// clock passes, and skew is how far the machine's clock has been set from it.
	clock time.Time
	skew  time.Duration
}

func newPaperLedger(t fataler) *paperLedger {
	return &paperLedger{t: t, index: must.Get(index.Open("", slog.Default())), clock: time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)}
}

func (l *paperLedger) close() { l.check(l.index.Close()) }

func (l *paperLedger) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%v", err)
	}
}

// commit judges requests as one group.
func (l *paperLedger) commit(requests ...events.Request) []events.Verdict {
	l.t.Helper()
	l.clock = l.clock.Add(time.Second)
	g := l.newGroup()
	g.Actor = "http:anonymous"
	var verdicts []events.Verdict
	for _, request := range requests {
		verdict, err := g.Judge(request)
		l.check(err)
		verdicts = append(verdicts, verdict)
	}
	commits := l.index.Head().Seal(g.events, 0)
	for _, commit := range commits {
		l.log = append(l.log, commit.Data)
	}
	l.check(g.tx.Commit(commits))
	return verdicts
}

// replay applies the log to an index in dir, from wherever that has got to.
func (l *paperLedger) replay(dir string, commits int) *index.Index {
	ix := must.Get(index.Open(dir, slog.Default()))
	for _, data := range l.log[ix.Head().Commits:commits] {
		l.check(ix.Apply([]*events.Commit{must.Get(ix.Head().Next(data))}))
	}
	return ix
}

func (l *paperLedger) now() Instant {
	return Instant{l.clock.Add(l.skew), l.clock.Sub(time.Unix(0, 0))}
}

func (l *paperLedger) newGroup() *Group { return newGroup(l.index.Begin(), l.now()) }
