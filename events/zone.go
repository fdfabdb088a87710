package events

import (
	"slices"
	"time"

	"github.com/partledger/partledger/partition"
)

// ZoneRecord gives a time zone its rules from its event on. The first record of
// a zone also holds for the events before it.
type ZoneRecord struct {
	Name  string               `json:"name"`
	Rules *partition.ZoneRules `json:"rules"`
	// Source is a hash of the rules that the writer's host had, and Release names their zone data if that is known.
	Source  string `json:"source"`
	Release string `json:"release,omitzero"`
	// From is set on an update. Rules says the same as the record before it up to that time.
	From time.Time `json:"from,omitzero"`
	// Own marks rules for the event's artifact alone, which later records for the whole ledger leave as they are.
	Own bool `json:"own,omitzero"`
}

func (z ZoneRecord) lacksRules() bool { return z.Rules == nil }

// LedgerActor is the actor of the events that nobody asked for.
const LedgerActor = "ledger"

// OnlyRecordsZones reports whether the event is a declare that the ledger
// repeated to record the rules of zones. It changes no keys.
func (e *Event) OnlyRecordsZones() bool { return len(e.Zones) > 0 && e.Actor == LedgerActor }

// updatesZone reports whether the event changes rules. A reader that ignored it would work out other windows.
func (e *Event) updatesZone() bool {
	return slices.ContainsFunc(e.Zones, func(z ZoneRecord) bool { return !z.From.IsZero() })
}
