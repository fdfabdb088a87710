package applyfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/events"
)

// decode reads a node by way of JSON, so that a file obeys the same rules as a request.
func decode(node *yaml.Node, into any) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("it must be a mapping of name: value")
	}
	var encoded bytes.Buffer
	if err := writeNode(jsontext.NewEncoder(&encoded), node, reflect.TypeOf(into).Elem(), 0); err != nil {
		return err
	}
	err := json.Unmarshal(encoded.Bytes(), into, json.RejectUnknownMembers(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// The JSON library's error gives the line, and the ledger's error gives a clearer message.
		return atLine(lineOf(node, slices.Collect(semantic.JSONPointer.Tokens())...), events.DecodeStrict(encoded.Bytes(), into))
	}
	return err
}

// writeNode writes node as the JSON of a value of type t.
func writeNode(encoder *jsontext.Encoder, node *yaml.Node, t reflect.Type, depth int) error {
	const deepest = 32
	// Aliases can make a small file endless.
	if encoder.OutputOffset() > events.MaxRequestBytes || depth > deepest {
		return fmt.Errorf("it is past the limit of %s for one request, or holds itself", events.FormatBytes(events.MaxRequestBytes))
	}
	switch node.Kind {
	case yaml.SequenceNode:
		err := encoder.WriteToken(jsontext.BeginArray)
		for i := 0; err == nil && i < len(node.Content); i++ {
			err = writeNode(encoder, resolve(node.Content[i]), typeWithin(t, ""), depth+1)
		}
		return writeUnless(err, encoder, jsontext.EndArray)
	case yaml.MappingNode:
		all, err := members(node, "it")
		err = writeUnless(err, encoder, jsontext.BeginObject)
		for i := 0; err == nil && i < len(all); i++ {
			if err = encoder.WriteToken(jsontext.String(all[i].name)); err == nil {
				err = writeNode(encoder, all[i].value, typeWithin(t, all[i].name), depth+1)
			}
		}
		return writeUnless(err, encoder, jsontext.EndObject)
	default:
		text, err := scalarText(node)
		if err != nil {
			return err
		}
		value, err := scalarJSON(text, t)
		if err != nil {
			return atLine(node.Line, err)
		}
		return encoder.WriteValue(value)
	}
}

// writeUnless returns err if there is one, and otherwise writes token.
func writeUnless(err error, encoder *jsontext.Encoder, token jsontext.Token) error {
	if err != nil {
		return err
	}
	return encoder.WriteToken(token)
}

func scalarText(node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", atLine(node.Line, errors.New("expected one value here"))
	case isNull(node) && node.Value == "":
		return "", atLine(node.Line, errors.New("a value is missing"))
	case isNull(node):
		return "", atLine(node.Line, fmt.Errorf("%s means no value; leave it out, or quote it if it is text", node.Value))
	}
	return node.Value, nil
}
