//go:build slow && linux

package limits_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

// awaitRuns returns a trigger's newest runs once it has that many.
func awaitRuns(t *testing.T, s server, trigger string, n int) (runs []events.Run) {
	t.Helper()
	ledgertest.Eventually(t, fmt.Sprint(n, " runs of ", trigger), func() bool {
		page, _ := get[events.Page[events.Run]](t, s, fmt.Sprintf("GET /v1/runs?trigger=%s&order=desc&limit=%d", trigger, n))
		runs = page.Items
		return len(runs) == n
	})
	return runs
}

// rollUp has a trigger of that name gather n seconds of an artifact of that name.
func rollUp(t *testing.T, s server, name string, n int) {
	s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"t":{"kind":"interval","seconds":1,"start":"2000-01-01","end":%q}}}`, name, second(n)))
	s.post(t, fmt.Sprintf(`{"type":"declare","artifact":"%s-total","keys":{}}`, name))
	s.post(t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"output":"%[1]s-total","inputs":[{"artifact":%[1]q,"mapping":{"kind":"all"}}]}`, name))
}

func landSeconds(t *testing.T, s server, name string, n int, description string) {
	s.postMany(t, n, func(i int) string {
		return fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"t":%q},"description":%q}`, name, second(i), description)
	})
}

// allInputs counts a run's versions of its first input, following its cursor.
func allInputs(t *testing.T, s server, run events.Run) int {
	count := len(run.Inputs[0].Versions)
	for next := run.Inputs[0].Next; next != ""; {
		page, _ := get[events.Page[struct{}]](t, s, "GET /v1/runs/"+run.ID+"/inputs?limit=10000&cursor="+url.QueryEscape(next))
		count, next = count+len(page.Items), page.Next
	}
	return count
}

func TestLongListsInOneAnswer(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	for _, n := range []int{1000, 1001, 100_000} {
		name := fmt.Sprint("n", n)
		explain := "GET /v1/triggers/" + name + "/explain"
		rollUp(t, s, name, n)
		if e, _ := get[events.Explanation](t, s, explain); len(e.Inputs[0].Missing) != 1000 || e.Inputs[0].MissingCount != int64(n) {
			t.Errorf("of %d missing, explain lists %d and counts %d", n, len(e.Inputs[0].Missing), e.Inputs[0].MissingCount)
		}
		landSeconds(t, s, name, n, "")
		if e, _ := get[events.Explanation](t, s, explain); len(e.Inputs[0].Present) != 1000 || e.Inputs[0].PresentCount != int64(n) {
			t.Errorf("of %d present, explain lists %d and counts %d", n, len(e.Inputs[0].Present), e.Inputs[0].PresentCount)
		}
		run, _ := get[events.Run](t, s, "GET /v1/runs/"+awaitRuns(t, s, name, 1)[0].ID)
		if input := run.Inputs[0]; len(input.Versions) != 1000 || (input.Next == "") != (n == 1000) || allInputs(t, s, run) != n {
			t.Errorf("of %d versions, a run holds %d, next %q, and %d in all", n, len(input.Versions), input.Next, allInputs(t, s, run))
		}
	}
	for _, n := range []int{101, 10_000} {
		name := fmt.Sprint("runs", n)
		s.post(t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"inputs":[{"artifact":%[1]q}]}`, name))
		s.postMany(t, n, func(int) string { return `{"type":"publish","artifact":"` + name + `"}` })
		newest := awaitRuns(t, s, name, n)[0]
		if e, _ := get[events.Explanation](t, s, "GET /v1/triggers/"+name+"/explain"); len(e.Runs) != 100 || e.Runs[0].ID != newest.ID {
			t.Errorf("of %d runs, explain lists %d", n, len(e.Runs))
		}
	}
}

// One item may take a page past its size.
func expectOnePage(t *testing.T, what string, size int) {
	t.Helper()
	if size < events.MaxPageBytes || size > events.MaxPageBytes+1<<20 {
		t.Errorf("%s has %d bytes", what, size)
	}
}

// 139 versions with descriptions this long fit a page, and 140 do not.
const largeDescription, pastOnePage = 60_000, 141

// Not 100 by default: NATS keeps what it stored in the last ten seconds, so a fast enough disk would reach the cap.
var pages = flag.Int("pages", 1, "how many pages of large versions a run reads; 100 stores 850 MB")

