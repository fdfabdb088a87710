package partition

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Member is one key of a dynamic set or a static list. Its JSON is the key's
// text, {"key","from","until","optional"} for one span, or {"key","spans"}.
type Member struct {
	Key string
	// Spans is when the key is expected. Here, nil stands for [Always].
	Spans Spans
}

// When returns the member's spans, and never nil.
func (m Member) When() Spans {
	if len(m.Spans) == 0 {
		return Always
	}
	return m.Spans
}

// HasDates reports whether the member is anything other than always expected.
func (m Member) HasDates() bool { return !m.When().Equal(Always) }

// String gives "eu until 2026-09-01", or just the key.
func (m Member) String() string {
	if !m.HasDates() {
		return m.Key
	}
	return m.Key + " " + m.Spans.String()
}

// MarshalJSONTo writes the shortest form that says everything.
func (m Member) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !m.HasDates() {
		return enc.WriteToken(jsontext.String(m.Key))
	}
	long := struct {
		Key string `json:"key"`
		Span
		Spans Spans `json:"spans,omitzero"`
	}{Key: m.Key, Spans: m.Spans}
	if len(m.Spans) == 1 {
		long.Span, long.Spans = m.Spans[0], nil
	}
	return json.MarshalEncode(enc, long)
}

// UnmarshalJSONFrom reads any form. The times are as for [ParseBound].
func (m *Member) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	*m = Member{}
	if dec.PeekKind() != '{' {
		m.Key, err = readScalar(dec)
		return err
	}
	var only Span
	err = readObject(dec, "", func(name string) (err error) {
		switch name {
		case "key":
			m.Key, err = readScalar(dec)
		case "spans":
			err = readArray(dec, `[{"until":"2026-08-01"},{"from":"2026-10-01"}]`, func() error {
				var s Span
				err := readObject(dec, `{"from":"2026-08-01"}`, func(name string) error { return s.readField(dec, name, "from, until and optional") })
				m.Spans = append(m.Spans, s)
				return err
			})
			if err == nil && m.Spans == nil {
				err = errors.New(`"spans" is empty`)
			}
		default:
			err = only.readField(dec, name, "key, and either from, until and optional, or spans")
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case m.Key == "":
		return errors.New(`an entry needs a "key", as in {"key":"eu","from":"2026-08-01"}`)
	case only != Span{} && m.Spans != nil:
		return fmt.Errorf(`%s: give either from, until and optional, or "spans"`, quote(m.Key))
	case only != Span{}:
		m.Spans = Spans{only}
	}
	return nil
}

func (s *Span) readField(dec *jsontext.Decoder, name, fields string) error {
	switch {
	case name == "optional":
		return json.UnmarshalDecode(dec, &s.Optional)
	case name != "from" && name != "until":
		return unknownField(name, fields)
	case skipNull(dec):
		return nil
	}
	text, err := readScalar(dec)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return s.setEnd(name, text)
}

// MergeMembers checks a list of members that a user wrote. A key that is listed
// again keeps its first place and gains the spans, which must not overlap.
func MergeMembers(listed []Member) ([]Member, error) {
	merged, places := make([]Member, 0, len(listed)), make(map[string]int, len(listed))
	for _, m := range listed {
		if err := CheckText(m.Key); err != nil {
			return nil, err
		}
		place, repeated := places[m.Key]
		switch {
		case !repeated:
			places[m.Key], merged = len(merged), append(merged, Member{m.Key, append(Spans(nil), m.Spans...)})
		case !m.HasDates() || !merged[place].HasDates():
			return nil, fmt.Errorf("%s is listed twice", quote(m.Key))
		default:
			merged[place].Spans = append(merged[place].Spans, m.Spans...)
		}
	}
	for i := range merged {
		var err error
		if merged[i].Spans, err = merged[i].Spans.Normalized(); err != nil {
			return nil, fmt.Errorf("%s: %w", quote(merged[i].Key), err)
		}
		if !merged[i].HasDates() {
			merged[i].Spans = nil
		}
	}
	return merged, nil
}

// datedItem is KEY@FROM..UNTIL. No plain key looks like it, since there ".." must be escaped.
var datedItem = regexp.MustCompile(`(?s)^(.*)@([^@\\]*)\.\.([^@\\]*?)(/optional)?$`)

// ParseMembers reads the command-line form of a static list, with the escapes of
// [ParseArgs]. A key may have a span, as in us,eu@..2026-08-15,apac@2026-12-01..
// and then /optional. For several spans, repeat the key.
func ParseMembers(text string) ([]Member, error) {
	var members []Member
	for _, item := range splitEscaped(text, ",") {
		var span Span
		if parts := datedItem.FindStringSubmatch(item); parts != nil {
			var err error
			if span, err = ParseSpan(parts[2], parts[3]); err != nil {
				return nil, fmt.Errorf("%s: %w", quote(item), err)
			}
			item, span.Optional = parts[1], parts[4] != ""
		}
		if item == "" || len(splitEscaped(item, "..")) > 1 {
			return nil, fmt.Errorf(`%s is not a list such as a,b,c@2026-08-01..; write \, and \. for a literal comma or dot`, quote(text))
		}
		members = append(members, Member{unescape(item), Spans{span}})
	}
	return MergeMembers(members)
}

// FormatMembers is the inverse of [ParseMembers].
func FormatMembers(members []Member) string {
	var items []string
	for _, m := range members {
		for _, span := range m.When() {
			item := escape(m.Key)
			if m.HasDates() {
				item += "@" + boundText(span.From) + ".." + boundText(span.Until)
			}
			if span.Optional {
				item += "/optional"
			}
			items = append(items, item)
		}
	}
	return strings.Join(items, ",")
}
