package writer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	_ "github.com/partledger/partledger/internal/test/rapidseed"
	"github.com/partledger/partledger/partition"
)

// model is one artifact, kept as naively as the rules can be read.
type model struct {
	keys     []string // nil until fixed
	declared bool
	schema   partition.Schema // as declared; a static key lists modelRegions in some order
	versions []modelVersion
}

type modelVersion struct {
	id               string
	values           map[string]string
	flagged, deleted bool
}

var (
	modelDates   = []string{"1969-12-31", "2026-08-01", "2026-08-02", "2026-08-03"}
	modelRegions = []string{"us", "u", "eu", "u\x00\x01s", "Zürich", "9", "10", "010"}
	modelShapes  = [][]string{{}, {"date"}, {"date", "region"}, {"date", "region"}, {"date", "region", "zone"}, {"region", "zone"}}
)

func (m model) apply(request events.Request) (model, events.Status) {
	m.versions = slices.Clone(m.versions)
	find := func(id string) int {
		return slices.IndexFunc(m.versions, func(v modelVersion) bool { return v.id == id })
	}
	switch r := request.(type) {
	case *events.Publish:
		values := map[string]string{}
		for name, value := range r.Partitions {
			values[name] = value.Text
		}
		if i := find(r.Version); i >= 0 && !m.versions[i].deleted && maps.Equal(m.versions[i].values, values) {
			return m, events.Unchanged
		} else if i >= 0 {
			return m, events.Rejected
		}
		names := slices.Sorted(maps.Keys(values))
		if m.keys == nil && len(names) > 0 {
			m.fix(names)
		}
		flagged := !slices.Equal(m.keys, names)
		m.versions = append(m.versions, modelVersion{id: r.Version, values: values, flagged: flagged})
		return m, map[bool]events.Status{false: events.Landed, true: events.Flagged}[flagged]
	case *events.Declare:
		same, amendable := true, r.Amend
		for name, spec := range r.Keys {
			same = same && slices.Equal(m.schema[name].Keys, spec.Keys)
			amendable = amendable && (spec.Keys != nil || m.schema[name].Keys == nil)
		}
		replaces := m.keys != nil && (!slices.Equal(m.keys, r.Keys.Names()) || !same && !amendable)
		if replaces && (!r.Amend || slices.ContainsFunc(m.versions, func(v modelVersion) bool { return !v.deleted })) {
			return m, events.Rejected
		} else if m.declared && same && !replaces {
			return m, events.Unchanged
		}
		m.fix(append([]string{}, r.Keys.Names()...))
		m.declared, m.schema = true, r.Keys
	case *events.Delete:
		i := find(r.Version)
		if i < 0 {
			return m, events.Rejected
		} else if m.versions[i].deleted {
			return m, events.Unchanged
		}
		m.versions[i].deleted = true
		if !m.declared && !slices.ContainsFunc(m.versions, func(v modelVersion) bool { return !v.deleted }) {
			m.keys = nil
		}
	}
	return m, events.Applied
}

func (m *model) fix(keys []string) {
	m.keys = keys
	for i, version := range m.versions {
		m.versions[i].flagged = version.flagged || len(version.values) == 0 && len(keys) > 0
	}
}

func (m model) rank(name, value string) string {
	if order := m.schema[name].Keys; order != nil {
		return fmt.Sprint(slices.Index(order, value))
	}
	if number, err := strconv.Atoi(value); err == nil {
		return fmt.Sprintf("\x00%09d%d", number, len(value))
	}
	return value
}

func (m model) takes(selection partition.Selection, version modelVersion) bool {
	for name, c := range selection {
		value, has := version.values[name]
		rank := m.rank(name, value)
		if !has || c.Values != nil && !slices.Contains(c.Values, value) ||
			c.From != "" && rank < m.rank(name, c.From) || c.To != "" && rank > m.rank(name, c.To) {
			return false
		}
	}
	return true
}

// answers is every read, as text that the index must reproduce.
type answers struct {
	Keys, Latest                                     string
	Versions, Flagged, Partitions, Backwards, Probed []string
	Values                                           map[string][]string
}

func (m model) answer(selection partition.Selection) answers {
	a := answers{Keys: fmt.Sprint(m.keys, m.declared), Values: map[string][]string{}}
	var latest []modelVersion
	for _, version := range slices.Backward(m.versions) {
		if version.deleted || !m.takes(selection, version) {
			continue
		}
		a.Versions = append(a.Versions, version.id)
		if version.flagged {
			a.Flagged = append(a.Flagged, version.id)
		} else if !slices.ContainsFunc(latest, func(v modelVersion) bool { return maps.Equal(v.values, version.values) }) {
			a.Latest, latest = cmp.Or(a.Latest, version.id), append(latest, version)
		}
	}
	slices.SortFunc(latest, func(x, y modelVersion) (order int) {
		for _, name := range m.keys {
			order = cmp.Or(order, strings.Compare(m.rank(name, x.values[name]), m.rank(name, y.values[name])))
		}
		return order
	})
	for _, version := range latest {
		a.Partitions, a.Backwards = append(a.Partitions, version.id), slices.Insert(a.Backwards, 0, version.id)
		for name, value := range version.values {
			a.Values[name] = append(a.Values[name], value)
		}
	}
	for name, values := range a.Values {
		slices.SortFunc(values, func(x, y string) int { return strings.Compare(m.rank(name, x), m.rank(name, y)) })
		a.Values[name] = slices.Compact(values)
	}
	a.Probed = slices.Sorted(slices.Values(a.Partitions))
	return a
}

