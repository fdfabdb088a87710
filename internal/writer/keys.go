package writer

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
)

// addKeys leaves a key that the set has as it is, unless the request names another From.
func (g *Group) addKeys(k *events.KeysAdd) (events.Verdict, error) {
	from, err := k.FromTime()
	if err != nil {
		return events.Verdict{}, events.Malformed("%v", err)
	}
	event := &events.Event{Type: events.KindKeysAdd, Detail: events.Detail{Set: k.Set, From: from}}
	return g.changeKeys(event, k.Keys, func(present bool, since time.Time) bool {
		return !present || k.From != "" && !since.Equal(from)
	})
}

func (g *Group) removeKeys(k *events.KeysRemove) (events.Verdict, error) {
	event := &events.Event{Type: events.KindKeysRemove, Detail: events.Detail{Set: k.Set}}
	return g.changeKeys(event, k.Keys, func(present bool, _ time.Time) bool { return present })
}

func (g *Group) changeKeys(event *events.Event, keys []string, changes func(present bool, since time.Time) bool) (events.Verdict, error) {
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		since, present, err := g.View().Member(event.Set, key)
		if err != nil {
			return events.Verdict{}, err
		}
		if changes(present, since) {
			event.Keys = append(event.Keys, key)
		}
	}
	if event.Keys != nil {
		return g.accept(event)
	}
	changed, err := g.View().SetChanged(event.Set)
	return events.Verdict{Status: events.Unchanged, Position: changed}, err
}
