package partition_test

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func TestBadDimensionsAreRefusedWithTheCause(t *testing.T) {
	for spec, cause := range map[string]string{
		`"daily"`:                            `unknown kind "daily"`,
		`{"kind":"day","tz":"UTC"}`:          `unknown field "tz"`,
		`{"kind":"week","skip":["sat"]}`:     `takes no "skip"`,
		`{"kind":"static","keys":[]}`:        "at least one value",
		`{"kind":"static","keys":["a","a"]}`: "listed twice",
		`{"kind":"static","keys":["a",""]}`:  "cannot be empty",
		`"dynamic"`:                          "set name is empty",

		`{"kind":"day","timezone":"Mars/Olympus"}`:               "unknown timezone",
		`{"kind":"day","timezone":"Local"}`:                      "unknown timezone",
		`{"kind":"day","timezone":"localtime"}`:                  "unknown timezone",
		`{"kind":"day","start":"2026-02-30"}`:                    "February 2026 has no day 30",
		`{"kind":"day","start":"2026-02-02","end":"2026-02-02"}`: "no window begins",
		`{"kind":"day","skip":["caturday"]}`:                     "neither a weekday",

		`{"kind":"day","skip":["mon","tue","wed","thu","fri","sat","sun"]}`: "leaves no day",

		`{"kind":"cron","cron":"0 0 30 2 *"}`:                                            "never fires",
		`{"kind":"cron","cron":"*/0 * * * *"}`:                                           "positive",
		`{"kind":"cron","cron":"0 5-30/40 * * *"}`:                                       "above maximum",
		`{"kind":"interval","seconds":0.0005,"start":"2026-01-01","format":"%FT%T%.3f"}`: "cannot tell the windows apart",
		`{"kind":"cron","cron":"0 0 * *"}`:                                               "fields",
		`{"kind":"cron","cron":"@every 1h"}`:                                             "no fixed ticks",
		`{"kind":"cron","cron":"TZ=Asia/Tokyo 0 0 * * *"}`:                               `give the zone in "timezone"`,
		`{"kind":"interval","seconds":0,"start":"2026-01-01"}`:                           "whole number of microseconds",
		`{"kind":"interval","seconds":60}`:                                               `needs a "start"`,
		`{"kind":"interval","seconds":0.5,"start":"2026-01-01"}`:                         "cannot tell the windows apart",
		`{"kind":"day","format":"%Y-%m"}`:                                                "cannot tell the windows apart",
		`{"kind":"day","format":"%m-%d"}`:                                                "cannot tell the windows apart",
		`{"kind":"week","format":"%Y-W%V"}`:                                              "cannot tell the windows apart",
		`{"kind":"hour","format":"%F %I"}`:                                               "cannot tell the windows apart",
		`{"kind":"hour","format":"%F %H","timezone":"Europe/Paris"}`:                     "cannot tell the windows apart",
		`{"kind":"hour","format":"%F %H %Z"}`:                                            "cannot be read back",
	} {
		var schema partition.Schema
		err := json.Unmarshal([]byte(`{"k":`+spec+`}`), &schema)
		if err == nil {
			_, err = partition.Compile(schema)
		}
		check(t, spec, "accepted", err, "error: "+cause)
	}
}

func TestTooManyTimeKeys(t *testing.T) {
	schema := partition.Schema{}
	for i := range partition.MaxTimeKeys + 1 {
		schema[strconv.Itoa(i)] = partition.Spec{Kind: partition.Day}
	}
	_, err := partition.Compile(schema)
	check(t, "65 time keys", "accepted", err, "error: the limit")
}

