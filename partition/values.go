package partition

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Value is what a producer wrote for one key.
type Value struct {
	Text        string
	Literal     bool // {"string":…}: text, however much it looks like a time
	Granularity Kind // {"time":…,"granularity":…}: floored to this grid
}

func (v Value) check() error {
	if v.Granularity != "" && v.Granularity != Hour && !v.Granularity.isCalendar() {
		return fmt.Errorf("granularity %s is not one of hour, day, week and month", quote(string(v.Granularity)))
	}
	if v.Granularity != "" && v.Literal {
		return errors.New("a value is either a string or a time, not both")
	}
	return CheckText(v.Text)
}

// MarshalJSONTo writes a plain string unless the value is explicitly typed.
func (v Value) MarshalJSONTo(enc *jsontext.Encoder) error {
	switch {
	case v.Granularity != "":
		return json.MarshalEncode(enc, struct {
			Time        string `json:"time"`
			Granularity Kind   `json:"granularity"`
		}{v.Text, v.Granularity})
	case v.Literal:
		return json.MarshalEncode(enc, struct {
			String string `json:"string"`
		}{v.Text})
	}
	return enc.WriteToken(jsontext.String(v.Text))
}

// UnmarshalJSONFrom takes a string, number, boolean or one of the two object
// forms, and refuses null, empty text and lists.
func (v *Value) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	*v = Value{}
	if dec.PeekKind() == '{' {
		err = v.readTyped(dec)
	} else {
		v.Text, err = readScalar(dec)
	}
	if err != nil {
		return err
	}
	return v.check()
}

func (v *Value) readTyped(dec *jsontext.Decoder) error {
	const forms = `{"string":"…"} or {"time":"…","granularity":"day"}`
	isTime := false
	err := readObject(dec, forms, func(name string) (err error) {
		switch name {
		case "string":
			v.Literal = true
			v.Text, err = readScalar(dec)
		case "time":
			isTime = true
			v.Text, err = readScalar(dec)
		case "granularity":
			err = json.UnmarshalDecode(dec, &v.Granularity)
		default:
			err = unknownField(name, "string, or time and granularity")
		}
		return err
	})
	if err == nil && (isTime == v.Literal || isTime != (v.Granularity != "")) {
		return errors.New("a typed value is " + forms)
	}
	return err
}

// Values is a partition as a producer wrote it, before a definition reads it.
type Values map[string]Value

// Check refuses bad key names and empty values.
func (v Values) Check() error {
	for name, value := range v {
		if err := CheckKeyName(name); err != nil {
			return err
		}
		if err := value.check(); err != nil {
			return fmt.Errorf("key %s: %w", quote(name), err)
		}
	}
	return nil
}

func (v Values) names() []string { return slices.Sorted(maps.Keys(v)) }

// Key gives the text as written, sorted by name and without windows.
func (v Values) Key() Key {
	key := make(Key, 0, len(v))
	for _, name := range v.names() {
		key = append(key, Coord{Name: name, Text: v[name].Text})
	}
	return key
}

// MarshalJSONTo writes the keys sorted by name.
func (v Values) MarshalJSONTo(enc *jsontext.Encoder) error { return writeObject(enc, v.names(), v) }

// UnmarshalJSONFrom names the key in any error.
func (v *Values) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return readKeyed(dec, v, `{"date":"2026-08-02"}`)
}
