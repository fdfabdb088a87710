package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// rulesOf lets the rules of one real zone stand for another release's rules for a zone.
func rulesOf(name string) *partition.ZoneRules {
	return partition.NewZoneRules(must.Get(time.LoadLocation(name)))
}

func TestZoneRulesAsText(t *testing.T) {
	for _, name := range []string{"America/Vancouver", "Africa/Casablanca", "Asia/Kolkata", "Pacific/Apia", "Etc/GMT+5", "Etc/UTC"} {
		rules, again := rulesOf(name), new(partition.ZoneRules)
		text := must.Get(rules.MarshalText())
		if err := again.UnmarshalText(text); err != nil || !again.Equal(rules) || len(text) > 1024 {
			t.Errorf("%s: %d bytes were read back as other rules, or with the error %v", name, len(text), err)
		}
		if again.UnmarshalText(text[:len(text)-8]) == nil {
			t.Errorf("%s: rules that were cut short were read", name)
		}
	}
}

func TestCheckNeedsNoZoneData(t *testing.T) {
	for spec, want := range map[string]string{
		`{"kind":"day","timezone":"Mars/Olympus"}`:                   "accepted",
		`{"kind":"day","timezone":"localtime"}`:                      "error: unknown timezone",
		`{"kind":"cron","cron":"0 0 * *","timezone":"Mars/Olympus"}`: "error: fields",
		`{"kind":"string","timezone":"Mars/Olympus"}`:                `error: takes no "timezone"`,
		`{"kind":"day","format":"%m"}`:                               "error: cannot tell the windows apart",
	} {
		check(t, spec, "accepted", decode[partition.Schema](`{"k":`+spec+`}`).Check(), want)
	}
}

var zonedSpecs = []string{
	`"kind":"day"`, `"kind":"hour"`, `"kind":"week"`, `"kind":"month"`, `"kind":"cron","cron":"30 6,18 * * *"`,
	`"kind":"cron","cron":"0 6 * * mon-fri","format":"%F"`, `"kind":"interval","seconds":25200,"start":"2026-01-01"`,
}

// Pairs of zones that differ as two releases of one zone might.
var zonePairs = [][2]string{
	{"America/Vancouver", "America/Phoenix"}, {"America/Phoenix", "America/Vancouver"}, {"America/Vancouver", "America/Denver"},
	{"Europe/Paris", "Africa/Lagos"}, {"Asia/Kolkata", "Asia/Dhaka"}, {"America/Santiago", "America/Punta_Arenas"},
}

func zonedKey(spec string, rules *partition.ZoneRules) *partition.Definition {
	return must.Get(partition.Zones{"Test/Zone": rules}.Load(decode[partition.Schema](`{"k":{"timezone":"Test/Zone",` + spec + `}}`)))
}

// someWindows picks clusters of windows of 2026 and 2027.
func someWindows(random *rand.Rand, d *partition.Definition) (windows []partition.Coord) {
	share, taking := random.Float64()/4, false
	for k := range defined(d, "k=2026-01-01..2027-12-31", partition.At(at("2030-01-01T00:00:00Z"))).Keys(nil) {
		if taking = taking != (random.Float64() < share); taking {
			windows = append(windows, k[0])
		}
	}
	return windows
}

func eachZoneChange(t *testing.T, test func(t *testing.T, random *rand.Rand, spec string, old, newer *partition.ZoneRules)) {
	for i, pair := range zonePairs {
		for j, spec := range zonedSpecs {
			t.Run(fmt.Sprint(pair, spec), func(t *testing.T) {
				test(t, rand.New(rand.NewPCG(uint64(i), uint64(j))), spec, rulesOf(pair[0]), rulesOf(pair[1]))
			})
		}
	}
}

func checkKept(t *testing.T, d *partition.Definition, windows []partition.Coord) {
	t.Helper()
	for _, w := range windows {
		if again, err := d.Dims()[0].Parse(w.Text); err != nil || again != w {
			t.Fatalf("%v has become %v, with the error %v", w, again, err)
		}
	}
}

func TestCorrectedRulesKeepObservedWindows(t *testing.T) {
	eachZoneChange(t, func(t *testing.T, random *rand.Rand, spec string, old, newer *partition.ZoneRules) {
		then, host := zonedKey(spec, old), zonedKey(spec, newer).Dims()[0]
		windows := someWindows(random, then)
		var observations, agreeing []partition.Observation
		for _, w := range windows {
			observations = append(observations, host.Observe(w)...)
			agreeing = append(agreeing, then.Dims()[0].Observe(w)...)
		}
		checkKept(t, zonedKey(spec, newer.Corrected(observations)), windows)
		if !old.Corrected(agreeing).Equal(old) {
			t.Error("rules were changed by their own windows")
		}
	})
}

func TestUpdatedRulesKeepThePastAndFollowTheFuture(t *testing.T) {
	eachZoneChange(t, func(t *testing.T, random *rand.Rand, spec string, old, newer *partition.ZoneRules) {
		cut := at("2026-06-01T00:00:00Z").Add(time.Duration(random.Int64N(int64(365 * 24 * time.Hour))))
		windows := someWindows(random, zonedKey(spec, old))
		var kept []partition.Window
		for _, w := range windows {
			if w.Window.End.After(cut) {
				kept = append(kept, w.Window)
			}
		}
		updated := old.Updated(newer, cut, kept)
		checkKept(t, zonedKey(spec, updated), windows)
		future := collect(defined(zonedKey(`"kind":"day"`, newer), "k=2028-03-01..2029-03-01", partition.At(at("2030-01-01T00:00:00Z"))).Keys(nil))
		checkKept(t, zonedKey(`"kind":"day"`, updated), slices.Concat(future...))
	})
}
