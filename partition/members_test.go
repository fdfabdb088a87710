package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func TestEntriesOfAStaticList(t *testing.T) {
	for entries, want := range map[string]string{
		`"a@b..c",{"key":"d@,.","from":"2026-08-15T09:00:00.5Z"}`: `"a@b..c",{"key":"d@,.","from":"2026-08-15T09:00:00.5Z"}`,
		`"us",{"key":7}`: `"us","7"`,
		`{"key":"eu","from":"always","until":"2026-08-15"}`:                    `{"key":"eu","until":"2026-08-15T00:00:00Z"}`,
		`{"key":"eu","from":"2026-10"},"us",{"key":"eu","until":"2026-08-15"}`: `{"key":"eu","spans":[{"until":"2026-08-15T00:00:00Z"},{"from":"2026-10-01T00:00:00Z"}]},"us"`,
		`{"key":"eu","spans":[{"until":"2026-08-15"},{"from":"2026-08-15"}]}`:  `"eu"`,
		`{"key":"eu","from":"2026-08-15T00:00+02:00","optional":true}`:         `{"key":"eu","from":"2026-08-14T22:00:00Z","optional":true}`,
		`{"key":"eu","from":"2026-08-15","until":"2026-08-15"}`:                "error: is empty",
		`{"key":"eu","from":"2026-08-15","until":"2026-08-01"}`:                "error: is inverted",
		`{"key":"eu","from":"2026-02-30"}`:                                     "error: February 2026 has no day 30",
		`{"key":"eu","until":"14.08.2026"}`:                                    "error: write it year first",
		`{"key":"eu","until":"always"}`:                                        "error: is no end",
		`{"key":"eu","from":"2026-08-01"},{"key":"eu","until":"2026-08-15"}`:   "error: overlap",
		`"eu",{"key":"eu","until":"2026-08-15"}`:                               "error: listed twice",
		`{"from":"2026-08-15"}`:                                                `error: needs a "key"`,
		`{"key":"eu","to":"2026-08-15"}`:                                       `error: unknown field "to"`,
		`{"key":"eu","spans":[]}`:                                              "error: is empty",
		`{"key":"eu","from":"2026-08-15","spans":[{"until":"2026-08-01"}]}`:    "error: give either",
	} {
		var spec partition.Spec
		err := json.Unmarshal([]byte(`{"kind":"static","keys":[`+entries+`]}`), &spec)
		got := strings.TrimSuffix(strings.TrimPrefix(string(must.Get(json.Marshal(spec))), `{"kind":"static","keys":[`), "]}")
		check(t, entries, got, err, want)
		if text := partition.FormatMembers(spec.Members()); err == nil && fmt.Sprint(must.Get(partition.ParseMembers(text))) != fmt.Sprint(spec.Members()) {
			t.Errorf("%s is written %s, which is read as something else", entries, text)
		}
	}
}

// The set is large enough to be searched in blocks, most of which no one day needs.
func TestManyMembersWithSpans(t *testing.T) {
	random, first := rand.New(rand.NewPCG(1, 2)), at("2026-01-01T00:00:00Z")
	members := make([]partition.Member, 3000)
	for i := range members {
		from := first.AddDate(0, 0, i%2*20)
		if random.IntN(100) == 0 {
			from = first.AddDate(0, 0, random.IntN(30))
		}
		members[i] = partition.Member{Key: fmt.Sprint(i), Spans: partition.Spans{{From: from, Until: from.AddDate(0, 0, 1+random.IntN(3))}}}
	}
	d := define(`{"date":{"kind":"day","start":"2026-01-01","end":"2026-02-05"},"id":{"kind":"dynamic","set":"ids"}}`)
	s := defined(d, "id=7..2900", world{members: map[string]*partition.Members{"id": partition.NewMembers(members)}})
	var want []string
	for day := range 35 {
		window := partition.Window{Start: first.AddDate(0, 0, day), End: first.AddDate(0, 0, day+1)}
		for _, m := range members[7:2901] {
			if m.Spans.Overlap(window) {
				want = append(want, window.Start.Format("2006-01-02/")+m.Key)
			}
		}
	}
	backward := collect(s.Scan(partition.Scan{Backward: true}))
	slices.Reverse(backward)
	if list(s) != strings.Join(want, " ") || s.Count() != int64(len(want)) || !slices.EqualFunc(backward, collect(s.Keys(nil)), partition.Key.Equal) {
		t.Errorf("%d partitions are counted, and %d listed backward; want %d", s.Count(), len(backward), len(want))
	}
}

func TestNumbersSortAsNumbers(t *testing.T) {
	var members []partition.Member
	for _, key := range strings.Fields("b 1500 9 -1 300 007 100 2000 1a 7 150 0 123456789012345678901234567890") {
		members = append(members, partition.Member{Key: key})
	}
	w, d := world{members: map[string]*partition.Members{"k": partition.NewMembers(members)}}, define(`{"k":"string"}`)
	for _, c := range []struct {
		definition *partition.Definition
		args, want string
	}{
		{d, "", "0 7 007 9 100 150 300 1500 2000 123456789012345678901234567890 -1 1a b"},
		{d, "k=150..300", "150 300"},
		{d, "k=9..100", "9 100"},
		{d, "k=001..120", "7 007 9 100"},
		{d, "k=10,9,a", "9 10 a"},
		{d, "k=100..9", "error: inverted"},
		{d.Bytewise(), "k=150..300", "150 300 1500 2000 1a"},
		{d.Bytewise(), "k=9..100", "error: inverted"},
	} {
		f, err := c.definition.Select(selection(c.args))
		got := ""
		if err == nil {
			got = list(must.Get(c.definition.Defined(f, w)))
		}
		check(t, c.args, got, err, c.want)
	}
}

func TestKeep(t *testing.T) {
	d, now := define(`{"date":{"kind":"day","start":"2026-01-01","keep":"2d"}}`), at("2026-08-04T00:00:00Z")
	check(t, "defined", list(defined(d, "", partition.At(now))), nil, "2026-08-02 2026-08-03 2026-08-04")
	if !d.Expired(key(d, "date=2026-08-01"), now) || d.Expired(key(d, "date=2026-08-02"), now) {
		t.Error("a window does not expire two days after its end")
	}
	for _, keep := range []string{"0d", "90", "-1d", "3mo", "9999999999w"} {
		_, err := partition.Compile(partition.Schema{"date": {Kind: partition.Day, Keep: keep}})
		check(t, keep, "accepted", err, "error: is not a length of time")
	}
}
