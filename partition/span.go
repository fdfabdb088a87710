package partition

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxSpans bounds how often one member may leave and come back.
const MaxSpans = 1000

// Span is a stretch of time over which a member is expected: in the windows that
// end after From and begin before Until. A zero time is an open end.
type Span struct {
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Optional says that the member may land here, and is read where it has, but that its gaps are excused.
	Optional bool `json:"optional,omitzero"`
}

// Spans is a member's spans, in order and without overlaps. Nil is no time at all.
type Spans []Span

// Always is the spans of a member that has no dates. It must not be changed.
var Always = Spans{{}}

// ParseBound reads one end of a span: a time written year first, in UTC unless
// it gives an offset, or "always", which is the zero time.
func ParseBound(text string) (time.Time, error) {
	if text == "always" {
		return time.Time{}, nil
	}
	s, err := parseSpelling(text)
	if errors.Is(err, errYearLast) {
		err = errNotATime
	}
	if at := s.wall - s.offset; err == nil && (at < minInstant || at >= maxInstant) {
		err = errors.New("is not within the years 1 to 9999")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %w", quote(text), err)
	}
	return toTime(s.wall - s.offset), nil
}

// ParseSpan reads two ends as [ParseBound] does. An empty text is an open end.
func ParseSpan(from, until string) (s Span, err error) {
	if from != "" {
		err = s.setEnd("from", from)
	}
	if until != "" && err == nil {
		err = s.setEnd("until", until)
	}
	return s, err
}

func (s *Span) setEnd(name, text string) error {
	t, err := ParseBound(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case name == "from":
		s.From = t
	case t.IsZero():
		return fmt.Errorf("until: %s is no end; leave it out for a span that goes on", quote(text))
	default:
		s.Until = t
	}
	return nil
}

// boundText writes a midnight in UTC as its date, and an open end as nothing.
func boundText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z")
}

// String gives "from 2026-08-01 until 2026-09-01", or "always".
func (s Span) String() string {
	var words []string
	if !s.From.IsZero() {
		words = append(words, "from", boundText(s.From))
	}
	if !s.Until.IsZero() {
		words = append(words, "until", boundText(s.Until))
	}
	if words == nil {
		words = append(words, "always")
	}
	if s.Optional {
		words = append(words, "(optional)")
	}
	return strings.Join(words, " ")
}

func (s Span) overlaps(w Window) bool {
	return w.End.After(s.From) && (s.Until.IsZero() || w.Start.Before(s.Until))
}

// String joins the spans with "and".
func (spans Spans) String() string {
	texts := make([]string, len(spans))
	for i, s := range spans {
		texts[i] = s.String()
	}
	return strings.Join(texts, " and ")
}

// Equal reports whether both have the same spans.
func (spans Spans) Equal(other Spans) bool {
	return slices.EqualFunc(spans, other, func(a, b Span) bool {
		return a.From.Equal(b.From) && a.Until.Equal(b.Until) && a.Optional == b.Optional
	})
}

// Open reports whether the last span has no end, which is to say that the member has not been removed.
func (spans Spans) Open() bool { return len(spans) > 0 && spans[len(spans)-1].Until.IsZero() }

// Overlap reports whether the member may land in a window.
func (spans Spans) Overlap(w Window) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.overlaps(w) })
}

// Before returns the part of the spans that lies before t.
func (spans Spans) Before(t time.Time) (kept Spans) {
	for _, s := range spans {
		if !s.From.Before(t) {
			break
		}
		if s.Until.IsZero() || s.Until.After(t) {
			s.Until = t
		}
		kept = append(kept, s)
	}
	return kept
}

// Reopened returns the spans of a member that is expected from t on. That moves
// the beginning of an open span, and keeps what closed spans have before t.
func (spans Spans) Reopened(t time.Time) Spans {
	if spans.Open() {
		spans = spans[:len(spans)-1]
	}
	return spans.Before(t).join(Span{From: t})
}

// Retired returns the spans of a member whose data ends at t, and whose gaps are no longer awaited.
func (spans Spans) Retired(t time.Time) (retired Spans) {
	for _, s := range spans.Before(t) {
		s.Optional = true
		retired = retired.join(s)
	}
	return retired
}

// join appends a later span, or lengthens the last one if they meet.
func (spans Spans) join(s Span) Spans {
	if last := len(spans) - 1; last >= 0 && spans[last].Until.Equal(s.From) && spans[last].Optional == s.Optional {
		spans[last].Until = s.Until
		return spans
	}
	return append(spans, s)
}

// Normalized returns spans that a user wrote in order, in UTC and joined where
// they meet. It refuses an empty or inverted span, and spans that overlap.
func (spans Spans) Normalized() (normal Spans, err error) {
	if len(spans) > MaxSpans {
		return nil, fmt.Errorf("there are %d spans; the limit is %d", len(spans), MaxSpans)
	}
	for _, s := range slices.SortedStableFunc(slices.Values(spans), func(a, b Span) int { return a.From.Compare(b.From) }) {
		s.From, s.Until = toTime(s.From.UnixMicro()), toTime(s.Until.UnixMicro())
		switch last := len(normal) - 1; {
		case !s.Until.IsZero() && s.Until.Equal(s.From):
			return nil, fmt.Errorf("the span %s is empty; until is exclusive, and must be later than from", s)
		case !s.Until.IsZero() && s.Until.Before(s.From):
			return nil, fmt.Errorf("the span %s is inverted; until must be later than from", s)
		case last >= 0 && (normal.Open() || normal[last].Until.After(s.From)):
			return nil, fmt.Errorf("the spans %q and %q overlap", normal[last], s)
		}
		normal = normal.join(s)
	}
	return normal, nil
}
