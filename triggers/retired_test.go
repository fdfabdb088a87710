package triggers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/triggers"
)

const (
	fourDays = `"day":{"kind":"day","start":"2025-08-01","end":"2025-08-05"}`
	devices  = `"device":{"kind":"dynamic","set":"devices"}`
)

func (s server) keys(verb, members string) events.Verdict {
	s.t.Helper()
	return s.Post(`{"type":"keys.` + verb + `","set":"devices",` + members + `}`)
}

func (s server) amend(artifact, keys string) events.Verdict {
	s.t.Helper()
	return s.Post(fmt.Sprintf(`{"type":"declare","amend":true,"artifact":%q,"keys":%s}`, artifact, keys))
}

// hasMissing checks the missing partitions, and that coverage and the defined ones agree with them.
func (s server) hasMissing(artifact, query string, want ...string) {
	s.t.Helper()
	path := "/v1/artifacts/" + artifact
	var got []string
	for _, slot := range list[events.Slot](s, path+"/missing?limit=2&"+query) {
		got = append(got, slot.Partitions.String())
	}
	equal(s.t, "missing in "+artifact, got, want)
	counts := get[events.Coverage](s, path+"/coverage?"+query).Counts
	defined := len(list[events.Slot](s, path+"/defined?limit=2&"+query))
	equal(s.t, "coverage of "+artifact, []int64{counts.Missing, counts.Defined, counts.Landed}, []int64{int64(len(want)), int64(defined), int64(defined - len(want))})
}

// builds runs a trigger's next run, and checks its partition and what it reads.
func (s server) builds(trigger, partition string, inputs ...string) {
	s.t.Helper()
	run, _ := s.build(trigger)
	equal(s.t, "the run of "+trigger, keysText(run.Partitions), partition)
	var read []string
	for _, input := range run.Inputs {
		for _, version := range input.Versions {
			read = append(read, version.Partitions.String())
		}
	}
	equal(s.t, "the inputs of "+partition, read, inputs)
}

func (s server) flags(artifact, key, saying string) {
	s.t.Helper()
	if v := s.publish(artifact, key); !v.Flagged || !strings.Contains(v.Reason, saying) {
		s.t.Errorf("%s of %s is %s, saying %q; want it flagged, saying %q", key, artifact, v.Status, v.Reason, saying)
	}
}

func deviceTotals(t *testing.T) server {
	s := start(t)
	s.keys("add", `"keys":["kept","old"]`)
	s.declare("readings", "{"+fourDays+","+devices+"}")
	s.declare("totals", "{"+fourDays+"}")
	s.set("totals", `"output":"totals","inputs":[{"artifact":"readings"}]`)
	return s
}

func TestRemovingAKeyKeepsItsPast(t *testing.T) {
	s := deviceTotals(t)
	for _, day := range days("2025-08-01", 2) {
		s.publishAll("readings", []string{day + " device=kept", day + " device=old"})
		s.build("totals")
	}
	before := s.publish("readings", "day=2025-08-03 device=kept").Position
	s.nothingToClaim("totals")

	s.keys("remove", `"keys":["old"]`)
	s.builds("totals", "day=2025-08-03", "day=2025-08-03 device=kept")
	s.nothingToClaim("totals")
	s.hasStale("totals")
	equal(t, "removing again", s.keys("remove", `"keys":["old"]`).Status, events.Unchanged)
	s.hasMissing("readings", "", "day=2025-08-04 device=kept")
	s.hasMissing("readings", fmt.Sprint("p.device=old&as_of=", before), "day=2025-08-03 device=old", "day=2025-08-04 device=old")

	s = s.restart()
	s.publish("readings", "day=2025-08-01 device=old")
	s.builds("totals", "day=2025-08-01", "day=2025-08-01 device=kept", "day=2025-08-01 device=old")
	s.flags("readings", "day=2025-08-03 device=old", "only until 2025-08-03")
	equal(t, "keys", list[string](s, "/v1/sets/devices"), []string{"kept"})

	s.keys("remove", `"keys":["old"],"from":"always"`)
	s.hasStale("totals", "totals day=2025-08-01", "totals day=2025-08-02")
}

func TestGapsAreExcusedOnlyWithoutADate(t *testing.T) {
	s := deviceTotals(t)
	s.publishAll("readings", []string{"day=2025-08-01 device=kept", "day=2025-08-02 device=old"})
	s.keys("remove", `"keys":["old"],"from":"2025-08-03"`)
	s.nothingToClaim("totals")
	s.hasMissing("readings", "p.device=old", "day=2025-08-01 device=old")

	s.keys("add", `"keys":["old"],"from":"2025-08-04"`)
	s.hasMissing("readings", "p.device=old", "day=2025-08-01 device=old", "day=2025-08-04 device=old")
	s.keys("remove", `"keys":["old"]`)
	s.hasMissing("readings", "p.device=old")
	s.builds("totals", "day=2025-08-01", "day=2025-08-01 device=kept")

	// The gap may still be filled. Both ways of finding stale outputs must see that.
	s.publish("readings", "day=2025-08-01 device=old", `"quiet":true`)
	s.hasStale("totals", "totals day=2025-08-01")
	view, found := s.Ledger.Index.Current(), 0
	must.Do(triggers.At(view).StaleByChanges(t.Context(), view.FindArtifact("totals"), nil, nil, func([]byte, *events.Version) bool {
		found++
		return true
	}))
	equal(t, "stale by changes", found, 1)
}

