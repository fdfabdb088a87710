// Package applyfile reads the sets, declarations and triggers that a team keeps
// in a YAML or JSON file, and turns them into requests.
package applyfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 16 << 20

// Kind is what an entry is about.
type Kind string

// The kinds, in the order in which they are applied.
const (
	Set      Kind = "set"
	Artifact Kind = "artifact"
	Trigger  Kind = "trigger"
)

// Entry is one set, artifact or trigger.
type Entry struct {
	Kind  Kind
	Name  string
	Place string // file and line
	// Requests has one item, unless the entry is a set that is too large for one request.
	Requests []events.Request
}

// Parser gathers the entries of any number of files.
type Parser struct {
	file    string
	entries []Entry
	places  map[[2]string]string // by kind and name
	faults  textfile.Faults
}

// Add reads one file of at most [MaxBytes]. Its faults are kept for [Parser.Entries].
func (p *Parser) Add(file string, text []byte) {
	p.file = file
	documents, err := parseDocuments(text)
	if err != nil {
		p.fail(err)
		return
	}
	for _, document := range documents {
		p.eachMember(document, "the file", p.readSection)
	}
}

// Entries returns sets, then artifacts, then triggers, or else every fault found.
func (p *Parser) Entries() ([]Entry, error) {
	if err := p.faults.Err(); err != nil {
		return nil, err
	}
	if len(p.entries) == 0 {
		return nil, fmt.Errorf("%s holds no sets, artifacts or triggers", p.file)
	}
	order := []Kind{Set, Artifact, Trigger}
	slices.SortStableFunc(p.entries, func(a, b Entry) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return p.entries, nil
}

func (p *Parser) place(line int) string { return fmt.Sprintf("%s:%d", p.file, line) }

func (p *Parser) fail(err error) {
	if located, ok := errors.AsType[*lineError](err); ok {
		p.faults.Add(p.place(located.line), err)
	} else {
		p.faults.Add(p.file, err)
	}
}

// eachMember goes on after a fault, so that the user sees all the faults of a file at once.
func (p *Parser) eachMember(node *yaml.Node, what string, read func(member) error) {
	if isNull(node) {
		return
	}
	all, err := members(node, what)
	if err != nil {
		p.fail(err)
	}
	for _, m := range all {
		if err := read(m); err != nil {
			p.fail(atLine(m.line, err))
		}
	}
}

func (p *Parser) readSection(section member) error {
	switch section.name {
	case "sets":
		p.readEntries(section, Set, readSet)
	case "artifacts":
		p.readEntries(section, Artifact, readArtifact)
	case "triggers":
		p.readEntries(section, Trigger, readTrigger)
	default:
		if !strings.HasPrefix(section.name, "x-") { // a home for anchors
			return fmt.Errorf("unknown section %q; the sections are sets, artifacts and triggers", section.name)
		}
	}
	return nil
}

func (p *Parser) readEntries(section member, kind Kind, read func(member) ([]events.Request, error)) {
	if p.places == nil {
		p.places = map[[2]string]string{}
	}
	p.eachMember(section.value, section.name, func(m member) error {
		id := [2]string{string(kind), m.name}
		if earlier, repeated := p.places[id]; repeated {
			return fmt.Errorf("%s %s is already given at %s", kind, m.name, earlier)
		}
		p.places[id] = p.place(m.line)
		requests, err := read(m)
		for i := 0; err == nil && i < len(requests); i++ {
			err = requests[i].Validate()
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", kind, m.name, err)
		}
		p.entries = append(p.entries, Entry{Kind: kind, Name: m.name, Place: p.places[id], Requests: requests})
		return nil
	})
}

// readSet reads a list of keys, or {keys, from}.
func readSet(set member) ([]events.Request, error) {
	list, from := set.value, ""
	if list.Kind == yaml.MappingNode {
		fields, err := members(set.value, "a set")
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			switch field.name {
			case "keys":
				list = field.value
			case "from":
				from, err = scalarText(field.value)
			default:
				err = atLine(field.line, fmt.Errorf("unknown field %q; the fields are keys and from", field.name))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if list.Kind != yaml.SequenceNode {
		return nil, errors.New("give a list of keys, such as [acme, globex]")
	}
	keys := make([]string, len(list.Content))
	for i, item := range list.Content {
		var err error
		if keys[i], err = scalarText(resolve(item)); err != nil {
			return nil, err
		}
	}
	return client.KeyRequests(keys, func(part []string) events.Request {
		return &events.KeysAdd{Set: set.name, Keys: part, From: from}
	}), nil
}

func readArtifact(artifact member) ([]events.Request, error) {
	var fields struct {
		Keys  partition.Schema `json:"keys"`
		Amend bool             `json:"amend"`
	}
	if err := decode(artifact.value, &fields); err != nil {
		return nil, err
	}
	// The keys are checked one at a time, so that an error can name its line.
	for _, name := range fields.Keys.Names() {
		if err := (partition.Schema{name: fields.Keys[name]}).Check(); err != nil {
			return nil, atLine(lineOf(artifact.value, "keys", name), err)
		}
	}
	return []events.Request{&events.Declare{Artifact: artifact.name, Keys: fields.Keys, Amend: fields.Amend}}, nil
}

func readTrigger(trigger member) ([]events.Request, error) {
	var spec events.TriggerSpec
	if err := decode(trigger.value, &spec); err != nil {
		return nil, err
	}
	if spec.Name != "" && spec.Name != trigger.name {
		return nil, fmt.Errorf("it is also named %q; leave the field trigger out", spec.Name)
	}
	spec.Name = trigger.name
	return []events.Request{&events.TriggerSet{TriggerSpec: spec}}, nil
}
