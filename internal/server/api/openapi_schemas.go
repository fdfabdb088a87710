package api

import (
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// bodies names the bodies that the OpenAPI files refer to, apart from requests
// and from the types that these or requests hold, which are found by their Go names.
var bodies = map[string]any{
	"Problem": events.Problem{}, "Rejection": rejection{}, "CloudEvent": cloudEvent{}, "DimensionSpec": partition.Spec{},
	"Coverage": events.Coverage{}, "Explanation": events.Explanation{}, "Lineage": events.Lineage{}, "SetKey": setKey{},
	"File": storedFile{}, "Reclaimed": events.Reclaimed{}, "Restore": events.Restore{},
	"BackfillSpec": events.BackfillStart{}, "Caller": callerRights{}, "ReadSelection": readSelection{},

	"TextPage": events.Page[string]{}, "EventPage": events.Page[events.Event]{}, "VerdictPage": events.BatchAnswer{},
	"ChangePage": events.Page[events.Change]{}, "VersionPage": events.Page[events.Version]{}, "SlotPage": events.Page[events.Slot]{},
	"TriggerPage": events.Page[events.Trigger]{}, "RunPage": events.Page[events.Run]{}, "BackfillPage": events.Page[events.Backfill]{},
	"LatePage": events.Page[events.LateSlot]{}, "ConcernPage": events.Page[events.Concern]{}, "Why": events.Why{},
	"WaiverPage": events.Page[events.Waiver]{}, "Landing": events.Landing{}, "AnswerPage": events.Page[pathAnswer]{},
	"MemberPage": events.Page[partition.Member]{}, "TokenPage": events.Page[events.AccessToken]{},
}

type object = map[string]any

// schemaSet derives OpenAPI 3.0 schemas from Go types. The libraries for this
// write JSON Schema's null types, inline every struct and refuse recursive ones.
type schemaSet struct {
	// written is what openapi/schemas.yaml says, by name. An entry with a type or
	// a choice of types is whole; any other adds to the schema of its Go type.
	written object
	derived object
}

func deriveSchemas(written object) object {
	s := schemaSet{written: written, derived: object{}}
	for name, body := range bodies {
		s.define(name, reflect.TypeOf(body))
	}
	var requests []any
	for _, kind := range events.RequestKinds {
		t := reflect.TypeOf(kind.NewRequest()).Elem()
		requests = append(requests, s.define(t.Name(), t))
		schema := s.derived[t.Name()].(object)
		schema["properties"].(object)["type"] = object{"type": "string", "enum": []any{kind}}
		schema["required"] = append(schema["required"].([]any), "type")
	}
	s.derived["Request"] = object{"oneOf": requests}
	for name, schema := range written {
		if s.isWhole(name) {
			s.derived[name] = schema
		}
	}
	return s.derived
}

func (s schemaSet) isWhole(name string) bool {
	schema, _ := s.written[name].(object)
	return schema["type"] != nil || schema["oneOf"] != nil || schema["anyOf"] != nil
}

// define gives a struct's schema a name, and returns a reference to it.
func (s schemaSet) define(name string, t reflect.Type) object {
	if s.derived[name] == nil && !s.isWhole(name) {
		schema := object{"type": "object", "properties": object{}}
		s.derived[name] = schema // before its members, which may refer to it
		s.addMembers(schema, t)
		additions, _ := s.written[name].(object)
		merge(schema, additions)
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (s schemaSet) addMembers(schema object, t reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			s.addMembers(schema, field.Type)
		case name != "-" && field.IsExported():
			schema["properties"].(object)[name] = s.of(field.Type)
			if !strings.Contains(options, "omit") {
				required, _ := schema["required"].([]any)
				schema["required"] = append(required, name)
			}
		}
	}
}

func (s schemaSet) of(t reflect.Type) object {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[[]byte]():
		return object{"type": "string", "format": "byte"}
	case t == reflect.TypeFor[jsontext.Value]():
		return object{}
	case t.Kind() == reflect.Struct || s.isWhole(t.Name()):
		return s.define(t.Name(), t)
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem())
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case zero.CanInt() || zero.CanUint():
		return object{"type": "integer", "format": "int64"}
	case zero.CanFloat():
		return object{"type": "number"}
	default:
		return object{"type": "string"}
	}
}

// merge adds to a schema. Objects other than references are merged, and any other value is replaced.
func merge(schema, additions object) {
	for name, addition := range additions {
		inner, isObject := schema[name].(object)
		if more, bothAre := addition.(object); isObject && bothAre && more["$ref"] == nil {
			merge(inner, more)
		} else {
			schema[name] = addition
		}
	}
}