// countPages follows a list to its end, expecting a full first page, and counts its items.
func countPages[P any](t *testing.T, s server, target string, read func(P) (items int, next string)) (count int) {
	t.Helper()
	page, size := get[P](t, s, target)
	expectOnePage(t, target, size)
	for {
		items, next := read(page)
		if count += items; next == "" {
			return count
		}
		page, _ = get[P](t, s, target+"cursor="+url.QueryEscape(next))
	}
}

// expectPagesOfLargeVersions has a run read that many large versions, and returns the run's id.
func expectPagesOfLargeVersions(t *testing.T, s server, versions int) string {
	rollUp(t, s, "large", versions)
	landSeconds(t, s, "large", versions, text(largeDescription))
	id := awaitRuns(t, s, "large", 1)[0].ID
	for _, list := range []string{"artifacts/large/versions?", "artifacts/large/partitions?", "events?artifact=large&type=publish&", "runs/" + id + "/inputs?"} {
		if count := countPages(t, s, "GET /v1/"+list, func(p events.Page[struct{}]) (int, string) { return len(p.Items), p.Next }); count != versions {
			t.Errorf("%s has %d in all", list, count)
		}
	}
	run, size := get[events.Run](t, s, "POST /v1/triggers/large/claim")
	s.post(t, `{"type":"publish","artifact":"large-total","version":"v","run":"`+id+`"}`)
	if expectOnePage(t, "a run", size); allInputs(t, s, run) != versions {
		t.Errorf("the run has %d inputs in all", allInputs(t, s, run))
	}
	const lineage = "GET /v1/artifacts/large-total/versions/v/lineage?"
	if count := countPages(t, s, lineage, func(l events.Lineage) (int, string) { return len(l.Upstream), l.Next }); count != versions {
		t.Errorf("the lineage has %d in all", count)
	}
	return id
}

func TestLargeAnswers(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	id := expectPagesOfLargeVersions(t, s, *pages*pastOnePage)

	t.Run("a hundred times a page", func(t *testing.T) {
		const keys = 420 // each of the 10,000 partitions that a page may list is then 840 KB
		declareWide(t, s, "wide", keys, longKey)
		_, size := get[events.Page[struct{}]](t, s, "GET /v1/artifacts/wide/defined?limit=10000")
		// The cursor is as long as an item, and more.
		expectOnePage(t, "a page of defined partitions", size-keys*longKey*4/3)
		s.post(t, `{"type":"declare","artifact":"wide-total","keys":{}}`)
		s.post(t, `{"type":"trigger.set","trigger":"wide","output":"wide-total","inputs":[{"artifact":"wide","mapping":{"kind":"all"}}]}`)
		explanation, size := get[events.Explanation](t, s, "GET /v1/triggers/wide/explain")
		expectOnePage(t, "an explanation", size-len(explanation.Reason))
	})

	t.Run("answers that are not read", func(t *testing.T) {
		// A run does not shrink, so seven fit and the eighth is past the limit.
		request := head("GET /v1/runs/"+id, 0)
		for range api.MaxAnswerBytes/events.MaxPageBytes - 1 {
			if status := stalledReader(t, s, request).begun().StatusCode; status != http.StatusOK {
				t.Fatalf("within the limit: %d", status)
			}
		}
		expectBusy(t, dial(t, s.http).send(request), "64 MiB")
		s.expectServing(t)
	})

	t.Run("one answer past the limit", func(t *testing.T) {
		const rows = api.MaxAnswerBytes/3/longKey + 1 // a row names its key three times
		s.postMany(t, rows, func(i int) string {
			return fmt.Sprintf(`{"type":"keys.add","set":"rows","keys":["%0*d"]}`, longKey, i)
		})
		s.post(t, `{"type":"declare","artifact":"rows","keys":{"k":{"kind":"dynamic","set":"rows"}}}`)
		if status, answer := s.do(t, head("GET /v1/artifacts/rows/coverage?rows=100000", 0)); status != http.StatusRequestEntityTooLarge || !strings.Contains(answer, "64 MiB") {
			t.Errorf("%d %.200s", status, answer)
		}
	})
}

// longKey is nearly as long as a set's key may be.
const longKey = 2000

// declareWide declares an artifact of 10,000 seconds whose partitions each have that many more keys, with values that long.
func declareWide(t *testing.T, s server, name string, keys, length int) {
	s.post(t, fmt.Sprintf(`{"type":"keys.add","set":%q,"keys":[%q]}`, name, text(length)))
	s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"t":{"kind":"interval","seconds":1,"start":"2000-01-01","end":%q},%s}}`,
		name, second(10_000), joined(keys, `"k%d":{"kind":"dynamic","set":"`+name+`"}`)))
}
