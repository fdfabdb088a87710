package partition

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Kind names a sort of dimension.
type Kind string

// The kinds of dimension.
const (
	String   Kind = "string"   // any text
	Static   Kind = "static"   // a fixed list
	Dynamic  Kind = "dynamic"  // a named set that changes at run time
	Hour     Kind = "hour"     // clock hours
	Day      Kind = "day"      // calendar days
	Week     Kind = "week"     // weeks from Monday
	Month    Kind = "month"    // calendar months
	Cron     Kind = "cron"     // from one tick of a cron expression to the next
	Interval Kind = "interval" // a fixed number of seconds, from start
)

// IsTime reports whether the values of this kind are time windows.
func (k Kind) IsTime() bool { return k == Hour || k.isCalendar() || k == Cron || k == Interval }

// isCalendar reports whether windows of this kind are whole dates.
func (k Kind) isCalendar() bool { return k == Day || k == Week || k == Month }

// Spec declares one dimension. Its JSON is a bare string when only Kind is set.
type Spec struct {
	Kind     Kind     `json:"kind"`
	Keys     []string `json:"keys,omitempty"`     // Static: the values, in order
	Set      string   `json:"set,omitempty"`      // Dynamic: the name of the set
	Cron     string   `json:"cron,omitempty"`     // Cron: five fields, or six with leading seconds
	Seconds  float64  `json:"seconds,omitzero"`   // Interval: the length of a window
	Start    string   `json:"start,omitempty"`    // no window begins before this
	End      string   `json:"end,omitempty"`      // no window begins at or after this
	Format   string   `json:"format,omitempty"`   // strftime format of the key text
	Timezone string   `json:"timezone,omitempty"` // IANA name; UTC by default
	Skip     []string `json:"skip,omitempty"`     // Day: weekdays and dates that are never expected
	Keep     string   `json:"keep,omitempty"`     // how long after its end a window expires, such as "90d"
	Due      string   `json:"due,omitempty"`      // when a window should have landed: "7h" after its end, or at a cron expression's next tick
	// Spans gives those values of a static list that have dates their spans. In JSON they are within "keys".
	Spans map[string]Spans `json:"-"`
}

// Members returns the values of a static list, each with its spans.
func (s Spec) Members() []Member {
	members := make([]Member, len(s.Keys))
	for i, key := range s.Keys {
		members[i] = Member{key, s.Spans[key]}
	}
	return members
}

// WithMembers returns the spec with another static list, in which no key is repeated.
func (s Spec) WithMembers(members []Member) Spec {
	s.Keys, s.Spans = make([]string, len(members)), nil
	for i, m := range members {
		if s.Keys[i] = m.Key; m.HasDates() {
			if s.Spans == nil {
				s.Spans = map[string]Spans{}
			}
			s.Spans[m.Key] = m.Spans
		}
	}
	return s
}

// setFields names the fields other than Kind that are set.
func (s Spec) setFields() []string {
	return namesWhere(
		[]string{"keys", "set", "cron", "seconds", "start", "end", "format", "timezone", "skip", "keep", "due"},
		len(s.Keys)+len(s.Spans) > 0, s.Set != "", s.Cron != "", s.Seconds != 0, s.Start != "", s.End != "",
		s.Format != "", s.Timezone != "", len(s.Skip) > 0, s.Keep != "", s.Due != "")
}

// namesWhere keeps the names whose flag is true.
func namesWhere(names []string, flags ...bool) []string {
	var kept []string
	for i, name := range names {
		if flags[i] {
			kept = append(kept, name)
		}
	}
	return kept
}

// MarshalJSONTo writes the short form where it says everything.
func (s Spec) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(s.setFields()) == 0 {
		return enc.WriteToken(jsontext.String(string(s.Kind)))
	}
	type longForm Spec
	if len(s.Spans) == 0 {
		return json.MarshalEncode(enc, longForm(s))
	}
	return json.MarshalEncode(enc, struct {
		longForm
		Keys []Member `json:"keys"`
	}{longForm(s), s.Members()})
}

// UnmarshalJSONFrom reads either form, and refuses unknown fields.
func (s *Spec) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*s = Spec{}
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &s.Kind)
	}
	texts := map[string]*string{
		"kind": (*string)(&s.Kind), "set": &s.Set, "cron": &s.Cron,
		"start": &s.Start, "end": &s.End, "format": &s.Format, "timezone": &s.Timezone, "keep": &s.Keep, "due": &s.Due,
	}
	return readObject(dec, `{"kind":"day"}, or a kind such as "day"`, func(name string) (err error) {
		switch {
		case name == "seconds":
			err = json.UnmarshalDecode(dec, &s.Seconds)
		case texts[name] == nil && name != "keys" && name != "skip":
			err = unknownField(name, "kind, keys, set, cron, seconds, start, end, format, timezone, skip, keep and due")
		case skipNull(dec):
		case name == "keys":
			err = s.readMembers(dec)
		case name == "skip":
			s.Skip, err = readScalars(dec)
		default:
			*texts[name], err = readScalar(dec)
		}
		return err
	})
}

func (s *Spec) readMembers(dec *jsontext.Decoder) error {
	var members []Member
	err := readArray(dec, `["a","b"]`, func() error {
		members = append(members, Member{})
		return members[len(members)-1].UnmarshalJSONFrom(dec)
	})
	if err == nil {
		members, err = MergeMembers(members)
	}
	*s = s.WithMembers(members)
	return err
}

// Schema gives each key of an artifact its dimension. An empty Schema is
// unpartitioned.
type Schema map[string]Spec

// Names lists the keys in canonical order: time keys first, then the rest,
// each by name.
func (s Schema) Names() []string {
	rank := func(name string) int {
		if s[name].Kind.IsTime() {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b))
	})
}

// Timezones lists the zones that the keys name, other than UTC, in order.
func (s Schema) Timezones() (names []string) {
	for _, spec := range s {
		names = append(names, spec.Timezones()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MarshalJSONTo writes the keys in canonical order.
func (s Schema) MarshalJSONTo(enc *jsontext.Encoder) error { return writeObject(enc, s.Names(), s) }

// UnmarshalJSONFrom names the key in any error. A null leaves s nil, and {}
// makes it empty.
func (s *Schema) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return readKeyed(dec, s, `{"date":"day"}`)
}
