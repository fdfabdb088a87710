package writer

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// A server judges a request again when its writer is deposed between the commit and the answer.
func TestABackfillJudgedTwiceStartsOnce(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	request := func(text string) events.Request { return must.Get(events.ParseRequest([]byte(text))) }
	l.commit(request(`{"type":"publish","artifact":"a"}`), request(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"a"}]}`))
	start := request(`{"type":"backfill.start","trigger":"t"}`)
	first, again := l.commit(start)[0], l.commit(start)[0]
	if first.Status != events.Applied || again.Status != events.Unchanged || again.Backfill != first.Backfill {
		t.Errorf("first %+v, then %+v", first, again)
	}
}

func TestABackfillHoldsUpOnlyItsOwnTrigger(t *testing.T) {
	s := &simulation{paperLedger: newPaperLedger(t), random: rand.New(rand.NewPCG(1, 1))}
	defer s.close()
	s.crash()
	s.consumer.Chunk = 2
	for _, request := range []string{
		`{"type":"declare","artifact":"raw","keys":{"k":"string"}}`,
		`{"type":"publish","artifact":"raw","partitions":{"k":"a"}}`,
		`{"type":"publish","artifact":"raw","partitions":{"k":"b"}}`,
		`{"type":"publish","artifact":"raw","partitions":{"k":"c"}}`,
		`{"type":"trigger.set","trigger":"busy","inputs":[{"artifact":"raw"}]}`,
		`{"type":"trigger.set","trigger":"idle","inputs":[{"artifact":"raw"}]}`,
	} {
		s.require(must.Get(events.ParseRequest([]byte(request))))
	}
	s.require(&events.BackfillStart{BackfillSpec: events.BackfillSpec{Trigger: "busy"}})
	s.require(&events.Publish{Artifact: "raw", Partitions: partition.Values{"k": {Text: "d"}}})
	for s.cursor < s.index.Head().Position {
		s.consume()
	}
	var made []string
	for _, event := range s.history {
		if event.Type == events.KindRunCreate {
			made = append(made, event.Trigger+" "+event.State.Partitions[0].Get("k"))
		}
	}
	if got := strings.Join(made, ", "); got != "busy a, idle d, busy b, busy c, busy d" {
		t.Errorf("the runs were made in the order %s", got)
	}
}
