package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// survey holds the partitions that [Client.Wait] still waits for, as of one position. The
// ledger's lists omit future windows, so the client expands the selection itself.
type survey struct {
	client   *Client
	artifact string
	where    partition.Selection
	position uint64

	filter  partition.Filter      // nil while the artifact has no keys
	sets    map[string]bool       // the dynamic sets that it depends on
	kept    *partition.Definition // the keys as declared, which say what has expired
	landed  int
	awaited map[string]bool  // by id
	space   *partition.Space // all that is selected
}

func (s *survey) id(key partition.Key) string { return events.ViewKey("", key) }

func (c *Client) survey(ctx context.Context, artifact string, where partition.Selection) (*survey, error) {
	position, err := c.Position(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{client: c, artifact: artifact, where: where, position: position, sets: map[string]bool{}, awaited: map[string]bool{}}
	if position == 0 {
		return s, nil
	}
	schema, err := c.Schema(ctx, artifact, Query{AsOf: AtPosition(position)})
	if IsNotFound(err) || err == nil && !schema.Declared && len(schema.Keys) == 0 && len(where) > 0 {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	definition, err := c.Definition(ctx, artifact, schema.Keys, Query{AsOf: AtPosition(position)})
	if err != nil {
		return nil, err
	}
	s.kept = definition
	// The clock of the expansion runs ahead, and must not expire anything.
	return s, s.expand(ctx, definition.KeptForever())
}

func (s *survey) expand(ctx context.Context, definition *partition.Definition) (err error) {
	if s.filter, err = definition.Select(s.where); err != nil {
		return err
	}
	world := &surveyWorld{ctx: ctx, survey: s, members: map[string]*partition.Members{}}
	filter := world.closeTime(definition, s.filter)
	space, err := definition.Defined(filter, world)
	if err != nil {
		return err
	}
	if space.Count() > MaxWaitPartitions {
		return events.TooLarge("the selection is past the limit of %s partitions for a wait; narrow it", events.FormatCount(MaxWaitPartitions))
	}
	landed := map[string]bool{}
	for version, err := range s.client.Partitions(ctx, s.artifact, world.query(s.where)) {
		if err != nil {
			return err
		}
		landed[s.id(version.Partitions)] = true
	}
	s.landed = len(landed)
	if space.Empty() && s.landed == 0 && !world.mayGrow {
		return fmt.Errorf("%s defines no partition in the selection, so none will land; see its start, end and skip", s.artifact)
	}

	s.space = space.WithOptional()
	await := func(key partition.Key) {
		if !landed[s.id(key)] && !s.kept.Expired(key, time.Now()) {
			s.awaited[s.id(key)] = true
		}
	}
	for key := range space.Keys(nil) {
		await(key)
	}
	if !space.HasOptional() {
		return nil
	}
	// Only the ledger knows which gaps of a retired key its triggers are still to fill.
	for slot, err := range s.client.Defined(ctx, s.artifact, world.query(s.where)) {
		var key partition.Key
		if err == nil {
			key, err = definition.Parse(slot.Partitions)
		}
		if err != nil {
			return err
		}
		await(key)
	}
	return nil
}

// surveyWorld answers a definition's questions from the ledger.
type surveyWorld struct {
	ctx     context.Context
	survey  *survey
	now     time.Time
	members map[string]*partition.Members // by key name
	// mayGrow is set once the answer has depended on something that can change.
	mayGrow bool
}

func (w *surveyWorld) query(where partition.Selection) Query {
	return Query{Where: where, AsOf: AtPosition(w.survey.position), PageSize: events.MaxLimit}
}

// closeTime ends each open span at the present, and moves the world's clock
// past the last window asked for.
func (w *surveyWorld) closeTime(definition *partition.Definition, filter partition.Filter) partition.Filter {
	present := time.Now().UTC().Truncate(time.Microsecond)
	w.now, filter = present, slices.Clone(filter)
	for i, dim := range definition.Dims() {
		if !dim.IsTime() {
			continue
		}
		spans := slices.Clone(filter[i].Spans)
		if spans == nil {
			spans = []partition.Window{{Start: partition.MinTime, End: partition.MaxTime}}
		}
		for j := range spans {
			if span := &spans[j]; span.End.Equal(partition.MaxTime) {
				span.End, w.mayGrow = later(present, span.Start).Add(time.Microsecond), true
			}
			w.now = later(w.now, spans[j].End)
		}
		filter[i].Spans = spans
	}
	return filter
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (w *surveyWorld) Now() time.Time { return w.now }

func (w *surveyWorld) Members(dim *partition.Dimension) (*partition.Members, error) {
	if members, known := w.members[dim.Name()]; known {
		return members, nil
	}
	s := w.survey
	// A key that the caller names is awaited even before it joins its set.
	var members []partition.Member
	keys := slices.Clone(s.where[dim.Name()].Values)
	var err error
	if set := dim.Spec().Set; set != "" {
		s.sets[set] = true
		members, err = Collect(s.client.Members(w.ctx, set, w.query(nil)))
	} else {
		var seen []string
		seen, err = Collect(s.client.Values(w.ctx, s.artifact, dim.Name(), w.query(nil)))
		keys = append(keys, seen...)
	}
	if err != nil && !IsNotFound(err) {
		return nil, err
	}
	undated := make([]partition.Member, len(keys))
	for i, key := range keys {
		undated[i].Key = key
	}
	w.members[dim.Name()], w.mayGrow = partition.NewMembers(append(undated, members...)), true
	return w.members[dim.Name()], nil
}

func (w *surveyWorld) FirstLanded(dim *partition.Dimension) (time.Time, bool, error) {
	s, query := w.survey, w.query(nil)
	query.PageSize, w.mayGrow = 1, true
	for text, err := range s.client.Values(w.ctx, s.artifact, dim.Name(), query) {
		if err != nil {
			return time.Time{}, false, err
		}
		first, err := dim.Parse(text)
		return first.Window.Start, err == nil, err
	}
	return time.Time{}, false, nil
}
