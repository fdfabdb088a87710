package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// EncodeRequest writes r as JSON, its type first. Equal requests give equal bytes.
func EncodeRequest(r Request) ([]byte, error) {
	body, err := json.Marshal(r, json.Deterministic(true))
	if err != nil {
		return nil, Malformed("%s: %v", r.Kind(), explain(err))
	}
	encoded := append(make([]byte, 0, len(body)+32), `{"type":"`...)
	encoded = append(append(encoded, r.Kind()...), '"')
	if len(body) > len("{}") {
		encoded = append(encoded, ',')
	}
	return append(encoded, body[1:]...), nil
}

// TrimByteOrderMark drops what some editors put at the start of a saved file.
func TrimByteOrderMark(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

// ParseRequest reads and validates one request. Its error is a [Problem] that
// names the field and the cause.
func ParseRequest(data []byte) (Request, error) {
	if len(data) > MaxRequestBytes {
		return nil, TooLarge("the request is past the limit of %s (%d bytes)", FormatBytes(MaxRequestBytes), MaxRequestBytes)
	}
	return DecodeRequest(data)
}

// DecodeRequest is [ParseRequest] without the limit on size, for a request
// that has passed it once and gained an id since.
func DecodeRequest(data []byte) (Request, error) {
	if err := refuseNulls(data); err != nil {
		return nil, err
	}
	kind, err := kindOf(data)
	if err != nil {
		return nil, err
	}
	parse := kind.Info().parse
	if parse == nil {
		return nil, Malformed("type: %q is not a request; use one of %v", kind, RequestKinds)
	}
	request, err := parse(data)
	if err != nil {
		return nil, err
	}
	return request, Check(request)
}

// Check validates a request built in Go as [ParseRequest] would, and masks the
// secrets in its free text.
func Check(r Request) error {
	err := r.Validate()
	if err == nil {
		err = checkOptionalName("id", *r.Identity())
	}
	if guard, ok := r.(secretGuard); ok && err == nil {
		err = guard.keepSecretsOut()
	}
	if err != nil {
		return Malformed("%s: %v", r.Kind(), err)
	}
	return nil
}

func kindOf(data []byte) (Kind, error) {
	// Nearly every request opens this way, and is spared a second pass.
	if bytes.HasPrefix(data, []byte(`{"type":"publish"`)) {
		return KindPublish, nil
	}
	var envelope struct {
		Type Kind `json:"type"`
	}
	if err := json.Unmarshal(data, &envelope); err != nil {
		return "", explain(err)
	}
	if envelope.Type == "" {
		return "", Malformed(`type is required, as in {"type":"publish",…}`)
	}
	return envelope.Type, nil
}

func parseAs[T any, R interface {
	*T
	Request
}](data []byte) (Request, error) {
	var typed struct {
		Type Kind `json:"type"`
		Body T    `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON library.
	}
	if err := json.Unmarshal(data, &typed, rejectUnknown); err != nil {
		return nil, explain(err)
	}
	return R(&typed.Body), nil
}

var rejectUnknown = json.RejectUnknownMembers(true)

// DecodeStrict reads JSON that a user wrote: an unknown field or a null is a
// [Problem] that names it.
func DecodeStrict(data []byte, into any) error {
	if err := refuseNulls(data); err != nil {
		return err
	}
	return explain(json.Unmarshal(data, into, rejectUnknown))
}

func refuseNulls(data []byte) error {
	if !bytes.Contains(data, []byte("null")) {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return explain(err)
		}
		if token.Kind() == 'n' {
			return Malformed("%s is null; give it a value or leave it out", fieldPath(decoder.StackPointer()))
		}
	}
}

// explain rewrites a JSON library error in the terms of the user's document.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Malformed("malformed JSON at byte %d, in %s: %v", syntax.ByteOffset, fieldPath(syntax.JSONPointer), syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return Malformed("malformed JSON: %v", err)
	}
	field := fieldPath(semantic.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return Malformed("unknown field %q", field)
	case semantic.Err != nil:
		return Malformed("%s: %v", field, semantic.Err)
	default:
		return Malformed("%s must be %s", field, jsonTypeName(semantic.GoType))
	}
}

func fieldPath(pointer jsontext.Pointer) string {
	var path []string
	for token := range pointer.Tokens() {
		path = append(path, token)
	}
	if path == nil {
		return "the request"
	}
	return strings.Join(path, ".")
}

func jsonTypeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct, reflect.Pointer:
		return "an object"
	default:
		return "a number"
	}
}

// SplitBatch cuts a JSON array, or JSON lines, into its requests, unread.
func SplitBatch(data []byte) ([][]byte, error) {
	if len(data) > MaxBatchBytes {
		return nil, TooLarge("the batch is past the limit of %s (%d bytes)", FormatBytes(MaxBatchBytes), MaxBatchBytes)
	}
	// What is wrong inside one request is that request's verdict, not the batch's.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	inArray := decoder.PeekKind() == '['
	if inArray {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, explain(err)
		}
	}
	var items [][]byte
	for !inArray || decoder.PeekKind() != ']' {
		value, err := decoder.ReadValue()
		if !inArray && errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return nil, fmt.Errorf("request %d of the batch: %w", len(items)+1, explain(err))
		}
		if len(items) == MaxBatchRequests {
			return nil, TooLarge("the batch is past the limit of %s requests", FormatCount(MaxBatchRequests))
		}
		end := int(decoder.InputOffset())
		items = append(items, data[end-len(value):end])
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, explain(err)
	}
	if rest := bytes.TrimSpace(data[decoder.InputOffset():]); len(rest) > 0 {
		return nil, Malformed("malformed JSON at byte %d: text follows the batch's closing bracket", len(data)-len(rest))
	}
	return items, nil
}
