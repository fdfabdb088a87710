package partition

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// readScalar reads a string, or the JSON text of a number or boolean.
func readScalar(dec *jsontext.Decoder) (string, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return "", err
	}
	switch token.Kind() {
	case '"', '0', 't', 'f':
		return token.String(), nil
	case 'n':
		return "", errors.New("a value cannot be null")
	case '[':
		return "", errors.New("a list is not allowed here; give one string, number or boolean")
	default:
		return "", errors.New("an object is not allowed here; give one string, number or boolean")
	}
}

// readArray calls item for each item of an array; item reads it. example is
// shown when something else is found.
func readArray(dec *jsontext.Decoder, example string, item func() error) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '[' {
		return fmt.Errorf("expected a list, such as %s", example)
	}
	for dec.PeekKind() != ']' {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}

// readScalars reads an array of what readScalar reads.
func readScalars(dec *jsontext.Decoder) ([]string, error) {
	texts := []string{}
	err := readArray(dec, `["a","b"]`, func() error {
		text, err := readScalar(dec)
		texts = append(texts, text)
		return err
	})
	return texts, err
}

// Texts is a list of values. In JSON, numbers and booleans stand for their text.
type Texts []string

// UnmarshalJSONFrom reads an array of strings, numbers and booleans.
func (t *Texts) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	*t, err = readScalars(dec)
	return err
}

// readObject calls member for each name of an object; member reads the value.
// example is shown when something else is found.
func readObject(dec *jsontext.Decoder, example string, member func(name string) error) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '{' {
		return fmt.Errorf("expected an object, such as %s", example)
	}
	for dec.PeekKind() != '}' {
		if token, err = dec.ReadToken(); err != nil {
			return err
		}
		if err := member(token.String()); err != nil {
			return err
		}
	}
	_, err = dec.ReadToken()
	return err
}

// skipNull consumes a null, and reports whether there was one.
func skipNull(dec *jsontext.Decoder) bool {
	return dec.PeekKind() == 'n' && dec.SkipValue() == nil
}

func unknownField(name, known string) error {
	return fmt.Errorf("unknown field %s; the fields are %s", quote(name), known)
}

// writeObject writes the members of m in the order of names.
func writeObject[V json.MarshalerTo](enc *jsontext.Encoder, names []string, m map[string]V) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, name := range names {
		if err := enc.WriteToken(jsontext.String(name)); err != nil {
			return err
		}
		if err := m[name].MarshalJSONTo(enc); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// readKeyed reads an object with one member for each partition key.
func readKeyed[M ~map[string]V, V any, P interface {
	*V
	json.UnmarshalerFrom
}](dec *jsontext.Decoder, into *M, example string) error {
	if skipNull(dec) {
		*into = nil
		return nil
	}
	*into = M{}
	var value V
	return readObject(dec, example, func(name string) error {
		if err := P(&value).UnmarshalJSONFrom(dec); err != nil {
			return fmt.Errorf("key %s: %w", quote(name), err)
		}
		(*into)[name] = value
		return nil
	})
}