// inPages reads a list two items at a time, continuing from each page's mark.
func inPages(list func(after []byte, visit index.Visit) error, text func([]byte) string) (items []string) {
	for after, more := []byte(nil), true; more; {
		count := 0
		more = false
		must.Do(list(after, func(mark, item []byte) bool {
			if more = count == 2; !more {
				count, after, items = count+1, slices.Clone(mark), append(items, text(item))
			}
			return !more
		}))
	}
	return items
}

func idOf(data []byte) string { return must.Get(events.DecodeVersion(data)).ID }

func read(view index.View, selection partition.Selection) answers {
	artifact := must.Get(view.Artifact("a"))
	a := answers{Keys: fmt.Sprint(artifact.Keys.Names(), artifact.Declared), Values: map[string][]string{}}
	if latest := must.Get(view.Latest(artifact, selection)); latest != nil {
		a.Latest = idOf(latest)
	}
	versions := func(flagged bool) []string {
		return inPages(func(after []byte, visit index.Visit) error {
			q := index.VersionQuery{Selection: selection, OnlyFlagged: flagged}
			if after != nil {
				q.Before = uint64(after[0])
			}
			return view.Versions(artifact, q, func(position uint64, data []byte) bool { return visit([]byte{byte(position)}, data) })
		}, idOf)
	}
	a.Versions, a.Flagged = versions(false), versions(true)
	filter := must.Get(view.Select(artifact, selection))
	partitions := func(descending bool) []string {
		return inPages(func(after []byte, visit index.Visit) error {
			return view.Partitions(artifact, filter, after, descending, func(mark []byte, v *events.Version) bool {
				if selection == nil && after != nil && (artifact.CompareMarks(mark, after) < 0) != descending {
					panic("marks do not compare as they are listed")
				}
				return visit(mark, v.AppendJSON(nil))
			})
		}, idOf)
	}
	a.Partitions, a.Backwards = partitions(false), partitions(true)
	for name := range artifact.Keys {
		values := inPages(func(after []byte, visit index.Visit) error {
			return view.Values(artifact, name, filter, after, visit)
		}, func(text []byte) string { return string(text) })
		if values != nil {
			a.Values[name] = values
		}
	}
	must.Do(view.WithProber(artifact, func(prober *index.Prober) error {
		return view.Landed(artifact, filter, func(key partition.Key, _ uint64) bool {
			a.Probed = append(a.Probed, must.Get(view.VersionAt(artifact, prober.Live(key))).ID)
			return true
		})
	}))
	slices.Sort(a.Probed)
	return a
}

func valuesOf(name string) []string {
	if name == "date" {
		return modelDates
	}
	return modelRegions
}

func drawRequest(t *rapid.T, usual []string) events.Request {
	id := fmt.Sprint("v", rapid.IntRange(0, 24).Draw(t, "id"))
	shape := usual
	if rapid.IntRange(0, 5).Draw(t, "odd") == 5 {
		shape = rapid.SampledFrom(modelShapes).Draw(t, "shape")
	}
	switch kind := rapid.IntRange(0, 21).Draw(t, "kind"); {
	case kind < 12:
		values := partition.Values{}
		for _, name := range shape {
			values[name] = partition.Value{Text: rapid.SampledFrom(valuesOf(name)).Draw(t, name)}
		}
		return &events.Publish{Artifact: "a", Version: id, Partitions: values}
	case kind < 18:
		return &events.Delete{Artifact: "a", Version: id}
	default:
		keys := partition.Schema{}
		for _, name := range shape {
			keys[name] = partition.Spec{Kind: map[bool]partition.Kind{true: partition.Day, false: partition.String}[name == "date"]}
			if name != "date" && kind > 18 && rapid.IntRange(0, 3).Draw(t, "static") > 0 {
				keys[name] = partition.Spec{Kind: partition.Static, Keys: rapid.Permutation(modelRegions).Draw(t, "order")}
			}
		}
		return &events.Declare{Artifact: "a", Keys: keys, Amend: kind > 19}
	}
}

