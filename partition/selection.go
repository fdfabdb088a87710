package partition

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Constraint narrows one key: to any of Values, or to the inclusive range
// From..To, where "" is an open end. Its JSON is "v", ["a","b"] or {"from","to"}.
type Constraint struct {
	Values   []string
	From, To string
}

func (c Constraint) isRange() bool { return c.From != "" || c.To != "" }

func (c Constraint) check() error {
	switch {
	case c.isRange() && len(c.Values) > 0:
		return errors.New("give values or a range, not both")
	case !c.isRange() && len(c.Values) == 0:
		return errors.New("give at least one value or one end of a range; leave the key out to take all")
	case !utf8.ValidString(c.From) || !utf8.ValidString(c.To):
		return errors.New("an end of the range is not valid UTF-8")
	}
	for _, text := range c.Values {
		if err := CheckText(text); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSONTo writes a list or a range.
func (c Constraint) MarshalJSONTo(enc *jsontext.Encoder) error {
	if !c.isRange() {
		return json.MarshalEncode(enc, c.Values)
	}
	return json.MarshalEncode(enc, struct {
		From string `json:"from,omitempty"`
		To   string `json:"to,omitempty"`
	}{c.From, c.To})
}

// UnmarshalJSONFrom reads one value, a list or a range.
func (c *Constraint) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	*c = Constraint{}
	switch dec.PeekKind() {
	case '[':
		c.Values, err = readScalars(dec)
	case '{':
		err = readObject(dec, "", func(name string) error { return c.readEnd(dec, name, "from and to") })
	default:
		c.Values = make([]string, 1)
		c.Values[0], err = readScalar(dec)
	}
	if err != nil {
		return err
	}
	return c.check()
}

// readEnd reads the member "from" or "to".
func (c *Constraint) readEnd(dec *jsontext.Decoder, name, fields string) (err error) {
	switch {
	case name != "from" && name != "to":
		err = unknownField(name, fields)
	case skipNull(dec):
	case name == "from":
		c.From, err = readScalar(dec)
	default:
		c.To, err = readScalar(dec)
	}
	return err
}

// Selection picks partitions: every constraint must hold, and a key that is
// left out takes all its values.
type Selection map[string]Constraint

func (s Selection) names() []string { return slices.Sorted(maps.Keys(s)) }

// Check refuses what no definition could read: a bad key name, an empty value
// or list, or values together with a range.
func (s Selection) Check() error {
	for name, c := range s {
		if err := CheckKeyName(name); err != nil {
			return err
		}
		if err := c.check(); err != nil {
			return fmt.Errorf("key %s: %w", quote(name), err)
		}
	}
	return nil
}

// MarshalJSONTo writes the keys sorted by name.
func (s Selection) MarshalJSONTo(enc *jsontext.Encoder) error { return writeObject(enc, s.names(), s) }

// UnmarshalJSONFrom names the key in any error.
func (s *Selection) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return readKeyed(dec, s, `{"region":["us","eu"]}`)
}

// ParseQuery reads the parameters p.KEY (repeatable), from.KEY and to.KEY, and
// ignores the others. The result is nil when there are none.
func ParseQuery(query url.Values) (Selection, error) {
	var s Selection
	for parameter, texts := range query {
		prefix, name, dotted := strings.Cut(parameter, ".")
		if !dotted || len(texts) == 0 || prefix != "p" && prefix != "from" && prefix != "to" {
			continue
		}
		c := s[name]
		switch {
		case prefix == "p":
			c.Values = texts
		case len(texts) > 1:
			return nil, fmt.Errorf("%s is given %d times; a key takes one range", quote(parameter), len(texts))
		case texts[0] == "":
			return nil, fmt.Errorf("%s is empty; leave it out for an open end", quote(parameter))
		case prefix == "from":
			c.From = texts[0]
		default:
			c.To = texts[0]
		}
		if s == nil {
			s = Selection{}
		}
		s[name] = c
	}
	return s, s.Check()
}

// Query is the inverse of [ParseQuery].
func (s Selection) Query() url.Values {
	query := url.Values{}
	for name, c := range s {
		for _, text := range c.Values {
			query.Add("p."+name, text)
		}
		if c.From != "" {
			query.Set("from."+name, c.From)
		}
		if c.To != "" {
			query.Set("to."+name, c.To)
		}
	}
	return query
}
