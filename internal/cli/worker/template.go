package worker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

var placeholder = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}`)

const keyPrefix = "partition."

// runFields is what a placeholder can name, beside partition.KEY. A nil result
// means that the run has no such thing.
var runFields = map[string]func(*events.Run) any{
	"run":          func(r *events.Run) any { return r },
	"id":           func(r *events.Run) any { return r.ID },
	"trigger":      func(r *events.Run) any { return r.Trigger },
	"attempt":      func(r *events.Run) any { return r.Attempt },
	"position":     func(r *events.Run) any { return r.Position },
	"output":       func(r *events.Run) any { return r.Output },
	"partition":    func(r *events.Run) any { return sharedKeys(r) },
	"partitions":   func(r *events.Run) any { return r.Partitions },
	"inputs":       func(r *events.Run) any { return r.Inputs },
	"window.start": func(r *events.Run) any { return windowEdge(r, r.Window.Start) },
	"window.end":   func(r *events.Run) any { return windowEdge(r, r.Window.End) },
}

func windowEdge(run *events.Run, edge time.Time) any {
	if run.Window.IsZero() {
		return nil
	}
	return edge.Format(time.RFC3339Nano)
}

// Template is a JSON document whose string values may hold placeholders such as
// {{id}} or {{partition.date}}. It is filled in after parsing, so no value can
// change its shape.
type Template struct{ document []byte }

// ParseTemplate refuses a document that is not JSON, or that names an unknown placeholder.
func ParseTemplate(document []byte) (*Template, error) {
	t := &Template{document: bytes.TrimPrefix(document, []byte("\uFEFF"))}
	if err := json.Unmarshal(t.document, new(jsontext.Value)); err != nil {
		return nil, fmt.Errorf(`not JSON (placeholders go inside strings, as in "{{id}}"): %w`, err)
	}
	_, err := t.fill(func(name string) (any, error) {
		if runFields[name] == nil && !strings.HasPrefix(name, keyPrefix) {
			return nil, fmt.Errorf("{{%s}} is unknown; use %s or partition.KEY", name, strings.Join(slices.Sorted(maps.Keys(runFields)), ", "))
		}
		return "", nil
	})
	return t, err
}

// Render fills the template in. A string that is one placeholder becomes that
// value, whatever its type; elsewhere a placeholder becomes text.
func (t *Template) Render(run *events.Run) ([]byte, error) {
	return t.fill(func(name string) (any, error) {
		if key, isKey := strings.CutPrefix(name, keyPrefix); !isKey {
			if value := runFields[name](run); value != nil {
				return value, nil
			}
		} else if text := sharedKeys(run).Get(key); text != "" {
			return text, nil
		}
		return nil, fmt.Errorf("the body template needs {{%s}}, for which this run has no single value", name)
	})
}

func (t *Template) fill(lookUp func(name string) (any, error)) ([]byte, error) {
	var body bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(t.document)), jsontext.NewEncoder(&body)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(body.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		container, count := decoder.StackIndex(decoder.StackDepth())
		if isName := container == '{' && count%2 == 1; token.Kind() != '"' || isName {
			err = encoder.WriteToken(token)
		} else if value, failure := expand(token.String(), lookUp); failure != nil {
			err = failure
		} else {
			err = json.MarshalEncode(encoder, value, json.Deterministic(true))
		}
		if err != nil {
			return nil, err
		}
	}
}

func expand(text string, lookUp func(name string) (any, error)) (any, error) {
	if match := placeholder.FindStringSubmatch(text); match != nil && match[0] == text {
		return lookUp(match[1])
	}
	var failure error
	expanded := placeholder.ReplaceAllStringFunc(text, func(found string) string {
		value, err := lookUp(placeholder.FindStringSubmatch(found)[1])
		if plain, ok := value.(string); ok {
			return plain
		}
		encoded, encodeErr := json.Marshal(value, json.Deterministic(true))
		failure = errors.Join(failure, err, encodeErr)
		return string(encoded)
	})
	return expanded, failure
}
