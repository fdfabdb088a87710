// Package applyfile reads the sets, declarations and triggers that a team keeps
// in a YAML or JSON file, plans how to make a ledger match them, and writes such files.
package applyfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
	// A set has Members, and any other entry a Request.
	Members []partition.Member
	Request events.Request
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
	if p.places == nil {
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

func (p *Parser) readEntries(section member, kind Kind, read func(member) (Entry, error)) {
	if p.places == nil {
		p.places = map[[2]string]string{}
	}
	p.eachMember(section.value, section.name, func(m member) error {
		id := [2]string{string(kind), m.name}
		if earlier, repeated := p.places[id]; repeated {
			return fmt.Errorf("%s %s is already given at %s", kind, m.name, earlier)
		}
		p.places[id] = p.place(m.line)
		entry, err := read(m)
		if err == nil && entry.Request != nil {
			err = entry.Request.Validate()
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", kind, m.name, err)
		}
		entry.Kind, entry.Name, entry.Place = kind, m.name, p.places[id]
		p.entries = append(p.entries, entry)
		return nil
	})
}

// readSet reads a list of members, or {keys, from}, whose from is for the members that give no dates.
func readSet(set member) (Entry, error) {
	list, usual, err := readSetFields(set.value)
	if err != nil {
		return Entry{}, err
	}
	if list.Kind != yaml.SequenceNode {
		return Entry{}, errors.New("give a list of keys, such as [acme, globex]")
	}
	var listed []partition.Member
	undated := map[string]bool{}
	for _, item := range list.Content {
		m := partition.Member{Spans: partition.Spans{usual}}
		if item = resolve(item); item.Kind == yaml.MappingNode {
			err = decode(item, &m)
		} else if m.Key, err = scalarText(item); undated[m.Key] && err == nil {
			continue
		} else {
			undated[m.Key] = true
		}
		if m.Spans == nil {
			m.Spans = partition.Spans{usual}
		}
		if err == nil {
			err = (&events.KeysAdd{Set: set.name, Members: []partition.Member{m}}).Validate()
		}
		if err != nil {
			return Entry{}, atLine(item.Line, err)
		}
		listed = append(listed, m)
	}
	merged, err := partition.MergeMembers(listed)
	return Entry{Members: merged}, cmp.Or(partition.CheckName("set", set.name), err)
}

func readSetFields(set *yaml.Node) (list *yaml.Node, usual partition.Span, err error) {
	if set.Kind != yaml.MappingNode {
		return set, usual, nil
	}
	fields, err := members(set, "a set")
	list = set
	for i := 0; i < len(fields) && err == nil; i++ {
		switch field := fields[i]; field.name {
		case "keys":
			list = field.value
		case "from":
			var from string
			if from, err = scalarText(field.value); err == nil {
				usual, err = partition.ParseSpan(from, "")
			}
		default:
			err = fmt.Errorf("unknown field %q; the fields are keys and from", field.name)
		}
		if err != nil {
			err = atLine(fields[i].line, err)
		}
	}
	return list, usual, err
}

func readArtifact(artifact member) (Entry, error) {
	// A file says all there is to say, so what it leaves out is cleared.
	declare := &events.Declare{Description: new(""), Owner: new("")}
	if err := decode(artifact.value, declare); err != nil {
		return Entry{}, err
	}
	if declare.ID != "" || declare.Artifact != "" && declare.Artifact != artifact.name {
		return Entry{}, errors.New("leave the fields id and artifact out")
	}
	// The keys are checked one at a time, so that an error can name its line.
	for _, name := range declare.Keys.Names() {
		if err := (partition.Schema{name: declare.Keys[name]}).Check(); err != nil {
			return Entry{}, atLine(lineOf(artifact.value, "keys", name), err)
		}
	}
	declare.Artifact = artifact.name
	return Entry{Request: declare}, nil
}

func readTrigger(trigger member) (Entry, error) {
	var spec events.TriggerSpec
	if err := decode(trigger.value, &spec); err != nil {
		return Entry{}, err
	}
	if spec.Name != "" && spec.Name != trigger.name {
		return Entry{}, fmt.Errorf("it is also named %q; leave the field trigger out", spec.Name)
	}
	spec.Name = trigger.name
	return Entry{Request: &events.TriggerSet{TriggerSpec: spec}}, nil
}
