package triggers

import (
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// An artifact that reads its own earlier windows steps over the waived ones, as
// it does over skipped days: "the day before" is the last day that is not waived.

// ownInput returns the first input that is the output itself, or -1.
func (b *Binding) ownInput() int {
	return slices.IndexFunc(b.Inputs, func(input events.Input) bool { return input.Artifact == b.Output })
}

// stepsOver reports whether input i is the output itself, and may have windows to step over.
func (b *Binding) stepsOver(i int) bool {
	return b.Inputs[i].Artifact == b.Output && b.output.stored.HasWaivers
}

// inputSpace returns the partitions of input i that an output reads.
func (b *Binding) inputSpace(i int, output partition.Key) (*partition.Space, error) {
	space, err := b.edges[i].Inputs(output, b.sources[i])
	if err != nil || !b.stepsOver(i) || space.Empty() {
		return space, err
	}
	spans, begins := space.Filter()[0].Spans, output[0].Window.Start
	from, until := spans[0].Start, spans[len(spans)-1].End
	if waived, err := b.countWaived(output, from, begins); waived == 0 || until.After(begins) {
		return space, err
	}
	earlier, err := b.series(output, partition.MinTime, begins)
	if err != nil {
		return nil, err
	}
	// The output passes over some windows and then reads some. Both numbers now count only those that are not waived.
	read := earlier.Narrow(during(from, until)).Count()
	passed := earlier.Narrow(during(until, begins)).Count()
	var span partition.Window
	err = b.probing(func() error {
		for key := range earlier.Scan(partition.Scan{Backward: true, Skip: func(key partition.Key) bool { return b.probers[i].Waived(key) != 0 }}) {
			if passed--; passed >= 0 {
				continue
			}
			if span.Start = key[0].Window.Start; span.End.IsZero() {
				span.End = key[0].Window.End
			}
			if read--; read == 0 {
				break
			}
		}
		return nil
	})
	return space.During(span), err
}

func during(from, until time.Time) partition.Filter {
	return partition.Filter{{Spans: []partition.Window{{Start: from, End: until}}}}
}

// seriesFilter takes the partitions that differ from one only in their window, within a span.
func seriesFilter(of partition.Key, from, until time.Time) partition.Filter {
	filter := during(from, until)
	for _, coord := range of[1:] {
		if coord.Window.IsZero() {
			filter = append(filter, partition.Match{Values: []string{coord.Text}})
		} else {
			filter = append(filter, partition.Match{Spans: []partition.Window{coord.Window}})
		}
	}
	return filter
}

// series returns the output's partitions that [seriesFilter] takes, future ones included.
func (b *Binding) series(of partition.Key, from, until time.Time) (*partition.Space, error) {
	return b.Definition().Asked(seriesFilter(of, from, until), b.output)
}

func (b *Binding) countWaived(of partition.Key, from, until time.Time) (count int, err error) {
	err = b.at.Waived(b.output.stored, seriesFilter(of, from, until), nil, false, func([]byte, partition.Key, uint64) bool {
		count++
		return true
	})
	return count, err
}

// widened adds to the readers of one of the output's own partitions those that
// may reach it by stepping over waived windows, and those in between.
func (b *Binding) widened(readers *partition.Space, key partition.Key) (*partition.Space, error) {
	if readers.Empty() {
		return readers, nil
	}
	spans := readers.Filter()[0].Spans
	span := partition.Window{Start: key[0].Window.End, End: spans[len(spans)-1].End}
	later, err := b.series(key, span.Start, partition.MaxTime)
	if err != nil {
		return nil, err
	}
	reach := later.Narrow(during(span.Start, span.End)).Count()
	err = b.output.probe(func(own *index.Prober) error {
		for next := range later.Scan(partition.Scan{Skip: func(key partition.Key) bool { return own.Waived(key) != 0 }}) {
			if reach--; reach < 0 {
				break
			}
			span.End = next[0].Window.End
		}
		return nil
	})
	return readers.During(span), err
}

// readyAcross returns the ready partitions whose inputs have changed because one
// of the output's own windows has been waived, or is not any more.
func (b *Binding) readyAcross(event *events.Event) (ready []partition.Key, err error) {
	if event.Type == events.KindUnwaive {
		if again, err := b.ready(event.Partitions); err != nil {
			return nil, err
		} else if again {
			ready = append(ready, event.Partitions)
		}
	}
	spaces, err := b.readerSpaces(event.Artifact, event.Partitions)
	for i := 0; i < len(spaces) && err == nil; i++ {
		err = b.eachReady(spaces[i], func(output partition.Key) error {
			if !anyContains(spaces[:i], output) {
				ready = append(ready, output.Clone())
			}
			return nil
		})
	}
	return ready, err
}
