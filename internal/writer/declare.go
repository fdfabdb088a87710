package writer

import (
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (g *Group) declare(d *events.Declare) (events.Verdict, error) {
	artifact := g.View().FindArtifact(d.Artifact)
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

	if artifact == nil || !artifact.Fixed() {
		event.Displaces = artifact != nil && len(d.Keys) > 0 && g.tx.Versions(artifact) > 0
		return g.accept(event)
	}
	fixed, err := artifact.Definition()
	if err != nil {
		return events.Verdict{}, err
	}
	same := fixed.Equal(wanted)
	if same && artifact.Declared {
		first, err := g.View().EventOf(artifact, artifact.Since)
		if err != nil {
			return events.Verdict{}, err
		}
		return repeat(first), nil
	}
	if !same {
		if err := checkChange(d, fixed, wanted); err != nil {
			return events.Verdict{}, err
		}
	}
	return g.accept(event)
}

func checkChange(d *events.Declare, fixed, wanted *partition.Definition) error {
	refusal := fixed.CheckAmend(wanted)
	switch {
	case d.Amend && refusal != nil:
		return events.Conflict("amend %s: %v", d.Artifact, refusal)
	case d.Amend:
		return nil
	case refusal == nil:
		return events.Conflict("declare %s: keys are fixed to %s; set amend to change their allowed values", d.Artifact, fixed)
	default:
		return events.Conflict("declare %s: keys are fixed to %s; use a new name for other keys", d.Artifact, fixed)
	}
}
