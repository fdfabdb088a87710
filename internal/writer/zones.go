package writer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// A ledger's windows follow the zone rules in its own history. This file is the
// only place where a host's zone data enters that history.

// readHostZone is a variable so that one test process can stand for hosts with different data.
var readHostZone = partition.HostZone

// hostRecord is a record of this host's rules for a zone.
func hostRecord(name string) (events.ZoneRecord, error) {
	rules, release, err := readHostZone(name)
	if err != nil {
		return events.ZoneRecord{}, err
	}
	return events.ZoneRecord{Name: name, Rules: rules, Source: events.Hash([]byte(rules.String()))[:16], Release: release}, nil
}

// zonesFor returns the rules for a declaration's keys, and a record for each zone that is new to the ledger.
func (g *Group) zonesFor(d *events.Declare, artifact *index.Artifact) (zones partition.Zones, unrecorded []events.ZoneRecord, err error) {
	if zones, err = g.View().ZonesFor(artifact, d.Keys); err != nil {
		return nil, nil, err
	}
	for _, key := range d.Keys.Names() {
		for _, name := range d.Keys[key].Timezones() {
			if zones[name] != nil {
				continue
			}
			record, err := hostRecord(name)
			if err != nil {
				return nil, nil, events.Malformed("declare %s: key %s: %v", d.Artifact, key, err)
			}
			zones[name], unrecorded = record.Rules, append(unrecorded, record)
		}
	}
	return zones, unrecorded, nil
}

// RecordZones opens a term, before [Writer.Run] and before triggers read any window.
func (w *Writer) RecordZones(ctx context.Context) error {
	return w.runGroup(ctx, &job{ctx: ctx, work: (*Group).recordZones, done: make(chan error, 1)})
}

// AssumeZones gives an index that has no writer, such as that of a replayed
// backup, the rules that a writer would record for the zones that have none.
func AssumeZones(ix *index.Index) error {
	g := newGroup(ix.Begin(), SystemClock())
	defer g.tx.Abort()
	err := g.recordZones()
	g.tx.BackdateZones()
	return err
}

