package coverage_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	_ "github.com/partledger/partledger/internal/test/rapidseed"
	"github.com/partledger/partledger/partition"
)

func TestMain(m *testing.M) {
	must.Do(flag.Set("rapid.checks", "25")) // each check talks to a server
	os.Exit(m.Run())
}

// ledgerctl runs a command line against s and returns what it printed.
func ledgerctl(t *testing.T, s *ledgertest.Server, line string) string {
	t.Helper()
	t.Setenv("LEDGER_URL", s.URL)
	var out, errs strings.Builder
	if code := cli.Run(t.Context(), strings.Fields(line), strings.NewReader(""), &out, &errs); code != 0 {
		return fmt.Sprintf("exit %d: %s", code, errs.String())
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func keysAt(s *ledgertest.Server, path string) string {
	var texts []string
	for _, item := range ledgertest.Get[events.Page[events.Slot]](s, path).Items {
		texts = append(texts, item.Partitions.Get("k"))
	}
	return strings.Join(texts, " ")
}

func TestEveryKindShowsItsGaps(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"keys.add","set":"letters","keys":["a","b","c","d"]}`)
	for name, c := range map[string]struct{ spec, keys string }{
		"static":   {`{"kind":"static","keys":["xs","s","m","l","xl"]}`, "s m l"},
		"dynamic":  {`{"kind":"dynamic","set":"letters"}`, "a b c"},
		"hour":     {`{"kind":"hour","timezone":"America/New_York"}`, "2024-11-03-01:00-0400 2024-11-03-01:00-0500 2024-11-03-02:00-0500"},
		"day":      {`"day"`, "2024-02-28 2024-02-29 2024-03-01"},
		"workday":  {`{"kind":"day","skip":["sat","sun"],"format":"%m/%d/%Y"}`, "12/29/2023 01/01/2024 01/02/2024"},
		"week":     {`"week"`, "2024-12-23 2024-12-30 2025-01-06"},
		"month":    {`"month"`, "2024-11 2024-12 2025-01"},
		"cron":     {`{"kind":"cron","cron":"30 0 */6 * * *","start":"2024-01-01"}`, "2024-01-01T12:00:30 2024-01-01T18:00:30 2024-01-02T00:00:30"},
		"interval": {`{"kind":"interval","seconds":5400,"start":"2024-01-01"}`, "2024-01-01T00:00:00 2024-01-01T01:30:00 2024-01-01T03:00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			k, path := strings.Fields(c.keys), "/v1/artifacts/"+name
			query, arg := fmt.Sprintf("?from.k=%s&to.k=%s", k[0], k[2]), fmt.Sprintf(" %s -p k=%s..%s", name, k[0], k[2])
			s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"k":%s}}`, name, c.spec))
			expect(t, keysAt(s, path+"/defined"+query), c.keys)
			expect(t, ledgerctl(t, s, "missing --ranges --json"+arg), missingBlocks(name, k))

			first := s.Post(fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"k":%q}}`, name, k[0]))
			ledgerctl(t, s, "publish "+name+" -p k="+k[2])
			expect(t, keysAt(s, path+"/partitions"+query), k[0]+" "+k[2])
			expect(t, keysAt(s, path+"/missing"+query), k[1])
			expect(t, keysAt(s, fmt.Sprint(path, "/missing", query, "&order=desc&as_of=", first.Position)), k[2]+" "+k[1])
			expect(t, strings.Fields(ledgerctl(t, s, "missing"+arg))[3], "k="+k[1])
			expect(t, fmt.Sprint(strings.Count(ledgerctl(t, s, "defined --json"+arg), "\n")), "3")
			expect(t, strings.SplitN(ledgerctl(t, s, "coverage"+arg), "\n", 2)[0], name+": 3 defined, 2 landed, 1 missing")
		})
	}
}

// missingBlocks is three missing keys as ranges. The keys of a set are not neighbours.
func missingBlocks(kind string, k []string) (lines string) {
	if kind != "dynamic" {
		return fmt.Sprintf(`{"where":{"k":{"from":%q,"to":%q}},"count":3}`+"\n", k[0], k[2])
	}
	for _, key := range k {
		lines += fmt.Sprintf(`{"where":{"k":[%q]},"count":1}`+"\n", key)
	}
	return lines
}

func TestRangesAndCalendar(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"rates","keys":{"region":"string",
		"date":{"kind":"day","start":"2024-02-26","end":"2024-03-13","skip":["sat","sun"]}}}`)
	for _, p := range []string{"02-26 -p region=us", "02-26 -p region=eu", "02-27 -p region=us", "03-06 -p region=us", "03-06 -p region=eu"} {
		ledgerctl(t, s, "publish rates -p date=2024-"+p)
	}
	expect(t, ledgerctl(t, s, "missing rates --ranges"), `
PARTITIONS                                COUNT
date=2024-02-27..2024-03-05 region=eu     6
date=2024-02-28..2024-03-05 region=us     5
date=2024-03-07..2024-03-12 region=eu,us  8
`)
	expect(t, ledgerctl(t, s, "coverage rates"), `
rates: 24 defined, 5 landed, 19 missing

         1   5    10   15   20   25   30
2024-02                           █▒xx
2024-03  x  xx█xx  xx

█ landed  ▒ partly missing  x missing  - waived  · not yet due

region  DEFINED  LANDED  MISSING
eu      12       2       10
us      12       3       9
`)
}

