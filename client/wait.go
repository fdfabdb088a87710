package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/partition"
)

// MaxWaitPartitions is the size of the largest selection that [Client.Wait] follows.
const MaxWaitPartitions = 1_000_000

// Landing is the end of a wait. Reads as of Position see all its partitions.
type Landing struct {
	Artifact   string `json:"artifact"`
	Partitions int    `json:"partitions"`
	Position   uint64 `json:"position"`
}

// Wait blocks until every defined partition of a selection has a live version,
// all at one moment. Windows that have not ended count too; a time key with no
// end in the selection reaches to the present. The artifact need not exist yet.
//
// If ctx ends first, the error says what is still missing.
func (c *Client) Wait(ctx context.Context, artifact string, where partition.Selection) (Landing, error) {
	if err := errors.Join(partition.CheckName("artifact", artifact), where.Check()); err != nil {
		return Landing{}, err
	}
	var last *survey
	for {
		next, err := c.survey(ctx, artifact, where)
		if err == nil {
			if last = next; last.complete() {
				return Landing{Artifact: artifact, Partitions: last.landed, Position: last.position}, nil
			}
			err = last.follow(ctx)
		}
		if last != nil && isOutage(err) {
			err = retry.Sleep(ctx, time.Second)
		}
		if last != nil && ctx.Err() != nil {
			return Landing{}, fmt.Errorf("%w: %s", context.Cause(ctx), last)
		}
		if err != nil {
			return Landing{}, err
		}
	}
}

func (s *survey) complete() bool { return s.landed > 0 && len(s.awaited) == 0 }

// String says what is still awaited.
func (s *survey) String() string {
	if len(s.awaited) > 0 {
		for key := range s.space.Keys(nil) {
			if s.awaited[s.id(key)] {
				return fmt.Sprintf("%s still lacks %d of the selected partitions, first %s", s.artifact, len(s.awaited), key)
			}
		}
	}
	return fmt.Sprintf("no selected partition of %s has landed", s.artifact)
}

// follow watches events, and removes each partition that lands from those awaited. It returns
// when a new survey is needed: no partition is awaited, or the expected ones may have changed.
func (s *survey) follow(ctx context.Context) error {
	filter := EventFilter{Artifact: s.artifact, Types: []events.Kind{events.KindPublish, events.KindDeclare, events.KindDelete}}
	if len(s.sets) > 0 {
		// Changes to a set belong to no artifact.
		filter.Artifact, filter.Types = "", append(filter.Types, events.KindKeysAdd, events.KindKeysRemove)
	}
	for event, err := range s.client.Watch(ctx, filter, s.position) {
		switch {
		case err != nil:
			return err
		case event.Artifact != s.artifact && !s.sets[event.Set], event.Flagged:
		case !event.Landed() || event.Schema != nil || s.filter == nil:
			return nil
		case s.filter.Contains(event.Partitions):
			if delete(s.awaited, s.id(event.Partitions)); len(s.awaited) == 0 {
				return nil
			}
		}
	}
	return nil
}
