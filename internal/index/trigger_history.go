package index

import "github.com/partledger/partledger/events"

// Definitions returns each definition that a trigger has had, newest first.
func (v View) Definitions(name string) (all []*events.Trigger) {
	for t := v.findTrigger(name); t != nil; t = t.previous {
		if t.Definition != nil && t.Definition.Position == t.Since {
			all = append(all, t.Definition)
		}
	}
	return all
}