func TestNothingDefinedAndNoKeys(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"model","keys":{}}`)
	s.Post(`{"type":"declare","artifact":"events","keys":{"date":"day","region":"string"}}`)
	expect(t, ledgerctl(t, s, "coverage events"), "events: 0 defined, 0 landed, 0 missing\n")
	expect(t, ledgerctl(t, s, "missing events --ranges"), "")
	expect(t, ledgerctl(t, s, "missing model --json"), `{"partitions":{}}`+"\n")
	expect(t, ledgerctl(t, s, "missing model --ranges --json"), `{"where":{},"count":1}`+"\n")
	ledgerctl(t, s, "publish model")
	expect(t, ledgerctl(t, s, "missing model"), "")
	expect(t, ledgerctl(t, s, "coverage model"), "model: 1 defined, 1 landed, 0 missing\n")
}

func TestAVastDefinitionIsPagedOrRefused(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"ticks","keys":{"k":{"kind":"interval","seconds":0.000001,
		"start":"2024-01-01","end":"2024-02-01","format":"%FT%T.%f"}}}`)
	s.Post(`{"type":"publish","artifact":"ticks","partitions":{"k":"2024-01-01"}}`)
	expect(t, keysAt(s, "/v1/artifacts/ticks/missing?limit=1"), "2024-01-01T00:00:00.000001")
	const all = 31 * 86400 * 1_000_000
	if c := ledgertest.Get[events.Coverage](s, "/v1/artifacts/ticks/coverage"); c.Defined != all || c.Missing != all-1 || len(c.Columns) != 31 {
		t.Errorf("coverage = %+v in %d columns", c.Counts, len(c.Columns))
	}
	if got := ledgerctl(t, s, "missing ticks --ranges"); !strings.Contains(got, "the limit of --ranges") {
		t.Error(got)
	}
	for query, cause := range map[string]string{
		"coverage?bucket=hour":                       "more than 400 columns",
		"coverage?bucket=fortnight":                  "not one of hour",
		"coverage?by=region":                         "unknown key",
		"coverage?columns=1000&rows=1000":            "limit of 100,000 cells",
		"missing?from.k=2024-01-02&to.k=2024-01-01":  "inverted",
		"defined?cursor=AAAAAAAAAAEAAAAAAAAAAAAAAAA": "cursor",
	} {
		if status, body := s.Do(http.MethodGet, "/v1/artifacts/ticks/"+query, ""); status != http.StatusBadRequest || !strings.Contains(body, cause) {
			t.Errorf("%s: %d %s", query, status, body)
		}
	}
}

