package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// zoneReplay follows which rules each artifact's time zones have.
type zoneReplay struct {
	shared partition.Zones
	// named has the zones of each artifact's keys, and own the rules recorded for one artifact alone.
	named map[string][]string
	own   map[zoneOf]*partition.ZoneRules
}

type zoneOf struct{ zone, artifact string }

func (z zoneOf) key() []byte { return []byte(z.zone + " in " + z.artifact) }

func (z *zoneReplay) rules(of zoneOf) *partition.ZoneRules {
	return cmp.Or(z.own[of], z.shared[of.zone])
}

// applyZones notes the rules that a declare gives to its own artifact, and to the others in its zones.
func (r *replay) applyZones(e *events.Event) {
	z := &r.zones
	if z.named == nil {
		z.shared, z.named, z.own = partition.Zones{}, map[string][]string{}, map[zoneOf]*partition.ZoneRules{}
	}
	note := func(of zoneOf) {
		var value []byte
		if !slices.Contains(z.named[of.artifact], of.zone) {
			delete(z.own, of)
		} else if rules := z.rules(of); rules != nil {
			value = []byte(rules.String())
		}
		r.note(fromLog, zoneTable, of.key(), value, e.Position)
	}
	former := z.named[e.Artifact]
	if z.named[e.Artifact] = e.Schema.Keys.Timezones(); z.named[e.Artifact] == nil {
		delete(z.named, e.Artifact)
	}
	for _, record := range e.Zones {
		if record.Own {
			z.own[zoneOf{record.Name, e.Artifact}] = record.Rules
			continue
		}
		z.shared[record.Name] = record.Rules
		for artifact, zones := range z.named {
			if slices.Contains(zones, record.Name) {
				note(zoneOf{record.Name, artifact})
			}
		}
	}
	for _, zone := range slices.Concat(former, z.named[e.Artifact]) {
		note(zoneOf{zone, e.Artifact})
	}
}

// askZones leaves out a zone that the log has no rules for. A server that replays an old backup assumes some.
func (q *serverCheck) askZones(ctx context.Context, artifact string) error {
	recorded := slices.DeleteFunc(slices.Clone(q.zones.named[artifact]), func(zone string) bool { return q.zones.rules(zoneOf{zone, artifact}) == nil })
	if len(recorded) == 0 {
		return nil
	}
	zones, err := q.client.Zones(ctx, artifact, client.Query{AsOf: q.query.AsOf})
	for _, zone := range recorded {
		if rules := zones[zone]; rules != nil {
			q.answer(zoneTable, zoneOf{zone, artifact}.key(), []byte(rules.String()))
		}
	}
	return err
}
