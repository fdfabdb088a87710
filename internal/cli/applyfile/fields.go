package applyfile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/partition"
)

// YAML would read 007, 1.10 and no as numbers and a flag, and they are all keys.
// So a scalar is the text that was typed, unless the Go type of its field says otherwise.

var textType = reflect.TypeFor[string]()

// datedMember has the fields of an entry of a list that is written as a mapping.
type datedMember struct {
	partition.Span
	Spans []partition.Span `json:"spans"`
}

// typeWithin returns the type of a field or item of t, and text for one that t lacks.
func typeWithin(t reflect.Type, name string) reflect.Type {
	if t == textType || t == reflect.TypeFor[partition.Member]() {
		t = reflect.TypeFor[datedMember]()
	}
	within := textType
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		within = t.Elem()
	} else if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if tagged, _, _ := strings.Cut(field.Tag.Get("json"), ","); tagged == name && name != "" {
				within = field.Type
			}
		}
	}
	if within.Kind() == reflect.Pointer {
		return within.Elem()
	}
	return within
}

// scalarJSON writes a scalar for a field of type t. One that does not suit t stays text, for the decoder to refuse.
func scalarJSON(text string, t reflect.Type) (jsontext.Value, error) {
	zero := reflect.Zero(t)
	number, err := strconv.ParseFloat(text, 64)
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	var flag bool
	switch whole := zero.CanInt() || zero.CanUint(); {
	case isNumber && whole && number != math.Trunc(number):
		return nil, fmt.Errorf("%s is not a whole number", text)
	case isNumber && whole && math.Abs(number) > 1<<53:
		return nil, errors.New(text + " is too large")
	case isNumber && (whole || zero.CanFloat()):
		return strconv.AppendFloat(nil, number, 'f', -1, 64), nil
	case t.Kind() == reflect.Bool && text != "" && yaml.Unmarshal([]byte(text), &flag) == nil:
		return strconv.AppendBool(nil, flag), nil
	}
	return jsontext.AppendQuote(nil, text)
}
