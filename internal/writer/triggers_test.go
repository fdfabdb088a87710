package writer

import (
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/must"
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
