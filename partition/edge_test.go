package partition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

const (
	days       = `{"date":"day"}`
	hours      = `{"hour":"hour"}`
	newYorkDay = `{"date":{"kind":"day","timezone":"America/New_York"}}`
	weekdays   = `{"date":{"kind":"day","skip":["sat","sun"]}}`
	regions    = `{"region":{"kind":"static","keys":["us","eu"]}}`
	regionDays = `{"date":"day","region":{"kind":"static","keys":["us","eu"]}}`
	tenantDays = `{"date":"day","tenant":{"kind":"dynamic","set":"tenants"}}`
	tagDays    = `{"date":"day","tag":"string"}`
)

var august = world{now: at("2026-08-04T12:00:00Z"), first: at("2026-08-02T00:00:00Z"), members: map[string]*partition.Members{
	"tenant": partition.NewMembers([]partition.Member{{Key: "acme"}, {Key: "late", Spans: partition.Spans{{From: at("2026-08-03T00:00:00Z")}}}}),
}}

func TestInputs(t *testing.T) {
	for _, c := range []struct{ output, input, mapping, where, key, want string }{
		{newYorkDay, weekdays, `{"kind":"time_window"}`, "", "date=2026-08-03", "2026-08-03"},
		{newYorkDay, weekdays, `{"kind":"time_window"}`, "", "date=2026-08-02", "2026-07-31"},
		{newYorkDay, weekdays, `{"kind":"time_window","offset":-1}`, "", "date=2026-08-03", "2026-07-31"},
		{newYorkDay, days, `null`, "", "date=2030-01-01", "2030-01-01"},
		{days, weekdays, `null`, "", "date=2026-08-02", ""},
		{weekdays, days, `{"kind":"overlap","from":-1}`, "", "date=2026-08-03", "2026-07-31 2026-08-03"},
		{hours, days, `null`, "", "hour=2026-08-02T09", "2026-08-02"},
		{days, regionDays, `null`, "", "date=2026-08-02", "2026-08-02/us 2026-08-02/eu"},
		{days, tagDays, `null`, "tag=a,b", "date=2026-08-02", "2026-08-02/a 2026-08-02/b"},
		{days, tenantDays, `null`, "", "date=2026-08-02", "2026-08-02/acme"},
		{days, tenantDays, `null`, "", "date=2026-08-03", "2026-08-03/acme 2026-08-03/late"},
		{`{}`, days, `"all"`, "", "", "2026-08-02 2026-08-03"},
		{regions, regions, `{"kind":"static","map":{"us":"eu"}}`, "", "region=us", "eu"},
		{days, regionDays, `{"kind":"specific","keys":[{"date":"2026-01-02","region":"us"},{"date":"2026-01-01"}]}`, "", "date=2026-08-02",
			"2026-01-01/us 2026-01-01/eu 2026-01-02/us"},
		{regions, `{"area":{"kind":"static","keys":["us"]}}`, `"subset"`, "", "region=eu", ""},
		{regionDays, days, `{"kind":"multi_to_single","dimension":"date","mapping":{"kind":"time_window","offset":1}}`, "", "date=2026-08-02 region=us", "2026-08-03"},
		{days, regionDays, `{"kind":"multi","dimensions":{"date":{},"region":{"mapping":{"kind":"specific","keys":["us"]}}}}`, "", "date=2026-08-02", "2026-08-02/us"},

		{days, tagDays, `null`, "", "", "error: cannot gather over the input's string key tag"},
		{tagDays, days, `null`, "", "", "error: cannot fan out over the output's string key tag"},
		{days, hours, `"identity"`, "", "", "error: identity needs every window"},
		{days, weekdays, `"identity"`, "", "", "error: identity needs every window"},
		{regions, `{"region":{"kind":"static","keys":["us"]}}`, `null`, "", "", `error: "eu" is not one of us`},
		{regions, days, `"time_window"`, "", "", "error: needs one time key on each side"},
		{days, `{"date":"string"}`, `null`, "", "", "error: a time cannot be paired with text"},
		{days, days, `{"kind":"overlap","from":1}`, "", "", "error: from (1) is after to (0)"},
		{days, days, `{"kind":"overlap","offset":1}`, "", "", `error: takes no "offset"`},
		{days, days, `{"kind":"time_window","offset":-1000001}`, "", "", "error: the limit"},
		{days, days, `{"kind":"for_keys","selectors":[{"key":"2026-08-02"}]}`, "", "", "error: unpartitioned input"},
		{regionDays, regionDays, `{"kind":"multi","dimensions":{"date":{}}}`, "", "", "error: input key region is not listed"},
		{days, regionDays, `{"kind":"specific","keys":[{}` + strings.Repeat(`,{"region":"us"}`, 100) + `]}`, "", "", "error: the limit"},
		{days, days, `null`, "regoin=us", "", `error: where: unknown key "regoin"`},
	} {
		output, got := define(c.output), ""
		e, err := partition.NewEdge(output, define(c.input), decode[*partition.Mapping](c.mapping), selection(c.where))
		if err == nil && c.key != "" || c.output == `{}` {
			got = list(must.Get(e.Inputs(key(output, c.key), august)))
		}
		check(t, fmt.Sprint(c), got, err, c.want)
	}
}

func TestRollupsHaveTheRightSize(t *testing.T) {
	for _, c := range []struct {
		output, input, key string
		want               int64
	}{
		{newYorkDay, hours, "date=2026-03-08", 23},
		{newYorkDay, hours, "date=2026-11-01", 25},
		{`{"month":"month"}`, newYorkDay, "month=2022-04", 30},
		{`{"date":{"kind":"day","timezone":"Asia/Kolkata"}}`, hours, "date=2026-08-02", 25},
	} {
		output := define(c.output)
		e := must.Get(partition.NewEdge(output, define(c.input), nil, nil))
		if got := must.Get(e.Inputs(key(output, c.key), august)).Count(); got != c.want {
			t.Errorf("%v: %d inputs", c, got)
		}
	}
}

func TestFanOutOverTimeStopsAtNow(t *testing.T) {
	input := define(regions)
	e := must.Get(partition.NewEdge(define(regionDays), input, nil, nil))
	check(t, "outputs", list(must.Get(e.Outputs(key(input, "region=us"), august))), nil, "2026-08-02/us 2026-08-03/us 2026-08-04/us")
}

func TestOneInputListsValuesForAnother(t *testing.T) {
	tagged, plain := define(tagDays), define(days)
	edges := must.Get(partition.NewEdges(tagged, []partition.Input{
		{Name: "rates", Definition: plain},
		{Name: "clicks", Definition: tagged, Where: selection("tag=a,b")},
	}))
	check(t, "outputs", list(must.Get(edges[0].Outputs(key(plain, "date=2026-08-02"), august))), nil, "2026-08-02/a 2026-08-02/b")
}

func TestOnlyEarlier(t *testing.T) {
	d := define(regionDays)
	for mapping, want := range map[string]bool{
		`{"kind":"time_window","offset":-1}`: true, `{"kind":"overlap","from":-7,"to":-1}`: true,
		`{"kind":"overlap","from":-7}`: false, `{"kind":"time_window","offset":1}`: false, `null`: false, `"all"`: false,
	} {
		if got := must.Get(partition.NewEdge(d, d, decode[*partition.Mapping](mapping), nil)).OnlyEarlier(); got != want {
			t.Errorf("%s: OnlyEarlier = %v", mapping, got)
		}
	}
}