func TestResolve(t *testing.T) {
	const (
		newYorkHour = `{"kind":"hour","timezone":"America/New_York"}`
		european    = `{"kind":"day","format":"%d/%m/%Y"}`
		bounded     = `{"kind":"day","start":"2026-08-03","end":"2026-09-01","skip":["sun","2026-08-05"]}`
	)
	for _, c := range []struct{ spec, value, want string }{
		{`"string"`, `" a|b,c "`, " a|b,c "},
		{`"string"`, `1.50`, "1.50"},
		{`"string"`, `true`, "true"},
		{`"string"`, `null`, "error: cannot be null"},
		{`"string"`, `""`, "error: cannot be empty"},
		{`"string"`, `["a"]`, "error: a list is not allowed"},
		{`"string"`, `{"time":"2026-08-15"}`, "error: a typed value is"},
		{`{"kind":"static","keys":[1,2]}`, `2`, "2"},
		{`{"kind":"static","keys":["us"]}`, `"eu"`, `error: "eu" is not one of us`},
		{`{"kind":"dynamic","set":"tenants"}`, `"acme"`, "acme"},
		{`{"kind":"dynamic","set":"tenants"}`, `"acmme"`, "error: not in the set tenants"},
		{`"day"`, `"2026/8/2"`, "2026-08-02"},
		{`"day"`, `20260802`, "2026-08-02"},
		{`"day"`, `"2026-08-02T00:00:00Z"`, "2026-08-02"},
		{`"day"`, `"2026-08-02 09:30:00"`, "error: falls in the day window 2026-08-02"},
		{`"day"`, `"02/08/2026"`, "error: ambiguous"},
		{`"day"`, `"14.08.2026"`, "error: has its year last"},
		{`"day"`, `"2026-02-29"`, "error: impossible date"},
		{`"day"`, `"9999-12-31"`, "error: out of range"},
		{`"day"`, `"soon"`, "error: not a time"},
		{`"week"`, `"2026-W31"`, "2026-07-27"},
		{`"week"`, `"2025-W53"`, "error: no week 53"},
		{`"week"`, `"2026-08-02"`, "error: week window 2026-07-27"},
		{`"month"`, `{"time":"2026-08-15","granularity":"month"}`, "2026-08"},
		{`"day"`, `{"time":"2026-08-15","granularity":"month"}`, "2026-08-01"},
		{`"hour"`, `"2026-08-01T13:45:09.5-08:00"`, "2026-08-01-21:00"},
		{`"hour"`, `"2026-08-02T09:00 02:00"`, "2026-08-02-07:00"},
		{`"hour"`, `"2026-08-02 09 15"`, "error: not a time"},
		{`"hour"`, `"2026-08-02T09"`, "2026-08-02-09:00"},
		{`"hour"`, `"2026-08-02"`, "error: a date, not an hour"},
		{newYorkHour, `"2026-11-01T01:30"`, "error: happens twice"},
		{newYorkHour, `"2026-03-08T02:30"`, "error: never happens"},
		{newYorkHour, `"2026-11-01T05:30:00Z"`, "2026-11-01-01:00-0400"},
		{newYorkHour, `"2026-11-01-01:00-0500"`, "2026-11-01-01:00-0500"},
		{`{"kind":"hour","timezone":"Asia/Kolkata"}`, `"2026-08-02T00:00:00Z"`, "2026-08-02-05:00+0530"},
		{`{"kind":"day","timezone":"America/Santiago"}`, `"2024-09-08"`, "2024-09-08"},
		{european, `"2/8/2026"`, "02/08/2026"},
		{european, `"2026-08-02"`, "02/08/2026"},
		{european, `"30/02/2026"`, "error: not a real time"},
		{`{"kind":"day","format":"%y%m%d"}`, `"2126-08-02"`, "error: is another window"},
		{`{"kind":"week","format":"%G-W%V"}`, `"2026-12-28"`, "2026-W53"},
		{`{"kind":"cron","cron":"0 6 * * *","format":"%F"}`, `"2026-08-02"`, "2026-08-02"},
		{`{"kind":"cron","cron":"0 */6 * * *"}`, `"2026-08-02T07"`, "error: window 2026-08-02T06:00:00"},
		{`{"kind":"interval","seconds":0.25,"start":"2026-01-01","format":"%FT%T.%f"}`, `"2026-01-01T00:00:01.5"`, "2026-01-01T00:00:01.500000"},
		{`{"kind":"interval","seconds":0.25,"start":"2026-01-01","format":"%FT%T%.3f"}`, `"2026-01-01T00:00:01.5"`, "2026-01-01T00:00:01.500"},
		{`{"kind":"interval","seconds":0.025,"start":"2026-01-01","format":"%d.%m.%Y %T,%3f"}`, `"01.01.2026 00:00:01,025"`, "01.01.2026 00:00:01,025"},
		{`{"kind":"interval","seconds":0.25,"start":"2026-01-01","format":"%d.%m.%Y %T%.9f"}`, `"01.01.2026 00:00:01.250000000"`, "01.01.2026 00:00:01.250000000"},
		{`{"kind":"hour","format":"%FT%T%.6f %%3f"}`, `"2026-01-01T09"`, "2026-01-01T09:00:00.000000 %3f"},
		{bounded, `"2026-08-01"`, "error: before the first window, 2026-08-03"},
		{bounded, `"2026-09-01"`, "error: after the last window, 2026-08-31"},
		{bounded, `"2026-08-05"`, "error: skipped day"},
	} {
		var values partition.Values
		var k partition.Key
		err := json.Unmarshal([]byte(`{"k":`+c.value+`}`), &values)
		if err == nil {
			k, err = define(`{"k":`+c.spec+`}`).Resolve(values, func(_, key string) bool { return key == "acme" })
		}
		check(t, c.spec+" "+c.value, k.Get("k"), err, c.want)
	}
	_, err := define(`{"date":"day","region":"string"}`).Resolve(decode[partition.Values](`{"date":"2026-08-02","zone":"a"}`), nil)
	check(t, "renamed key", "", err, "error: missing key region and unknown key zone; the keys are date (day), region (string)")
}

