package lake

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// The columns of a manifest that are neither keys nor attrs.
const (
	uriColumn     = "uri"
	versionColumn = "version"
)

func checkNames(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if name != "" && seen[name] {
			return fmt.Errorf("two columns are named %q", name)
		}
		seen[name] = true
	}
	return nil
}

// addRow adds one row of a manifest. It overwrites fields.
func (s *Source) addRow(line int, fields []field) error {
	r := record{line: line, fields: fields[:0]}
	for _, f := range fields {
		if strings.EqualFold(f.name, uriColumn) && r.uri == "" && !f.nested {
			r.uri = strings.TrimSpace(f.value)
		} else {
			r.fields = append(r.fields, f)
		}
	}
	if r.uri == "" {
		s.fault(line, errors.New("the row has no uri"))
		return nil
	}
	return s.add(r)
}

// readJSON reads objects one after another, or an array of them.
func (s *Source) readJSON(text io.Reader) error {
	rows := textfile.NewRows(text, 1)
	decoder := jsontext.NewDecoder(rows)
	for {
		token, err := decoder.ReadToken()
		line := rows.LineAt(decoder.InputOffset())
		var fields []field
		if err == nil && token.Kind() == '{' {
			if fields, err = readMembers(decoder); err == nil {
				err = s.addRow(line, fields)
			}
		} else if err == nil && token.Kind() != '[' && token.Kind() != ']' {
			s.fault(line, errors.New(`a row must be an object, such as {"date":"2026-08-02","uri":"s3://…"}`))
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && rows.Err() == nil {
			s.fault(rows.LineAt(syntax.ByteOffset), fmt.Errorf("malformed JSON: %w", syntax.Err))
			return nil
		}
		if _, err := rows.End(decoder.InputOffset()); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// readMembers reads the rest of an object. A null is an empty cell, and
// anything else but a string keeps its JSON text.
func readMembers(decoder *jsontext.Decoder) ([]field, error) {
	var fields []field
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, err
		}
		f := field{name: strings.TrimSpace(token.String())}
		if kind := decoder.PeekKind(); kind == '{' || kind == '[' {
			var value jsontext.Value
			if value, err = decoder.ReadValue(); err == nil {
				value = value.Clone()
				err = value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
			}
			f.value, f.nested = string(value), true
		} else if token, err = decoder.ReadToken(); err == nil && kind != 'n' {
			f.value = token.String()
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
}
