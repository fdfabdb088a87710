package applyfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func parse(text string) ([]Entry, error) {
	var p Parser
	p.Add("f", []byte(text))
	return p.Entries()
}

func TestRequests(t *testing.T) {
	for text, want := range map[string]string{
		"artifacts: {2024: {keys: {k: {kind: static, keys: [007, 1.10, no, 0x1F, 2026-08-02, True]}}, amend: yes}}":       `"artifact":"2024","keys":{"k":{"kind":"static","keys":["007","1.10","no","0x1F","2026-08-02","True"]}},"amend":true`,
		"artifacts: {a: {keys: {t: {kind: interval, seconds: 1.5e3, start: 2026-08-02T09:00:00Z}}}}":                      `"seconds":1500,"start":"2026-08-02T09:00:00Z"`,
		"x-day: &d {kind: day, start: 2026-01-01}\nartifacts: {a: {keys: {d: {<<: *d, start: 2026-02-01}}}}":              `{"kind":"day","start":"2026-02-01"}`,
		"triggers: {t: {output: o, inputs: [{artifact: 1, where: {n: {from: 01}}, mapping: {kind: overlap, from: -6}}]}}": `{"artifact":"1","where":{"n":{"from":"01"}},"mapping":{"kind":"overlap","from":-6}}`,
		"triggers: {t: {output: o, attempts: 5.0, concurrency: 1e1, lease_seconds: .5}}":                                  `"attempts":5,"concurrency":10,"lease_seconds":0.5`,
		"artifacts: {a: {owner: 007, keys: {k: {kind: static, keys: [{key: 1.0, until: 2026-08-15, optional: yes}]}}}}":   `[{"key":"1.0","until":"2026-08-15T00:00:00Z","optional":true}]}},"description":"","owner":"007"`,
		"---\n---\nsets: {s: {keys: [a, a, {key: b, until: 2026-02-01}], from: 2026-08-01}}":                              `[{"key":"a","from":"2026-08-01T00:00:00Z"},{"key":"b","until":"2026-02-01T00:00:00Z"}]`,
		"sets: {s: [{key: a, spans: [{until: 2026-02-01, optional: true}, {from: 2026-03-01}]}]}":                         `"optional":true},{"from":"2026-03-01T00:00:00Z"}]`,
		"{\n\t\"sets\": {\"s\": [\"\\ud83d\\ude00\", \"null\", 1.0]}\n}":                                                  `["😀","null","1.0"]`,
	} {
		entries, err := parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if got := encode(entries[0].Request) + encode(entries[0].Members); !strings.Contains(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "f holds no sets",
		"\nartefacts: {}":                      `f:2: unknown section "artefacts"`,
		"sets:\n\ts: [a]":                      "f:2: malformed YAML",
		"{\"sets\": {\n\"a\": [\"x\" \"y\"]}}": "f:2: malformed JSON",
		"```yaml\nsets: {s: [a]}\n```":         "f: it begins with the ``` of a Markdown block",
		"// Ours\n{\n\"sets\": {}\n}":          "f: it begins with a // comment",
		"sets:\n  a:\u00a0[x]\n  b: [y]":       "line 2 has a no-break space",
		"sets:\n  s: [~]":                      "f:2: set s: ~ means no value",
		"- type: declare":                      "f:1: the file must be a mapping",
		"sets:\n  s: [a]\n  s: [b]":            `f:3: "s" is already given on line 2`,
		"sets: {s: [a]}\n---\nsets: {s: [b]}":  "f:3: set s is already given at f:1",
		"artifacts:\n  a:\n    keys:\n      x: string\n      d: dya":                "f:5: artifact a: ",
		"artifacts:\n  a:\n    keys:\n      d:\n        kind: day\n        sart: x": "f:6: artifact a: ",
		"triggers:\n  t:\n    inputs:\n      - artifact: a\n        optinal: true":  `f:5: trigger t: unknown field "inputs.0.optinal"`,
		"{\"triggers\": {\"t\": {\n\"attempts\": \"many\"}}}":                       "f:2: trigger t: attempts must be a number",
		"triggers:\n  t:\n    attempts: 5.5":                                        "f:3: trigger t: 5.5 is not a whole number",
		"artifacts:\n  a:\n    keys:\n      d: {kind: day, start: 14.08.2026}":      `f:4: artifact a: key d: start "14.08.2026" has its year last`,
		"sets:\n  s:\n    keys: [a]\n    from: 14.08.2026":                          `f:4: set s: from: "14.08.2026" is not a time; write it year first`,
		"sets:\n  s:\n    - a\n    - {key: b, from: 2026-09-01, until: 2026-08-01}": "f:4: set s: members: \"b\": the span from 2026-09-01 until 2026-08-01 is inverted",
		"triggers:\n  t: &t\n    inputs: [*t]":                                      "holds itself",
		"triggers:\n  t: &t\n    <<: *t":                                            "merges itself",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTriggersAreJudgedWithTheirDeclarations(t *testing.T) {
	var text strings.Builder
	for i := range 700 {
		fmt.Fprintf(&text, "---\nartifacts: {a%d: {keys: {}}}\ntriggers: {t%[1]d: {output: a%[1]d}}\n", i)
	}
	entries, err := parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	triggers := 0
	var steps []step
	for _, entry := range entries {
		steps = append(steps, step{entry.Request, entry.Place})
	}
	for _, batch := range trials(steps) {
		if len(batch) > events.MaxBatchRequests {
			t.Errorf("a batch of %d", len(batch))
		}
		var declared []string
		for _, request := range requestsOf(batch) {
			switch request := request.(type) {
			case *events.Declare:
				declared = append(declared, request.Artifact)
			case *events.TriggerSet:
				if triggers++; !slices.Contains(declared, request.Output) {
					t.Fatalf("%s comes without its output", request.Name)
				}
			}
		}
	}
	if triggers != 700 {
		t.Errorf("%d triggers are judged", triggers)
	}
}
