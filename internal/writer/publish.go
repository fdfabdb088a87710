package writer

import (
	"cmp"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

func (g *Group) publish(p *events.Publish) (events.Verdict, error) {
	view := g.View()
	artifact := view.FindArtifact(p.Artifact)
	event := &events.Event{Type: events.KindPublish, Version: events.Version{
		Artifact: p.Artifact, ID: p.Version, URI: p.URI, Digest: p.Digest, Description: p.Description,
		Attrs: p.Attrs, Parents: p.Parents, Run: p.Run, Attempt: p.Attempt,
	}}
	event.Quiet = p.Quiet

	if p.Version == "" {
		// Kept in the request, so that judging it again after a failed commit is safe.
		p.Version = events.NewID()
		event.ID = p.Version
	} else if first, err := view.Published(p.Artifact, p.Version); err != nil {
		return events.Verdict{}, err
	} else if first != nil {
		return republished(view, artifact, first, event, p.Partitions)
	}

	if err := cmp.Or(checkInUse(events.KindPublish, artifact), checkParents(view, p)); err != nil {
		return events.Verdict{}, err
	}
	if err := g.resolve(artifact, p.Partitions, event); err != nil {
		return events.Verdict{}, err
	}
	if straggler, err := g.checkCitation(p, event); err != nil {
		return events.Verdict{}, err
	} else if straggler != "" {
		flag(event, straggler)
	}
	if err := checkKeySize(events.KindPublish, p.Artifact, event.Partitions); err != nil {
		return events.Verdict{}, err
	}
	if event.Flagged && p.Strict {
		return events.Verdict{}, events.Conflict("publish %s: %s", p.Artifact, event.Reason)
	}
	if artifact != nil && !event.Flagged {
		waiver, _, err := view.Waiver(artifact, event.Partitions)
		if err != nil {
			return events.Verdict{}, err
		}
		event.EndsWaiver = waiver > 0
	}
	if p.IfLatest != nil && !event.Flagged {
		if err := checkLatest(view, artifact, event, *p.IfLatest); err != nil {
			return events.Verdict{}, err
		}
	}
	return g.accept(event)
}

// checkLatest refuses a publish that would displace another version than the one that its sender has seen.
func checkLatest(view index.View, artifact *index.Artifact, event *events.Event, expected string) error {
	var latest string
	// A publish that fixes the keys is the first of its partition.
	if artifact != nil && event.Schema == nil {
		position, err := view.LivePosition(artifact, event.Partitions)
		if err != nil {
			return err
		}
		if position != 0 {
			published, err := view.EventOf(artifact, position)
			if err != nil {
				return err
			}
			latest = published.ID
		}
	}
	if latest != expected {
		return events.Overtaken("publish %s: if_latest is %q, but the partition's latest version is %q", event.Artifact, expected, latest)
	}
	return nil
}

// resolve gives the event its partition, or flags it. The first version with
// partitions fixes the keys.
func (g *Group) resolve(artifact *index.Artifact, values partition.Values, event *events.Event) error {
	definition, inferred, err := keysFor(artifact, values, event.Artifact)
	if err != nil {
		return err
	}
	key, misfit, failure := g.resolveKey(definition, values)
	if misfit != nil {
		event.Partitions = values.Key()
		flag(event, misfit.Error())
		return failure
	}
	event.SetKey(key)
	if len(inferred) > 0 {
		event.Schema = &events.Schema{Keys: inferred}
		event.Displaces = artifact != nil && g.tx.Versions(artifact) > 0
	}
	return failure
}

// resolveKey returns the partition that some values name, or how they do not fit the keys and their sets.
func (g *Group) resolveKey(definition *partition.Definition, values partition.Values) (key partition.Key, misfit, err error) {
	if key, misfit = definition.Resolve(values, nil); misfit != nil {
		return nil, misfit, nil
	}
	misfit = definition.CheckSpans(key, func(set, member string) (spans partition.Spans) {
		if err == nil {
			spans, err = g.View().Member(set, member)
		}
		return spans
	})
	if key == nil {
		key = partition.Key{}
	}
	return key, misfit, err
}

func checkKeySize(kind events.Kind, artifact string, key partition.Key) error {
	var scratch [256]byte
	if size := len(events.AppendViewKey(scratch[:0], artifact, key)); size > events.MaxViewKeyBytes {
		return events.Malformed("%s %s: partitions: the encoded key is %d bytes, past the limit of %s", kind, artifact, size, events.FormatCount(events.MaxViewKeyBytes))
	}
	return nil
}

// flag keeps a version from being live. It then fixes no keys either.
func flag(event *events.Event, reason string) {
	event.Flagged, event.Reason, event.Schema, event.Displaces = true, reason, nil, false
}

// keysFor returns the artifact's keys or, where none are fixed, those that the values imply.
func keysFor(artifact *index.Artifact, values partition.Values, name string) (*partition.Definition, partition.Schema, error) {
	if artifact != nil && (artifact.Fixed() || len(values) == 0) {
		definition, err := artifact.Definition()
		return definition, nil, err
	}
	inferred, err := partition.Infer(values)
	var definition *partition.Definition
	if err == nil {
		definition, err = partition.Compile(inferred)
	}
	if err != nil {
		return nil, nil, events.Malformed("publish %s: %v", name, err)
	}
	return definition, inferred, nil
}

// republished answers a publish whose version id is taken.
func republished(view index.View, artifact *index.Artifact, first, again *events.Event, values partition.Values) (events.Verdict, error) {
	deletion, err := view.Deletion(artifact, first.Position)
	if err != nil {
		return events.Verdict{}, err
	}
	if deletion != nil {
		return events.Verdict{}, events.Conflict("publish %s: version %s was deleted at position %d, and an id is never used again; use a new one",
			first.Artifact, first.ID, deletion.Position)
	}
	definition, err := artifact.Definition()
	if err != nil {
		return events.Verdict{}, err
	}
	if !first.SameContent(&again.Version) || !samePartition(definition, first.Partitions, values) {
		return events.Verdict{}, events.Conflict("publish %s: version %s exists with other content, at position %d; use a new id",
			first.Artifact, first.ID, first.Position)
	}
	return repeat(first), nil
}

// samePartition reports whether values spell the stored partition, even if
// the keys have stopped allowing it.
func samePartition(definition *partition.Definition, stored partition.Key, values partition.Values) bool {
	sameText := len(stored) == len(values) && !slices.ContainsFunc(stored, func(c partition.Coord) bool {
		return values[c.Name].Text != c.Text
	})
	if sameText {
		return true
	}
	key, err := definition.Resolve(values, nil)
	if err != nil {
		key, err = definition.Parse(values.Key())
	}
	return err == nil && key.Equal(stored)
}

func checkParents(view index.View, p *events.Publish) error {
	for i, parent := range p.Parents {
		published, err := view.Published(parent.Artifact, parent.Version)
		if err != nil {
			return err
		}
		if published == nil {
			return events.Unknown("publish %s: parents[%d]: %s has no version %q", p.Artifact, i, parent.Artifact, parent.Version)
		}
	}
	return nil
}
