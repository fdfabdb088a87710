package applyfile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// Definitions is a ledger's sets, declared artifacts and triggers, as a file has them.
type Definitions struct{ root *yaml.Node }

// Export reads the definitions whose names begin with prefix, all at one moment.
// An artifact whose keys were inferred is left out, since applying it would declare it.
func Export(ctx context.Context, c *client.Client, prefix string, asOf client.Moment) (*Definitions, error) {
	head, err := c.Head(ctx, asOf)
	if err != nil {
		return nil, err
	}
	q := client.Query{AsOf: cmp.Or(asOf, client.AtPosition(head.Position)), PageSize: events.MaxLimit}
	sets, artifacts, triggers := newMapping(), newMapping(), newMapping()
	for name, err := range c.Sets(ctx, q) {
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(name, prefix) {
			members, err := client.Collect(c.Members(ctx, name, q))
			if err != nil {
				return nil, err
			}
			addField(sets, name, nodeOf(members))
		}
	}
	for name, err := range c.Artifacts(ctx, prefix, q) {
		var schema events.Schema
		if err == nil {
			schema, err = c.Schema(ctx, name, client.Query{AsOf: q.AsOf})
		}
		if err != nil {
			return nil, err
		}
		if schema.Declared {
			addField(artifacts, name, artifactNode(schema))
		}
	}
	for trigger, err := range c.Triggers(ctx, q) {
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(trigger.Name, prefix) {
			addField(triggers, trigger.Name, triggerNode(trigger.TriggerSpec))
		}
	}
	d := &Definitions{newMapping()}
	addField(d.root, "sets", sets)
	addField(d.root, "artifacts", artifacts)
	addField(d.root, "triggers", triggers)
	return d, nil
}

// WriteYAML gives each member of a set, each key and each input one line, which suits version control.
func (d *Definitions) WriteYAML(w io.Writer) error {
	for section, entries := range fieldsOf(d.root) {
		depth := 3
		if section == "sets" {
			depth = 2
		}
		flowFrom(entries, depth)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(d.root), encoder.Close())
}

// MarshalJSONTo writes the same file as JSON.
func (d *Definitions) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return writeJSON(encoder, d.root)
}

func writeJSON(encoder *jsontext.Encoder, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Tag == textTag {
		return encoder.WriteToken(jsontext.String(node.Value))
	} else if node.Kind == yaml.ScalarNode {
		return encoder.WriteValue(jsontext.Value(node.Value))
	}
	begin, end := jsontext.BeginObject, jsontext.EndObject
	if node.Kind == yaml.SequenceNode {
		begin, end = jsontext.BeginArray, jsontext.EndArray
	}
	err := encoder.WriteToken(begin)
	for i := 0; err == nil && i < len(node.Content); i++ {
		err = writeJSON(encoder, node.Content[i])
	}
	return writeUnless(err, encoder, end)
}

func flowFrom(node *yaml.Node, depth int) {
	if depth == 0 && node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		flowFrom(child, depth-1)
	}
}

func artifactNode(schema events.Schema) *yaml.Node { return withoutFields(nodeOf(schema), "declared") }

// triggerNode leaves out the name, and the fields that have their default.
func triggerNode(spec events.TriggerSpec) *yaml.Node {
	node, usual := nodeOf(spec), []string{"trigger"}
	defaults := map[string]string{}
	for field, value := range fieldsOf(nodeOf(events.TriggerSpec{Output: spec.Output}.WithDefaults())) {
		defaults[field] = flowText(value)
	}
	for field, value := range fieldsOf(node) {
		if field != "output" && defaults[field] == flowText(value) {
			usual = append(usual, field)
		}
	}
	return withoutFields(node, usual...)
}

const textTag = "!!str"

// nodeOf returns a value as its JSON has it, so that a new field of a type needs no word here.
func nodeOf(value any) *yaml.Node {
	text := encode(value)
	node, err := jsonNode(jsontext.NewDecoder(strings.NewReader(text)), &textfile.LineCounter{})
	if err != nil {
		return newMapping()
	}
	return unquoted(node)
}

// unquoted leaves it to the YAML encoder to quote the texts that need it.
func unquoted(node *yaml.Node) *yaml.Node {
	if node.Style == yaml.DoubleQuotedStyle {
		node.Tag = textTag
		// The encoder writes these two in ways that are read back as something else.
		if node.Value != "<<" && !strings.Contains(node.Value, "\n") {
			node.Style = 0
		}
	}
	for _, child := range node.Content {
		unquoted(child)
	}
	return node
}

func newMapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func addField(mapping *yaml.Node, name string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, nodeOf(name), value)
}

// fieldsOf yields the names and values of a mapping, and nothing for any other node.
func fieldsOf(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content) && yield(node.Content[i].Value, node.Content[i+1]); i += 2 {
		}
	}
}

func withoutFields(mapping *yaml.Node, names ...string) *yaml.Node {
	rest := newMapping()
	for name, value := range fieldsOf(mapping) {
		if !slices.Contains(names, name) {
			addField(rest, name, value)
		}
	}
	return rest
}