func drawSelection(t *rapid.T, m model) partition.Selection {
	selection := partition.Selection{}
	for _, name := range m.keys {
		pair := rapid.SliceOfN(rapid.SampledFrom(valuesOf(name)), 2, 2).Draw(t, name)
		slices.SortFunc(pair, func(x, y string) int { return strings.Compare(m.rank(name, x), m.rank(name, y)) })
		forms := []partition.Constraint{{Values: pair[:1]}, {Values: pair}, {From: pair[0], To: pair[1]}, {From: pair[0]}, {To: pair[1]}}
		if form := rapid.IntRange(-2, len(forms)-1).Draw(t, "form"); form >= 0 {
			selection[name] = forms[form]
		}
	}
	return selection
}

// Over random histories in random groups, the index equals the model as of
// every position; so does one rebuilt from the log, with a restart on the way.
func TestLedgerEqualsModel(t *testing.T) {
	dirs := t.TempDir()
	runs := 0
	rapid.Check(t, func(t *rapid.T) {
		l := newPaperLedger(t)
		defer l.close()
		usual := rapid.SampledFrom(modelShapes).Draw(t, "usual")
		var m model
		var history []model
		for range rapid.IntRange(1, 20).Draw(t, "groups") {
			requests := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) events.Request { return drawRequest(t, usual) }), 1, 6).Draw(t, "group")
			for i, verdict := range l.commit(requests...) {
				var want events.Status
				if m, want = m.apply(requests[i]); verdict.Status != want {
					t.Fatalf("%s: got %+v, want %s", must.Get(events.EncodeRequest(requests[i])), verdict, want)
				}
				if want != events.Rejected && want != events.Unchanged {
					history = append(history, m)
				}
			}
		}
		indexes := []*index.Index{l.index}
		if runs++; runs%5 == 0 {
			dir := fmt.Sprint(dirs, "/", runs)
			l.check(l.replay(dir, len(l.log)/2).Close())
			rebuilt := l.replay(dir, len(l.log))
			defer func() { l.check(rebuilt.Close()) }()
			indexes = append(indexes, rebuilt)
		}
		for i, m := range history {
			for _, selection := range []partition.Selection{nil, drawSelection(t, m)} {
				for _, ix := range indexes {
					view := must.Get(ix.Current().AsOfPosition(uint64(i + 1)))
					if got, want := fmt.Sprintf("%+q", read(view, selection)), fmt.Sprintf("%+q", m.answer(selection)); got != want {
						t.Fatalf("as of %d, where %v:\n got %s\nwant %s", i+1, selection, got, want)
					}
				}
			}
		}
	})
}

// A selection that takes little of a long history is answered from its
// partitions, after the search of the history gives up.
func TestVersionsOfASmallSelection(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	var requests []events.Request
	var m model
	for i := range 6000 {
		region := "eu"
		if i%2500 < 4 {
			region = "us"
		}
		values := partition.Values{"date": {Text: modelDates[i%3]}, "region": {Text: region}}
		requests = append(requests, &events.Publish{Artifact: "a", Version: fmt.Sprint("v", i), Partitions: values})
		m.versions = append(m.versions, modelVersion{id: fmt.Sprint("v", i), values: map[string]string{"region": region}, deleted: i == 2501})
	}
	l.commit(append(requests, &events.Delete{Artifact: "a", Version: "v2501"})...)
	selection := partition.Selection{"region": {Values: []string{"us"}}}
	view := l.index.Current()
	var got []string
	l.check(view.Versions(must.Get(view.Artifact("a")), index.VersionQuery{Selection: selection, Expected: 1}, func(_ uint64, data []byte) bool {
		got = append(got, idOf(data))
		return true
	}))
	if want := m.answer(selection).Versions; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// One partition's history is found from its rows, and must equal what reading it all finds.
func TestHistoryOfOnePartition(t *testing.T) {
	l := newPaperLedger(t)
	defer l.close()
	requests := []events.Request{&events.Publish{Artifact: "a"}}
	for i := range 3000 {
		values := partition.Values{"date": {Text: modelDates[i%4]}, "region": {Text: modelRegions[i%5]}}
		if i%7 == 6 {
			values["extra"] = partition.Value{Text: "flagged"}
		}
		requests = append(requests, &events.Publish{Artifact: "a", Version: fmt.Sprint("v", i), Partitions: values})
		if i%3 == 2 {
			requests = append(requests, &events.Delete{Artifact: "a", Version: fmt.Sprint("v", i-i%2*(i/2))})
		}
	}
	l.commit(requests...)
	history := func(date partition.Constraint, descending bool) (positions []uint64) {
		selection := partition.Selection{"date": date, "region": {Values: []string{"us"}}}
		q := index.HistoryQuery{Artifact: "a", Selection: selection, After: 100, Before: 3500, Descending: descending}
		l.check(l.index.Current().History(q, func(entry *index.Entry) bool {
			positions = append(positions, entry.Position)
			return true
		}))
		return positions
	}
	for _, descending := range []bool{false, true} {
		got, want := history(partition.Constraint{Values: modelDates[:1]}, descending), history(partition.Constraint{To: modelDates[0]}, descending)
		if len(want) < 150 || !slices.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}
}
