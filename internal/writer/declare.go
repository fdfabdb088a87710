package writer

import (
	"cmp"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

func (g *Group) declare(d *events.Declare) (events.Verdict, error) {
	artifact := g.View().FindArtifact(d.Artifact)
	if err := checkInUse(events.KindDeclare, artifact); err != nil {
		return events.Verdict{}, err
	}
	zones, unrecorded, err := g.zonesFor(d, artifact)
	if err != nil {
		return events.Verdict{}, err
	}
	load := zones.Load // Validate has tried the formats of keys in UTC.
	if len(zones) > 0 {
		load = zones.Compile
	}
	wanted, err := load(d.Keys)
	if err != nil {
		return events.Verdict{}, events.Malformed("declare %s: %v", d.Artifact, err)
	}
	event := &events.Event{Type: events.KindDeclare}
	event.Artifact, event.Schema, event.Zones = d.Artifact, &events.Schema{Keys: wanted.Schema(), Declared: true}, unrecorded
	redescribed := describe(event.Schema, d, artifact)

	if artifact == nil || !artifact.Fixed() {
		event.Displaces = artifact != nil && len(d.Keys) > 0 && g.tx.Versions(artifact) > 0
		return g.accept(event)
	}
	fixed, err := artifact.Definition()
	if err != nil {
		return events.Verdict{}, err
	}
	if refusal := fixed.CheckAmend(wanted); refusal != nil {
		if event.Replaces = d.Amend && g.tx.Versions(artifact) == 0; event.Replaces {
			return g.accept(event)
		}
		if d.Amend {
			return events.Verdict{}, events.Conflict("amend %s: %v, while it has versions that are not deleted", d.Artifact, refusal)
		}
		return events.Verdict{}, events.Conflict("declare %s: keys are fixed to %s; use a new name for other keys", d.Artifact, fixed)
	}
	if !fixed.Equal(wanted) {
		if event.Schema.Keys, err = g.withRetired(artifact, event.Schema.Keys); err != nil {
			return events.Verdict{}, err
		}
		if wanted, err = zones.Load(event.Schema.Keys); err != nil {
			return events.Verdict{}, err
		}
	}
	switch same := fixed.Equal(wanted); {
	case !same && !d.Amend:
		return events.Verdict{}, events.Conflict("declare %s: keys are fixed to %s; set amend to change their allowed values", d.Artifact, fixed)
	case !same || !artifact.Declared:
		return g.accept(event)
	case redescribed:
		event.Schema.Keys = artifact.Keys
		return g.accept(event)
	}
	first, err := g.View().EventOf(artifact, artifact.Since)
	if err != nil {
		return events.Verdict{}, err
	}
	return repeat(first), nil
}

// describe gives a schema the description and owner that a request states, or
// else those that the artifact has. It reports whether either is new.
func describe(schema *events.Schema, d *events.Declare, artifact *index.Artifact) bool {
	var old events.Schema
	if artifact != nil {
		old = artifact.Schema
	}
	schema.Description, schema.Owner = *cmp.Or(d.Description, &old.Description), *cmp.Or(d.Owner, &old.Owner)
	return schema.Description != old.Description || schema.Owner != old.Owner
}
