package projections

import (
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

func TestLatenessIsOnTheFeed(t *testing.T) {
	const about = `"artifact":"raw","partitions":{"date":"2026-08-01"},"window":{"start":"2026-08-01T00:00:00Z","end":"2026-08-02T00:00:00Z"},`
	const deadline = `"due":"2026-08-02T07:00:00Z","count":3`
	for _, kind := range []string{"late", "caught_up"} {
		event := must.Get(events.DecodeEvent([]byte(`{"type":"` + kind + `",` + about + `"deadline":{` + deadline + `,"more":true}}`)))
		changes := Feed.Changes(nil, "id", event)
		if len(changes) != 1 || changes[0].Key != kind+".raw" || !strings.Contains(string(changes[0].Value), `"type":"partledger.`+kind+`"`) ||
			!strings.HasSuffix(string(changes[0].Value), `"data":{`+about+deadline+"}}") {
			t.Errorf("%s gives %s", kind, changes)
		}
	}
}
