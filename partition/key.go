package partition

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MinTime and MaxTime stand for the open ends of a span of time.
var (
	MinTime = time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	MaxTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// Window is the half-open span [Start, End), in UTC and whole microseconds.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// IsZero reports whether w is absent, as it is for a key that is not a time.
func (w Window) IsZero() bool { return w.End.IsZero() }

// Coord is the value of one key.
type Coord struct {
	Name   string
	Text   string
	Window Window // zero unless this is a time key
}

// Key names one partition: a Coord for each dimension, in canonical order.
// Its JSON is an object from name to text.
type Key []Coord

// Get returns the text of the named key, or "".
func (k Key) Get(name string) string {
	for i := range k {
		if k[i].Name == name {
			return k[i].Text
		}
	}
	return ""
}

// Window returns the partition's window, if it has exactly one time key.
func (k Key) Window() (Window, bool) {
	if len(k) == 0 || k[0].Window.IsZero() || len(k) > 1 && !k[1].Window.IsZero() {
		return Window{}, false
	}
	return k[0].Window, true
}

// Values returns what to publish to land in this partition.
func (k Key) Values() Values {
	values := make(Values, len(k))
	for _, c := range k {
		values[c.Name] = Value{Text: c.Text}
	}
	return values
}

// Selection returns the selection of this one partition.
func (k Key) Selection() Selection {
	selection := make(Selection, len(k))
	for _, c := range k {
		selection[c.Name] = Constraint{Values: []string{c.Text}}
	}
	return selection
}

// String gives "date=2026-08-02 region=us". It is for people: values are not escaped.
func (k Key) String() string {
	var b strings.Builder
	for i, c := range k {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(c.Name)
		b.WriteByte('=')
		b.WriteString(c.Text)
	}
	return b.String()
}

// Clone returns a copy that outlives an iteration step.
func (k Key) Clone() Key { return slices.Clone(k) }

// Equal reports whether both keys have the same names and text.
func (k Key) Equal(other Key) bool {
	return slices.EqualFunc(k, other, func(a, b Coord) bool { return a.Name == b.Name && a.Text == b.Text })
}

// MarshalJSONTo writes names and text, in order.
func (k Key) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i := range k {
		if err := enc.WriteToken(jsontext.String(k[i].Name)); err != nil {
			return err
		}
		if err := enc.WriteToken(jsontext.String(k[i].Text)); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom keeps the order and leaves the windows zero; see
// [Definition.Parse].
func (k *Key) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*k = nil
	if skipNull(dec) {
		return nil
	}
	return readObject(dec, `{"date":"2026-08-02"}`, func(name string) error {
		text, err := readScalar(dec)
		if *k == nil {
			*k = make(Key, 0, 2)
		}
		*k = append(*k, Coord{Name: name, Text: text})
		return err
	})
}
