package writer

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// valueAt is one value of one text key of an artifact.
type valueAt struct {
	artifact  *index.Artifact
	dimension int
	text      string
}

// cutoffs decides, for one request, where the members that leave without a date end.
type cutoffs struct {
	view index.View
	// set is the dynamic set that they leave, if it is one.
	set   string
	feeds map[*index.Artifact][]feed
}

// feed is an input of a trigger that builds an artifact.
type feed struct {
	input *index.Artifact
	edge  *partition.Edge
}

func newCutoffs(view index.View, set string) *cutoffs {
	return &cutoffs{view: view, set: set, feeds: map[*index.Artifact][]feed{}}
}

// retire ends a member with its last live window in some places, or in the inputs
// that feed them. It returns nil for a member that is live in none.
func (c *cutoffs) retire(spans partition.Spans, places ...valueAt) (partition.Spans, error) {
	if hasLeft(spans, c.view.Now()) {
		return spans, nil
	}
	var cutoff time.Time
	var liveWithoutTime, gathered bool
	own, visited := len(places), map[valueAt]bool{}
	for i := 0; i < len(places); i++ {
		place := places[i]
		if visited[place] {
			continue
		}
		visited[place] = true
		end, live, err := c.end(place, i >= own)
		if err != nil {
			return nil, err
		}
		if end.After(cutoff) {
			cutoff = end
		}
		if live && end.IsZero() && i < own {
			liveWithoutTime, gathered = true, gathered || c.gatheredOverTime(place)
		}
		for _, f := range c.feedsOf(place.artifact) {
			if dimension, text := f.edge.Feeds(place.dimension, place.text); dimension >= 0 {
				places = append(places, valueAt{f.input, dimension, text})
			}
		}
	}
	// The outputs of past windows go on reading what has no window of its own.
	if cutoff.IsZero() && liveWithoutTime || gathered && cutoff.Before(c.view.Now()) {
		cutoff = c.view.Now()
	}
	return spans.Retired(cutoff), nil
}

// end returns the end of a value's last live window, which is zero without a time
// key. For an input, that is no earlier than the cut-off that the value has there.
func (c *cutoffs) end(place valueAt, isInput bool) (end time.Time, live bool, err error) {
	definition, err := place.artifact.Definition()
	if err != nil {
		return end, false, err
	}
	start, live, err := c.view.LastLive(place.artifact, place.dimension, place.text)
	clock := definition.Dims()[0]
	if err != nil || !clock.IsTime() {
		return end, live, err
	}
	if live {
		end = clock.WindowAt(start).End
	}
	spec := definition.Dims()[place.dimension].Spec()
	spans := spec.Spans[place.text]
	if isInput && spec.Set != "" && spec.Set != c.set {
		spans, err = c.view.Member(spec.Set, place.text)
	}
	if last := len(spans) - 1; isInput && last >= 0 && spans[last].Until.After(end) {
		end = spans[last].Until
	}
	return end, live, err
}

// gatheredOverTime reports whether an output with a time key reads a value without having
// a key for it. Any window up to now may then have been built on the value.
func (c *cutoffs) gatheredOverTime(place valueAt) bool {
	for _, trigger := range c.view.Readers(place.artifact.Name) {
		output := c.view.FindArtifact(trigger.Output)
		if output == nil || len(output.Keys) == 0 || !output.Keys[output.Keys.Names()[0]].Kind.IsTime() {
			continue
		}
		if slices.ContainsFunc(c.feedsOf(output), func(f feed) bool { return f.input == place.artifact && f.edge.Gathers(place.dimension) }) {
			return true
		}
	}
	return false
}

func (c *cutoffs) feedsOf(a *index.Artifact) []feed {
	feeds, known := c.feeds[a]
	if known {
		return feeds
	}
	for _, name := range c.view.EverWriters(a.Name) {
		if trigger := c.view.FindTrigger(name); trigger != nil && trigger.Output == a.Name {
			for _, input := range trigger.Inputs {
				feeds = appendFeed(feeds, a, c.view.FindArtifact(input.Artifact), input.Mapping)
			}
		}
	}
	c.feeds[a] = feeds
	return feeds
}

// appendFeed leaves out an input whose keys cannot be paired with the output's, since that feeds nothing.
func appendFeed(feeds []feed, output, input *index.Artifact, mapping *partition.Mapping) []feed {
	out, errOutput := output.Definition()
	in, errInput := input.Definition()
	if errOutput != nil || errInput != nil {
		return feeds
	}
	if edge, err := partition.PairKeys(out, in, mapping); err == nil {
		feeds = append(feeds, feed{input, edge})
	}
	return feeds
}

// withRetired returns a declaration's keys with the landed values that its static lists leave out.
func (g *Group) withRetired(artifact *index.Artifact, keys partition.Schema) (partition.Schema, error) {
	cutoffs := newCutoffs(g.View(), "")
	for i, name := range artifact.Keys.Names() {
		spec := keys[name]
		if spec.Kind != partition.Static {
			continue
		}
		listed := map[string]int{}
		for place, text := range spec.Keys {
			listed[text] = place
		}
		former, err := g.formerMembers(artifact, i, name, listed)
		if err != nil {
			return nil, err
		}
		// A retired value keeps its place after the value before it, unless the order has changed.
		places := slices.Collect(func(yield func(int) bool) {
			for _, member := range former {
				if place, stays := listed[member.Key]; stays {
					yield(place)
				}
			}
		})
		keepsOrder := slices.IsSorted(places) && artifact.Keys[name].Kind == partition.Static
		following, next := make([][]partition.Member, len(spec.Keys)+1), len(spec.Keys)
		if keepsOrder {
			next = 0
		}
		for _, member := range former {
			if place, stays := listed[member.Key]; stays && keepsOrder {
				next = place + 1
			} else if !stays {
				if member.Spans, err = cutoffs.retire(member.When(), valueAt{artifact, i, member.Key}); err != nil {
					return nil, err
				} else if member.Spans != nil {
					following[next] = append(following[next], member)
				}
			}
		}
		members := following[0]
		for place, member := range spec.Members() {
			members = append(append(members, member), following[place+1]...)
		}
		keys[name] = spec.WithMembers(members)
	}
	return keys, nil
}

// formerMembers returns a key's static list or, for a string key, the landed values that are not listed.
func (g *Group) formerMembers(artifact *index.Artifact, dimension int, name string, listed map[string]int) (members []partition.Member, err error) {
	if spec := artifact.Keys[name]; spec.Kind != partition.String {
		return spec.Members(), nil
	}
	err = g.View().SeenValues(artifact, dimension, func(text string) bool {
		if _, stays := listed[text]; !stays {
			members = append(members, partition.Member{Key: text})
		}
		return len(members) <= events.MaxRetiredValues
	})
	if err == nil && len(members) > events.MaxRetiredValues {
		err = events.Conflict("amend %s: key %s: the list leaves out more than %s values that have landed, which is the limit",
			artifact.Name, name, events.FormatCount(events.MaxRetiredValues))
	}
	return members, err
}