// recordZones records the rules of the zones that an earlier
// release used without a record, and updates those for which this host has newer ones.
func (g *Group) recordZones() error {
	artifacts, err := g.View().AllArtifacts()
	if err != nil {
		return err
	}
	users := map[string][]string{}
	for _, a := range artifacts {
		for _, zone := range a.Keys.Timezones() {
			users[zone] = append(users[zone], a.Name)
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(users)) {
		if err := g.asLedger(func() error { return g.recordZone(zone, users[zone]) }); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) recordZone(zone string, artifacts []string) error {
	record, unknown := hostRecord(zone)
	if unknown != nil {
		return nil // A host that lacks the zone has nothing to add to the history.
	}
	history, err := g.View().ZoneRecords(zone, 0)
	if err != nil || history != nil && !g.isNews(record, history) {
		return err
	}
	users := make([]*zoneUser, len(artifacts))
	for i, name := range artifacts {
		if users[i], err = g.zoneUser(name, record); err != nil {
			return err
		}
	}
	host := record.Rules
	var rulesFor func(current *partition.ZoneRules, users ...*zoneUser) *partition.ZoneRules
	if history == nil {
		rulesFor = func(_ *partition.ZoneRules, users ...*zoneUser) *partition.ZoneRules { return corrected(host, users) }
		record.Rules = rulesFor(nil, users...)
	} else {
		rulesFor = func(current *partition.ZoneRules, users ...*zoneUser) *partition.ZoneRules {
			return g.updated(current, host, users)
		}
		record.From, record.Rules = g.Now, rulesFor(history[0].Rules, users...)
	}

	// An artifact whose windows the ledger's rules cannot hold gets rules of its own.
	for _, user := range users {
		if !slices.Contains(user.OwnZones, zone) && user.keepsWindows(record.Rules) {
			continue
		}
		own, current := record, user.Recorded[zone]
		if own.Own, own.Rules = true, rulesFor(current, user); current != nil && !user.keepsWindows(own.Rules) {
			own.Rules = current
		}
		if err := g.emitZone(user.Artifact, own); err != nil {
			return err
		}
	}
	return g.emitZone(users[0].Artifact, record)
}

// isNews reports whether a host's rules change the future, unless they are known
// to be older or have been recorded before. So hosts that differ never take turns.
func (g *Group) isNews(host events.ZoneRecord, history []events.ZoneRecord) bool {
	for _, earlier := range history {
		if earlier.Source == host.Source && earlier.Release == host.Release || partition.OlderRelease(host.Release, earlier.Release) {
			return false
		}
	}
	current := history[0]
	return current.Source != host.Source && !current.Rules.Updated(host.Rules, g.Now, nil).Equal(current.Rules)
}

// emitZone repeats an artifact's declaration, which lets a reader of format 1 pass over the record.
func (g *Group) emitZone(a *index.Artifact, record events.ZoneRecord) error {
	event := &events.Event{Type: events.KindDeclare}
	event.Artifact, event.Schema, event.Zones = a.Name, &a.Schema, []events.ZoneRecord{record}
	return g.Emit(event)
}

// zoneUser is an artifact with the windows of one zone that have landed in it or had a run.
type zoneUser struct {
	*index.Artifact
	zone    string
	windows []usedWindow
}

type usedWindow struct {
	partition.Coord
	dimension *partition.Dimension
	// landed is where the window last landed, or 0 if it is that of a run.
	landed uint64
}

// zoneUser reads the windows by the artifact's recorded rules, or else by the host's.
func (g *Group) zoneUser(name string, host events.ZoneRecord) (*zoneUser, error) {
	user := &zoneUser{Artifact: g.View().FindArtifact(name), zone: host.Name}
	recorded := user.Recorded[host.Name]
	definition, unreadable := user.load(cmp.Or(recorded, host.Rules))
	if unreadable != nil {
		return user, nil // Its start or end never happens under these rules, so it has no windows to compare.
	}
	for i, dim := range definition.Dims() {
		if dim.Spec().Timezone != host.Name {
			continue
		}
		err := g.View().UsedWindows(user.Artifact, i, func(c partition.Coord, landed uint64) {
			if recorded != nil {
				c, _ = dim.Parse(c.Text) // An unreadable text has no window, and is left out below.
			}
			if !c.Window.Start.IsZero() {
				user.windows = append(user.windows, usedWindow{c, dim, landed})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return user, nil
}

func (u *zoneUser) load(rules *partition.ZoneRules) (*partition.Definition, error) {
	zones := partition.Zones{}
	maps.Copy(zones, u.Recorded)
	zones[u.zone] = rules
	return zones.Load(u.Keys)
}

func (u *zoneUser) keepsWindows(rules *partition.ZoneRules) bool {
	definition, err := u.load(rules)
	return err == nil && !slices.ContainsFunc(u.windows, func(w usedWindow) bool {
		return !definition.Dims()[definition.Index(w.Name)].Holds(w.Coord)
	})
}

// corrected is the host's rules, made to agree with the windows that the history holds.
func corrected(host *partition.ZoneRules, users []*zoneUser) *partition.ZoneRules {
	var windows []usedWindow
	for _, user := range users {
		windows = append(windows, user.windows...)
	}
	slices.SortStableFunc(windows, func(a, b usedWindow) int { return cmp.Compare(a.landed, b.landed) })
	var observations []partition.Observation
	for _, w := range windows {
		observations = append(observations, w.dimension.Observe(w.Coord)...)
	}
	return host.Corrected(observations)
}

// updated is the current rules for the past and for the windows in use, and the host's for the rest.
func (g *Group) updated(current, host *partition.ZoneRules, users []*zoneUser) *partition.ZoneRules {
	var kept []partition.Window
	for _, user := range users {
		for _, w := range user.windows {
			if w.Window.End.After(g.Now) {
				kept = append(kept, w.Window)
			}
		}
	}
	return current.Updated(host, g.Now, kept)
}