func TestInfer(t *testing.T) {
	for values, want := range map[string]string{
		`{"region":"us","date":"2026-08-02","n":20260802}`:  `{"date":"day","n":"string","region":"string"}`,
		`{"at":"2026-08-02T09:30:00+02:00"}`:                `{"at":"hour"}`,
		`{"a":{"string":"2026-08-02"},"b":"2026-08"}`:       `{"a":"string","b":"string"}`,
		`{"m":{"time":"2026-08-15","granularity":"month"}}`: `{"m":"month"}`,
		`{"a":"2026-08-02","b":"2026-08-02T09"}`:            "error: declare",
		`{"date":"2026-02-30"}`:                             "error: impossible date",
		`{"a b":"x"}`:                                       "error: not allowed",
	} {
		schema, err := partition.Infer(decode[partition.Values](values))
		check(t, values, string(must.Get(json.Marshal(schema))), err, want)
	}
}

func TestEqualAndAmend(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"day"`, `{"kind":"day","timezone":"Etc/UTC","format":"%Y-%m-%d"}`, "true"},
		{`{"kind":"day","skip":["sat","sun"]}`, `{"kind":"day","skip":["Sunday","SAT"]}`, "true"},
		{`{"kind":"cron","cron":"0 0 * * *"}`, `{"kind":"cron","cron":"@daily"}`, "true"},
		{`"day"`, `{"kind":"day","start":"2026-01-01","skip":["sun"]}`, "false"},
		{`"string"`, `{"kind":"static","keys":["a"]}`, "false"},
		{`{"kind":"interval","seconds":7200,"start":"2026-01-01"}`, `{"kind":"interval","seconds":7200,"start":"2025-01-01"}`, "false"},
		{`{"kind":"interval","seconds":7200,"start":"2026-01-01"}`, `{"kind":"interval","seconds":7200,"start":"2026-01-01T01"}`, "error: cannot move"},
		{`"day"`, `"month"`, "error: kind cannot change"},
		{`"day"`, `{"kind":"day","timezone":"Asia/Tokyo"}`, "error: timezone cannot change"},
		{`"day"`, `{"kind":"day","format":"%Y%m%d"}`, "error: format cannot change"},
		{`"day"`, `"day","other":"string"`, "error: keys cannot change"},
	} {
		from, to := define(`{"k":`+c.from+`}`), define(`{"k":`+c.to+`}`)
		check(t, c.from+" to "+c.to, strconv.FormatBool(from.Equal(to)), from.CheckAmend(to), c.want)
	}
}

func TestSelectDefined(t *testing.T) {
	w := world{now: at("2023-10-28T12:00:00Z"), first: at("2023-10-26T00:00:00Z"), members: map[string]*partition.Members{
		"k": partition.NewMembers([]partition.Member{{Key: "c"}, {Key: "a"}, {Key: "b"}}),
	}}
	const sizes = `{"kind":"static","keys":["small","medium","large"]}`
	for _, c := range []struct{ spec, args, want string }{
		{`"day"`, "", "2023-10-26 2023-10-27 2023-10-28"},
		{`"day"`, "k=..2023-10-27", "2023-10-26 2023-10-27"},
		{`"day"`, "k=2023-10-24T09..2023-10-25", "2023-10-24 2023-10-25"},
		{`"day"`, "k=2023-10-27..2024-01-01", "2023-10-27 2023-10-28"},
		{`"day"`, "k=2023-10-02,2023/10/1", "2023-10-01 2023-10-02"},
		{`"week"`, "k=2023-10", "2023-10-02 2023-10-09 2023-10-16 2023-10-23"},
		{`{"kind":"day","end":"2023-10-31"}`, "k=2023-10-29..", "2023-10-29 2023-10-30"},
		{`{"kind":"day","skip":["sat","sun"]}`, "", "2023-10-26 2023-10-27"},
		{`{"kind":"day","timezone":"Pacific/Apia"}`, "k=2011-12-29..2011-12-31", "2011-12-29 2011-12-31"},
		{`"hour"`, "k=2023-10-01T22..2023-10-01", "2023-10-01-22:00 2023-10-01-23:00"},
		{`"hour"`, "k=2023-10-01", "error: a date, not an hour"},
		{`"day"`, "k=2023-10-02..2023-10-01", "error: inverted"},
		{`"day"`, "date=2023-10-02", `error: unknown key "date"`},
		{`{"kind":"cron","cron":"0 0 L * *"}`, "k=2020-02-29..2020-03", "2020-02-29T00:00:00 2020-03-31T00:00:00"},
		{`{"kind":"cron","cron":"0 0 13 * fri","format":"%F"}`, "k=2023-09-08..2023-09-15", "2023-09-08 2023-09-13 2023-09-15"},
		{`{"kind":"cron","cron":"30 2 * * *","timezone":"America/New_York"}`, "k=2023-03-12T12..2023-03-13", "2023-03-12T03:00:00-0400 2023-03-13T02:30:00-0400"},
		{`{"kind":"cron","cron":"30 1 * * *","timezone":"America/New_York"}`, "k=2022-11-06T12..2022-11-07", "2022-11-06T01:30:00-0400 2022-11-07T01:30:00-0500"},
		{`{"kind":"cron","cron":"0 */24 * * *"}`, "k=2023-09-01..2023-09-02", "2023-09-01T00:00:00 2023-09-02T00:00:00"},
		{`{"kind":"cron","cron":"*/60 * * * *"}`, "k=2023-09-01T00..2023-09-01T01", "2023-09-01T00:00:00 2023-09-01T01:00:00"},
		{`{"kind":"cron","cron":"0 0 1 */12 *","format":"%F"}`, "k=2022-01..2023-09", "2022-01-01 2023-01-01"},
		{`{"kind":"cron","cron":"0 0 0 * * mon-wed/5,fri","format":"%F"}`, "k=2023-09-01..2023-09-08", "2023-09-01 2023-09-04 2023-09-08"},
		{`{"kind":"cron","cron":"0 0 * * 5L","format":"%F"}`, "k=2023-08-25..2023-09", "2023-08-25 2023-09-29"},
		{`{"kind":"cron","cron":"0 0 * * 7L,monL","format":"%F"}`, "k=2023-09-24..2023-09", "2023-09-24 2023-09-25"},
		{`{"kind":"cron","cron":"0 0 */2 * 1","format":"%F"}`, "k=2023-09-01..2023-09-05", "2023-09-01 2023-09-03 2023-09-04 2023-09-05"},
		{sizes, "k=small..medium", "small medium"},
		{sizes, "k=large..small", "error: inverted"},
		{sizes, "k=huge", "error: not one of small, medium, large"},
		{`"string"`, "", "a b c"},
		{`"string"`, "k=z,a", "a z"},
		{`"string"`, "k=aa..", "b c"},
		{`{"kind":"dynamic","set":"s"}`, "k=z,a", "a"},
	} {
		d, got := define(`{"k":`+c.spec+`}`), ""
		f, err := d.Select(selection(c.args))
		if err == nil {
			got = list(must.Get(d.Defined(f, w)))
		}
		check(t, c.spec+" "+c.args, got, err, c.want)
	}
}

func TestVastDefinitionsAreCountedAndPaged(t *testing.T) {
	w := world{now: at("9000-01-01T00:00:00Z")}
	seconds := define(`{"t":{"kind":"cron","cron":"* * * * * *","timezone":"Europe/Paris","start":"2000-01-01T00:00:00Z"},
		"k":{"kind":"static","keys":[1,2,3,4,5]}}`)
	s := defined(seconds, "", w).Ended(w.now)
	if got, want := s.Count(), 5*(w.now.Unix()-at("2000-01-01T00:00:00Z").Unix()); got != want {
		t.Errorf("Count = %d, want %d", got, want)
	}
	for k := range s.Keys(key(seconds, "t=8000-01-01T00:00:00 k=5")) {
		check(t, "next key", k.String(), nil, "t=8000-01-01T00:00:01+0100 k=1")
		break
	}
	hours := define(`{"a":"hour","b":"hour","c":"hour"}`)
	if got := defined(hours, "a=1000-01.. b=1000-01.. c=1000-01..", w).Count(); got != math.MaxInt64 {
		t.Errorf("Count = %d, want it to saturate", got)
	}
}

func TestHostZoneChangesNothing(t *testing.T) {
	defer func(host *time.Location) { time.Local = host }(time.Local)
	time.Local = must.Get(time.LoadLocation("Pacific/Chatham"))
	TestResolve(t)
	TestSelectDefined(t)
	TestInputs(t)
}

func BenchmarkResolve(b *testing.B) {
	d, values := define(`{"date":"day","region":"string"}`), decode[partition.Values](`{"date":"2026-08-02","region":"us"}`)
	b.ReportAllocs()
	for b.Loop() {
		must.Get(d.Resolve(values, nil))
	}
}

func BenchmarkSelectOne(b *testing.B) {
	d, s := define(`{"date":"day","region":"string"}`), selection("date=2026-08-02 region=us")
	b.ReportAllocs()
	for b.Loop() {
		must.Get(d.Select(s))
	}
}

func BenchmarkCountTrillion(b *testing.B) {
	d := define(`{"t":{"kind":"cron","cron":"* * * * * *","timezone":"Europe/Paris","start":"2000-01-01"},"k":{"kind":"static","keys":[1,2,3,4,5]}}`)
	w := world{now: at("9000-01-01T00:00:00Z")}
	for b.Loop() {
		must.Get(d.Defined(nil, w)).Count()
	}
}
