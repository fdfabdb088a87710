package writer

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

func (g *Group) addKeys(k *events.KeysAdd) (events.Verdict, error) {
	from, err := k.FromTime()
	if err != nil {
		return events.Verdict{}, events.Malformed("%v", err)
	}
	members, err := partition.MergeMembers(k.Members)
	if err != nil {
		return events.Verdict{}, events.Malformed("members: %v", err)
	}
	keys, stated := slices.Clone(k.Keys), map[string]partition.Spans{}
	for _, member := range members {
		keys, stated[member.Key] = append(keys, member.Key), member.When()
	}
	event := &events.Event{Type: events.KindKeysAdd, Detail: events.Detail{Set: k.Set, From: from}}
	return g.changeKeys(event, keys, partition.Spans{{From: from}}, func(key string, spans partition.Spans) (partition.Spans, error) {
		switch {
		case stated[key] != nil:
			return stated[key], nil
		case k.From == "" && spans.Open():
			return spans, nil
		}
		return spans.Reopened(from), nil
	})
}

func (g *Group) removeKeys(k *events.KeysRemove) (events.Verdict, error) {
	from, err := k.FromTime()
	if err != nil {
		return events.Verdict{}, events.Malformed("%v", err)
	}
	event := &events.Event{Type: events.KindKeysRemove, Detail: events.Detail{Set: k.Set, From: from}}
	if k.From != "" {
		return g.changeKeys(event, k.Keys, nil, func(_ string, spans partition.Spans) (partition.Spans, error) { return spans.Before(from), nil })
	}
	users, err := g.View().SetUsers(k.Set)
	if err != nil {
		return events.Verdict{}, err
	}
	cutoffs := newCutoffs(g.View(), k.Set)
	return g.changeKeys(event, k.Keys, nil, func(key string, spans partition.Spans) (partition.Spans, error) {
		var places []valueAt
		for _, a := range users {
			for i, name := range a.Keys.Names() {
				if a.Keys[name].Set == k.Set {
					places = append(places, valueAt{a, i, key})
				}
			}
		}
		return cutoffs.retire(spans, places...)
	})
}

// changeKeys gives each key the spans that change returns. The event lists the
// spans of only those keys that do not get the usual ones, which its type and From imply.
func (g *Group) changeKeys(event *events.Event, keys []string, usual partition.Spans, change func(key string, spans partition.Spans) (partition.Spans, error)) (events.Verdict, error) {
	groups := map[string]int{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		before, err := g.View().Member(event.Set, key)
		if err != nil {
			return events.Verdict{}, err
		}
		after, err := change(key, before)
		switch {
		case err != nil:
			return events.Verdict{}, err
		case len(after) > partition.MaxSpans:
			return events.Verdict{}, events.Conflict("%s %s: %q would be past the limit of %s spans; give it fewer with members",
				event.Type, event.Set, key, events.FormatCount(partition.MaxSpans))
		case after.Equal(before):
			continue
		}
		if event.Keys = append(event.Keys, key); after.Equal(usual) {
			continue
		}
		name := after.String()
		if _, known := groups[name]; !known {
			groups[name], event.Spans = len(event.Spans), append(event.Spans, events.KeySpans{Spans: after})
		}
		group := &event.Spans[groups[name]]
		group.Keys = append(group.Keys, key)
	}
	if event.Keys != nil {
		return g.accept(event)
	}
	changed, err := g.View().SetChanged(event.Set)
	return events.Verdict{Status: events.Unchanged, Position: changed}, err
}

// hasLeft reports whether a member has been removed already, so that removing it without a date changes nothing.
func hasLeft(spans partition.Spans, now time.Time) bool {
	if len(spans) == 0 {
		return true
	}
	last := spans[len(spans)-1]
	return !spans.Open() && (last.Optional || !last.Until.After(now))
}