func TestAVersionBeforeItsKeysDateIsFlagged(t *testing.T) {
	s := deviceTotals(t)
	s.keys("add", `"keys":["new"],"from":"2025-08-03"`)
	s.flags("readings", "day=2025-08-01 device=new", `"new" is not expected in 2025-08-01, but only from 2025-08-03`)
	s.keys("add", `"keys":["new"],"from":"always"`)
	equal(t, "without the date", s.publish("readings", "day=2025-08-01 device=new").Status, events.Landed)
}

// regionRollups has daily sales by region, a monthly rollup by region, and a monthly total.
func regionRollups(t *testing.T, regions string) (s server, sales, monthly func(regions string) string) {
	const months = `"month":{"kind":"month","start":"2025-07","end":"2025-10"}`
	withRegions := func(time string) func(string) string {
		return func(regions string) string {
			return "{" + time + `,"region":{"kind":"static","keys":[` + regions + `]}}`
		}
	}
	// With only Fridays, a month has four or five inputs.
	s, sales = start(t), withRegions(`"day":{"kind":"day","start":"2025-07-01","end":"2025-10-01","skip":["mon","tue","wed","thu","sat","sun"]}`)
	monthly = withRegions(months)
	s.declare("sales", sales(regions))
	s.declare("monthly", monthly(regions))
	s.declare("total", "{"+months+"}")
	s.set("monthly", `"output":"monthly","inputs":[{"artifact":"sales"}]`)
	s.set("total", `"output":"total","inputs":[{"artifact":"monthly"}]`)
	return s, sales, monthly
}

func fridays(region string, dates ...string) (keys []string) {
	for _, date := range dates {
		keys = append(keys, "day=2025-"+date+" region="+region)
	}
	return keys
}

var july = []string{"07-04", "07-11", "07-18", "07-25"}

func TestARetiredRegionStillGetsItsLastRollup(t *testing.T) {
	for _, first := range []string{"sales", "monthly"} {
		t.Run(first+" first", func(t *testing.T) {
			s, sales, monthly := regionRollups(t, `"us","eu"`)
			s.publishAll("sales", append(fridays("us", july...), fridays("eu", july...)...))
			s.publishAll("sales", append(fridays("us", "08-01", "08-08", "08-15", "08-22", "08-29"), fridays("eu", "08-01", "08-15")...))
			for range 3 {
				s.build("monthly")
			}
			s.build("total")

			if first == "monthly" {
				s.amend("monthly", monthly(`"us"`))
			}
			s.amend("sales", sales(`"us"`))
			s.amend("monthly", monthly(`"us"`))
			equal(t, "the same amendment", s.amend("sales", sales(`"us"`)).Status, events.Unchanged)
			s.hasMissing("sales", "p.region=eu")
			s.hasMissing("monthly", "p.region=eu", "month=2025-08 region=eu")
			s.nothingToClaim("total")
			explained := get[events.Explanation](s, "/v1/triggers/total/explain?p.month=2025-08")
			equal(t, "why the total waits", explained.Reason, "it waits for 1 of 2 partitions of monthly, first month=2025-08 region=eu")

			s.builds("monthly", "month=2025-08 region=eu", fridays("eu", "08-01", "08-15")...)
			s.builds("total", "month=2025-08", "month=2025-08 region=us", "month=2025-08 region=eu")
			s.nothingToClaim("monthly")
			s.nothingToClaim("total")
			s.hasStale("monthly")
			s.hasStale("total")
			plan := s.backfill(`"trigger":"monthly","only":"all","where":{"region":"eu"},"dry_run":true`)
			equal(t, "a backfill of eu", []int{plan.Partitions, plan.NotReady}, []int{2, 0})
		})
	}
}

func TestARegionJoinsFromADate(t *testing.T) {
	s, sales, monthly := regionRollups(t, `"us"`)
	s.publishAll("sales", fridays("us", july...))
	s.build("monthly")
	s.build("total")
	const joined = `"us",{"key":"apac","from":"2025-09-01"}`
	s.amend("sales", sales(joined))
	s.amend("monthly", monthly(joined))
	s.hasMissing("sales", "p.region=apac", fridays("apac", "09-05", "09-12", "09-19", "09-26")...)
	s.publishAll("sales", fridays("us", "07-04"))
	s.builds("monthly", "month=2025-07 region=us", fridays("us", july...)...)
	s.builds("total", "month=2025-07", "month=2025-07 region=us")
}

