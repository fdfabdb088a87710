package index

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// Before ledgers recorded zones, an update of the host's zone data could make one
// key land under two windows. No rules can hold both, so the first record of the
// zone files both under one, and the key has one latest version again.

// A move files the versions that have one text and start under another start.
type move struct {
	Key  string    `json:"key"`
	Text string    `json:"text"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

type movedFrom struct {
	text  string
	start int64
}

func (l layout) follow(moves []move) {
	for _, m := range moves {
		if i := l.index(m.Key); i >= 0 {
			if l[i].moved == nil {
				l[i].moved = map[movedFrom]time.Time{}
			}
			l[i].moved[movedFrom{m.Text, m.From.UnixMicro()}] = m.To
		}
	}
}

// refile moves the latest versions whose windows a zone's first rules do not hold.
func (tx *Tx) refile(a *Artifact, zone string) error {
	definition, unreadable := a.Recorded.Load(a.Keys)
	if unreadable != nil {
		return nil // Every read of the artifact will say why.
	}
	row := a.artifactRow
	var strays []*events.Version
	for i, dim := range definition.Dims() {
		if dim.Spec().Timezone != zone {
			continue
		}
		filter := make(partition.Filter, len(a.layout))
		err := tx.View().scanVersioned(a.seenPrefix(nil, i), nil, func(value, seen []byte) bool {
			stored := fields(seen)
			text, start := string(stored.field()), readTime(value)
			if now, err := dim.Parse(text); err == nil && !now.Window.Start.Equal(start) {
				row.Moves = append(slices.Clip(row.Moves), move{dim.Name(), text, start, now.Window.Start})
				filter[i].Spans = append(filter[i].Spans, partition.Window{Start: start, End: start.Add(time.Microsecond)})
			}
			return true
		})
		if err == nil && filter[i].Spans != nil {
			err = tx.View().Partitions(a, filter, nil, false, func(_ []byte, version *events.Version) bool {
				strays = append(strays, version)
				return true
			})
		}
		if err != nil {
			return err
		}
	}
	if len(row.Moves) == len(a.Moves) {
		return nil
	}
	refiled, err := tx.setArtifact(a.Name, row)
	if err != nil {
		return err
	}
	for _, version := range strays {
		tx.encoded = a.layout.append(tx.encoded[:0], version.Partitions)
		tx.setLatest(a, nil)
	}
	for _, version := range strays {
		latest, err := tx.View().LivePosition(refiled, version.Partitions)
		if err != nil {
			return err
		}
		if tx.encoded = refiled.layout.append(tx.encoded[:0], version.Partitions); latest < version.Position {
			tx.setLatest(refiled, version)
			tx.noteValues(refiled, version.Partitions, tx.encoded)
		}
	}
	return nil
}
