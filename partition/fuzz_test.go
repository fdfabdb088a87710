package partition_test

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

var fuzzed = []*partition.Definition{
	define(`{"k":"day"}`), define(`{"k":"week"}`), define(`{"k":"string"}`),
	define(`{"k":{"kind":"month","format":"%b %Y"}}`),
	define(`{"k":{"kind":"hour","timezone":"Australia/Lord_Howe"}}`),
	define(`{"k":{"kind":"day","format":"%d/%m/%y","timezone":"America/Santiago","skip":["sun"]}}`),
	define(`{"k":{"kind":"cron","cron":"30 2 * * *","timezone":"America/New_York"}}`),
	define(`{"k":{"kind":"interval","seconds":1.5,"start":"2026-01-01","format":"%s.%f"}}`),
	define(`{"k":{"kind":"static","keys":["b","a,b","a..b"]}}`),
}

// Whatever is accepted has a canonical text that names, and selects, the same partition.
func FuzzKeyText(f *testing.F) {
	for _, seed := range []string{"2026-08-02", "2026-W31", "aug 2026", "2/8/26", "2026-03-08T03:00:00-04:00", "1767225601.5", "0001-01-01T00", "9999-12-31T23:00Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range fuzzed {
			k, err := d.Resolve(partition.Values{"k": {Text: text}}, nil)
			if err != nil {
				continue
			}
			again, err := d.Parse(decode[partition.Key](string(must.Get(json.Marshal(k)))))
			if err != nil || again[0] != k[0] {
				t.Fatalf("%s: %q is %v, which reads back as %v, %v", d, text, k[0], again, err)
			}
			must.Get(json.Marshal(k[0].Window))
			if filter, err := d.Select(k.Selection()); err != nil || !filter.Contains(k) {
				t.Fatalf("%s: %v does not select itself: %v", d, k, err)
			}
		}
	})
}

// A selection means the same as arguments, as a query and as JSON.
func FuzzSelection(f *testing.F) {
	for _, seed := range []string{"a,b", `a\,b, c`, `a\..b`, `\ a..`, "..2026-08", "2026-08-01..2026-08-31", `a\`, "0001-01..9999-12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := partition.ParseArgs([]string{"k=" + text})
		if err != nil {
			return
		}
		for _, again := range []partition.Selection{
			must.Get(partition.ParseArgs(s.Args())), must.Get(partition.ParseQuery(s.Query())),
			decode[partition.Selection](string(must.Get(json.Marshal(s)))),
		} {
			if !reflect.DeepEqual(again, s) {
				t.Fatalf("%#v came back as %#v", s, again)
			}
		}
		for _, d := range fuzzed {
			filter, err := d.Select(s)
			if err != nil {
				continue
			}
			for k := range must.Get(d.Defined(filter, august)).Keys(nil) {
				if !filter.Contains(k) {
					t.Fatalf("%s: %v is defined, but not selected", d, k)
				}
				break
			}
		}
	})
}

func TestParseArgs(t *testing.T) {
	for arg, want := range map[string]string{
		`k=us, eu`:   `{"k":["us","eu"]}`,
		`k=a b`:      `{"k":["a b"]}`,
		`k=a\,b`:     `{"k":["a,b"]}`,
		`k=a\..b`:    `{"k":["a..b"]}`,
		`k=C:\x=1`:   `{"k":["C:\\x=1"]}`,
		`k=a .. b`:   `{"k":{"from":"a","to":"b"}}`,
		`k=..b`:      `{"k":{"to":"b"}}`,
		`k=..`:       "error: at least one value",
		`k=a,`:       "error: cannot be empty",
		`k=a,b..c`:   "error: a list (a,b) or one range",
		`region`:     "error: is not KEY=VALUE",
		"k=\xff\xfe": "error: not valid UTF-8",
	} {
		s, err := partition.ParseArgs([]string{arg})
		got, _ := json.Marshal(s)
		check(t, arg, string(got), err, want)
	}
}