func TestAnOutputsGapWithoutInputsIsExcused(t *testing.T) {
	s := start(t)
	s.keys("add", `"keys":["old"]`)
	s.declare("readings", "{"+fourDays+","+devices+"}")
	s.declare("rates", "{"+fourDays+"}")
	s.declare("profiles", "{"+devices+"}")
	s.declare("bills", "{"+fourDays+","+devices+"}")
	s.set("bills", `"output":"bills","inputs":[{"artifact":"readings"},{"artifact":"rates"},{"artifact":"profiles"}]`)
	s.publishAll("rates", days("2025-08-01", 2))
	s.publish("profiles", "device=old")
	s.publishAll("readings", []string{"day=2025-08-02 device=old", "day=2025-08-03 device=old"})
	s.build("bills")
	s.keys("remove", `"keys":["old"]`)
	s.hasMissing("bills", "", "day=2025-08-03 device=old")

	// The artifact without a time key has dropped the device, but its past days still read it.
	s.hasStale("bills")
	s.hasMissing("profiles", "")
	s.flags("profiles", "device=old", "has been removed")
	s.publish("rates", "day=2025-08-03")
	s.builds("bills", "day=2025-08-03 device=old", "day=2025-08-03 device=old", "day=2025-08-03", "device=old")
}

func TestTotalsOfAnInputWithoutTimeStayFresh(t *testing.T) {
	s := start(t)
	s.keys("add", `"keys":["kept","old"]`)
	s.declare("readings", "{"+fourDays+","+devices+"}")
	s.declare("profiles", "{"+devices+"}")
	s.declare("census", "{"+fourDays+"}")
	s.set("census", `"output":"census","inputs":[{"artifact":"profiles"}]`)
	s.publish("readings", "day=2025-08-01 device=old")
	s.publishAll("profiles", []string{"device=kept", "device=old"})
	for range 4 {
		s.build("census")
	}
	s.keys("remove", `"keys":["old"]`)
	s.nothingToClaim("census")
	s.hasStale("census")
	s.hasMissing("readings", "p.device=old")
}

func TestExactSpansCanBeRestored(t *testing.T) {
	s := deviceTotals(t)
	const entries = `[{"key":"kept","spans":[{"until":"2025-08-02T00:00:00Z","optional":true},{"from":"2025-08-03T00:00:00Z"}]},"old"]`
	s.keys("add", `"keys":["kept","old"],"from":"2025-08-04"`)
	s.keys("add", `"members":`+entries)
	_, answer := s.Do(http.MethodGet, "/v1/sets/devices?spans=true", "")
	if !strings.Contains(answer, entries) {
		t.Errorf("the set is %s", answer)
	}
	equal(t, "the same members", s.keys("add", `"members":`+entries).Status, events.Unchanged)
	for members, saying := range map[string]string{
		`"members":[{"key":"a","from":"2025-08-02","until":"2025-08-01"}]`: "is inverted",
		`"members":[{"key":"a","from":"2025-08-02","until":"2025-08-02"}]`: "is empty",
		`"members":[{"key":"a","from":"soon"}]`:                            "is not a time",
		`"members":["a"],"from":"2025-08-02"`:                              "either members, or keys and from",
		`"keys":["a"],"from":"2025-13-01"`:                                 "there is no month 13",
	} {
		s.refuses("/v1/events", `{"type":"keys.add","set":"devices",`+members+`}`, http.StatusBadRequest, saying)
	}
}

func TestRunsOfPartitionsThatLeaveAreCancelled(t *testing.T) {
	s := start(t)
	s.keys("add", `"keys":["old"]`)
	s.declare("readings", "{"+fourDays+","+devices+"}")
	s.declare("clean", "{"+fourDays+","+devices+"}")
	s.set("clean", `"output":"clean","inputs":[{"artifact":"readings"}]`)
	s.publishAll("readings", []string{"day=2025-08-01 device=old", "day=2025-08-02 device=old"})
	s.keys("remove", `"keys":["old"],"from":"2025-08-02"`)
	s.hasRuns("clean", "waiting day=2025-08-01 device=old", "cancelled day=2025-08-02 device=old")
}

func TestAHolidayOfTheOutputAloneCanMakeItStale(t *testing.T) {
	s := start(t)
	const days = `"day":{"kind":"day","start":"2025-08-01","end":"2025-08-04"`
	s.declare("readings", "{"+days+"}}")
	s.declare("trend", "{"+days+"}}")
	s.set("trend", `"output":"trend","inputs":[{"artifact":"readings","mapping":{"kind":"overlap","from":-1}}]`)
	s.publishAll("readings", []string{"day=2025-08-02", "day=2025-08-03"})
	s.build("trend")
	s.Post(`{"type":"declare","artifact":"trend","amend":true,"keys":{` + days + `,"skip":["2025-08-02"]}}}`)
	s.hasStale("trend", "trend day=2025-08-03")
}
