package applyfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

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
	if err := writeNode(jsontext.NewEncoder(&encoded), node, nil); err != nil {
		return err
	}
	err := json.Unmarshal(encoded.Bytes(), into, json.RejectUnknownMembers(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		// The JSON library's error gives the line, and the ledger's error gives a clearer message.
		return atLine(lineOf(node, slices.Collect(semantic.JSONPointer.Tokens())...), events.DecodeStrict(encoded.Bytes(), into))
	}
	return err
}

// writeNode writes node, which lies at path within its entry, as JSON.
func writeNode(encoder *jsontext.Encoder, node *yaml.Node, path []string) error {
	const deepest = 32
	// Aliases can make a small file endless.
	if encoder.OutputOffset() > events.MaxRequestBytes || len(path) > deepest {
		return fmt.Errorf("it is past the limit of %s for one request, or holds itself", events.FormatBytes(events.MaxRequestBytes))
	}
	switch node.Kind {
	case yaml.SequenceNode:
		err := encoder.WriteToken(jsontext.BeginArray)
		for i := 0; err == nil && i < len(node.Content); i++ {
			err = writeNode(encoder, resolve(node.Content[i]), append(path, strconv.Itoa(i)))
		}
		return writeUnless(err, encoder, jsontext.EndArray)
	case yaml.MappingNode:
		all, err := members(node, "it")
		err = writeUnless(err, encoder, jsontext.BeginObject)
		for i := 0; err == nil && i < len(all); i++ {
			if err = encoder.WriteToken(jsontext.String(all[i].name)); err == nil {
				err = writeNode(encoder, all[i].value, append(path, all[i].name))
			}
		}
		return writeUnless(err, encoder, jsontext.EndObject)
	default:
		text, err := scalarText(node)
		if err != nil {
			return err
		}
		return encoder.WriteValue(scalarJSON(text, path))
	}
}

// writeUnless returns err if there is one, and otherwise writes token.
func writeUnless(err error, encoder *jsontext.Encoder, token jsontext.Token) error {
	if err != nil {
		return err
	}
	return encoder.WriteToken(token)
}

// scalarJSON keeps a scalar as the text that was typed (007, 1.10, no and
// 2026-08-02 are all keys) except in the few fields that are not text.
func scalarJSON(text string, path []string) jsontext.Value {
	switch typeOfField(path) {
	case numberField:
		if number := jsontext.Value(text); number.IsValid() && number.Kind() == '0' {
			return number
		}
	case boolField:
		var flag bool
		if yaml.Unmarshal([]byte(text), &flag) == nil {
			return strconv.AppendBool(nil, flag)
		}
	case textField:
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // the file is valid UTF-8
	return quoted
}

type fieldType int

const (
	textField fieldType = iota
	numberField
	boolField
)

func typeOfField(path []string) fieldType {
	field, parent := path[len(path)-1], ""
	if len(path) > 1 {
		parent = path[len(path)-2]
	}
	is := func(names ...string) bool { return slices.Contains(names, field) }
	switch {
	case len(path) == 1 && is("amend"), len(path) == 3 && path[0] == "inputs" && is("optional"):
		return boolField
	case len(path) == 1 && is("attempts", "concurrency", "lease_seconds", "backoff_seconds", "delay_seconds"),
		len(path) == 3 && path[0] == "keys" && is("seconds"),
		parent == "mapping" && is("offset", "from", "to"):
		return numberField
	}
	return textField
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
