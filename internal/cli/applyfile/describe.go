package applyfile

import (
	"context"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// describe compares what the ledger has with the events that the plan would add,
// so it also shows what the ledger decides, such as the date on which a member ends.
func (p *planner) describe(ctx context.Context) error {
	for _, entry := range p.entries {
		change := Change{Action: Unchanged, Kind: entry.Kind, Name: entry.Name}
		if outcomes := p.outcomes[[2]string{string(entry.Kind), entry.Name}]; outcomes != nil {
			before, after, existed, err := p.sides(ctx, entry, outcomes)
			if err != nil {
				return err
			}
			change.Removed, change.Added = without(before, after), without(after, before)
			if change.Action = Create; existed {
				change.Action = Amend
			}
			if existed && len(change.Removed)+len(change.Added) == 0 {
				change.Removed, change.Added = reordered(before, after)
			}
		}
		p.Changes = append(p.Changes, change)
	}
	for _, s := range p.steps {
		if remove, removes := s.request.(*events.TriggerRemove); removes {
			p.Changes = append(p.Changes, Change{Action: Remove, Kind: Trigger, Name: remove.Trigger, Removed: linesOf(triggerNode(p.triggers[remove.Trigger]))})
		}
	}
	p.Changes = append(p.Changes, p.unlisted...)
	return nil
}

// sides describes an entry as it is and as it would be.
func (p *planner) sides(ctx context.Context, entry Entry, outcomes []events.Event) (before, after []string, existed bool, err error) {
	switch entry.Kind {
	case Set:
		before, after = memberLines(p.sets[entry.Name], outcomes)
		return before, after, len(p.sets[entry.Name]) > 0, nil
	case Trigger:
		now := outcomes[0].Definition.TriggerSpec
		if old, known := p.triggers[entry.Name]; known {
			return linesOf(nodeOf(old)), linesOf(nodeOf(now)), true, nil
		}
		return nil, linesOf(triggerNode(now)), false, nil
	case Artifact:
	}
	old, err := p.client.Schema(ctx, entry.Name, client.Query{})
	if client.IsNotFound(err) {
		return nil, schemaLines(*outcomes[0].Schema), false, nil
	}
	return schemaLines(old), schemaLines(*outcomes[0].Schema), true, err
}

func without(lines, others []string) (rest []string) {
	other := make(map[string]bool, len(others))
	for _, line := range others {
		other[line] = true
	}
	for _, line := range lines {
		if !other[line] {
			rest = append(rest, line)
		}
	}
	return rest
}

// reordered returns the stretch in which two lists of the same lines differ.
func reordered(before, after []string) (removed, added []string) {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return before, after
}

func memberLines(old map[string]partition.Member, outcomes []events.Event) (before, after []string) {
	for _, event := range outcomes {
		for _, key := range event.Keys {
			if member, known := old[key]; known {
				before = append(before, memberText(member))
			}
		}
		members, _ := event.SetChange()
		for _, member := range members {
			after = append(after, memberText(member))
		}
	}
	return before, after
}

// memberText quotes a key whose ends would not show.
func memberText(member partition.Member) string {
	if member.Key != strings.TrimSpace(member.Key) {
		member.Key = strconv.Quote(member.Key)
	}
	return member.String()
}

// schemaLines gives a line to each key, and to each item of a key's lists.
func schemaLines(schema events.Schema) (lines []string) {
	for _, name := range schema.Keys.Names() {
		spec := schema.Keys[name]
		var items []string
		for _, member := range spec.Members() {
			items = append(items, name+": "+memberText(member))
		}
		line := name + "=" + string(spec.Kind)
		for field, value := range fieldsOf(nodeOf(spec.WithMembers(nil))) {
			if value.Kind == yaml.SequenceNode {
				for _, item := range value.Content {
					items = append(items, name+": "+field+" "+flowText(item))
				}
			} else if field != "kind" {
				line += "," + field + "=" + flowText(value)
			}
		}
		lines = append(append(lines, line), items...)
	}
	if !schema.Declared {
		lines = append(lines, "(not declared)")
	}
	return append(lines, linesOf(withoutFields(artifactNode(schema), "keys"))...)
}

// linesOf gives a line to each field of a mapping, and to each item of a field that is a list.
func linesOf(mapping *yaml.Node) (lines []string) {
	for field, value := range fieldsOf(mapping) {
		items := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			items = value.Content
		}
		for _, item := range items {
			lines = append(lines, field+" "+flowText(item))
		}
	}
	return lines
}

// flowText writes a value on one line, for people.
func flowText(node *yaml.Node) string {
	var items []string
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			items = append(items, flowText(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	if node.Kind == yaml.MappingNode {
		for field, value := range fieldsOf(node) {
			items = append(items, field+": "+flowText(value))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return node.Value
}