func TestMissingPlusLandedIsDefinedAndEnded(t *testing.T) {
	s, round := ledgertest.Start(t), 0
	c, ctx := s.Client(), t.Context()
	// The last days of the grid lie ahead; the moment is pinned so that none ends during the test.
	date := func(n int) string { return time.Now().UTC().AddDate(0, 0, n).Format(time.DateOnly) }
	dates := []string{date(-4), date(-3), date(-2), date(-1), date(0), date(1), date(2)}
	rapid.Check(t, func(t *rapid.T) {
		round++
		name := fmt.Sprint("a", round)
		s.Post(fmt.Sprintf(`{"type":"keys.add","set":%q,"keys":["a","b"]}`, name))
		s.Post(fmt.Sprintf(`{"type":"keys.add","set":%q,"keys":["c"],"from":"%sT12:00:00Z"}`, name, dates[2]))
		must.Get(c.Declare(ctx, name, partition.Schema{
			"date":   {Kind: partition.Day, Start: dates[0], End: dates[6], Skip: dates[1:2], Timezone: "Asia/Kolkata"},
			"size":   {Kind: partition.Static, Keys: []string{"s", "m"}},
			"tenant": {Kind: partition.Dynamic, Set: name},
		}))
		var requests []events.Request
		for i := range rapid.IntRange(1, 40).Draw(t, "publishes") {
			requests = append(requests, &events.Publish{Artifact: name, Version: fmt.Sprint(i), Partitions: partition.Values{
				"date":   {Text: rapid.SampledFrom(dates).Draw(t, "date")},
				"size":   {Text: rapid.SampledFrom([]string{"s", "m"}).Draw(t, "size")},
				"tenant": {Text: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "tenant")},
			}})
			if rapid.IntRange(0, 4).Draw(t, "delete") == 0 {
				requests = append(requests, &events.Delete{Artifact: name, Version: fmt.Sprint(i)})
			}
		}
		must.Get(c.SendBatch(ctx, requests))
		last := s.Post(fmt.Sprintf(`{"type":"keys.remove","set":%q,"keys":["b"]}`, name))
		args := rapid.SampledFrom([]string{"", "size=m", "tenant=b..c date=" + dates[2] + ".."}).Draw(t, "selection")
		q := client.Query{
			Where: must.Get(partition.ParseArgs(strings.Fields(args))), AsOf: client.AtPosition(last.Position),
			PageSize: rapid.IntRange(3, 20).Draw(t, "page"), Descending: rapid.Bool().Draw(t, "descending"),
		}

		live := must.Get(client.Collect(c.Partitions(ctx, name, q)))
		var want events.Counts
		var missing []events.Slot
		for _, slot := range must.Get(client.Collect(c.Defined(ctx, name, q))) {
			if want.Defined++; slices.ContainsFunc(live, func(v events.Version) bool { return v.Partitions.Equal(slot.Partitions) }) {
				want.Landed++
			} else if !slot.Window.End.After(last.Time) {
				want.Missing++
				missing = append(missing, slot)
			}
		}
		if diff := cmp.Diff(missing, must.Get(client.Collect(c.Missing(ctx, name, q)))); diff != "" {
			t.Fatalf("missing (-want +got):\n%s", diff)
		}
		q.Descending = false
		if got := must.Get(c.Coverage(ctx, name, partition.TableSpec{By: "tenant"}, q)).Counts; got != want || want.Defined == 0 {
			t.Fatalf("coverage = %+v, want %+v", got, want)
		}
	})
}

// A search this large is shared between processors, which must not show.
func TestALargeSearchKeepsItsOrder(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"declare","artifact":"a","keys":{"k":{"kind":"interval","seconds":1,"start":"2026-01-01","end":"2026-01-01T14:00:01Z"}}}`)
	landed := []string{"2026-01-01T00:00:00", "2026-01-01T06:59:59", "2026-01-01T07:00:01"}
	for _, key := range landed {
		s.Post(`{"type":"publish","artifact":"a","partitions":{"k":"` + key + `"}}`)
	}
	var want []string
	for second := range 14*3600 + 1 {
		if key := time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC).Format("2006-01-02T15:04:05"); !slices.Contains(landed, key) {
			want = append(want, key)
		}
	}
	for _, order := range []string{"asc", "desc"} {
		var got []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := ledgertest.Get[events.Page[events.Slot]](s, "/v1/artifacts/a/missing?limit=9000&order="+order+"&cursor="+cursor)
			for _, item := range page.Items {
				got = append(got, item.Partitions.Get("k"))
			}
			cursor = page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %d gaps, want %d in order", order, len(got), len(want))
		}
		slices.Reverse(want)
	}
}
