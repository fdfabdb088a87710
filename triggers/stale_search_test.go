package triggers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
)

// buildAll has one run build every partition from first to last.
func (s server) buildAll(trigger string, keys []string, meanwhile func()) {
	s.backfill(fmt.Sprintf(`"trigger":%q,"strategy":"single_run","where":{"at":{"from":%q,"to":%q}}`, trigger, keys[0][3:], keys[len(keys)-1][3:]))
	run := s.claim(trigger)
	meanwhile()
	s.publishAll(trigger, keys, cite(run))
	s.finish(run, true)
}

func TestStaleAmongMany(t *testing.T) {
	s := start(t)
	keys := seconds(1200) // too many to be judged one by one
	for _, name := range []string{"raw", "extra", "clean"} {
		s.declare(name, bySecond)
	}
	s.publishAll("raw", keys)
	s.publish("raw", keys[1])
	s.set("clean", `"output":"clean","on_republish":"ignore","inputs":[{"artifact":"raw"},{"artifact":"extra","optional":true}]`)
	s.buildAll("clean", keys, func() { s.publish("raw", keys[2]) })
	s.delete(s.publish("raw", keys[3]))
	s.publish("extra", keys[4])
	s.publish("raw", keys[1199])
	s.hasStale("clean", "clean "+keys[2], "clean "+keys[4], "clean "+keys[1199])
	equal(t, "stale in coverage", get[events.Coverage](s, "/v1/artifacts/clean/coverage").Stale, 3)
}

// A time key without a start begins at its first landing, so an earlier one joins a range that has only an end.
func TestStaleByEarlierBeginning(t *testing.T) {
	s := start(t)
	keys := series("at=", time.DateOnly, "2020-01-01", 24*time.Hour, 1100)
	s.declare("raw", `{"at":{"kind":"day"}}`)
	s.declare("total", `{"at":{"kind":"day","start":"2020-01-01","end":"2024-01-01"}}`)
	s.publishAll("raw", keys[:2])
	s.set("total", `"output":"total","inputs":[{"artifact":"raw","mapping":{"kind":"specific","keys":[{"at":{"to":"2020-01-02"}}]}}]`)
	s.publishAll("total", keys[2:])
	s.buildAll("total", keys[:2], func() {})
	s.hasStale("total")
	s.publish("raw", "at=2019-12-31")
	s.hasStale("total", "total "+keys[0], "total "+keys[1])
}
