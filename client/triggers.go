package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// SetTrigger creates or replaces a trigger. It sees the events from now on;
// the past runs only by [Client.StartBackfill].
func (c *Client) SetTrigger(ctx context.Context, spec events.TriggerSpec) (events.Verdict, error) {
	return c.Send(ctx, &events.TriggerSet{TriggerSpec: spec})
}

// RemoveTrigger removes a trigger and cancels its open runs.
func (c *Client) RemoveTrigger(ctx context.Context, name string) (events.Verdict, error) {
	return c.Send(ctx, &events.TriggerRemove{TriggerRef: events.TriggerRef{Trigger: name}})
}

// PauseTrigger keeps a trigger's runs waiting.
func (c *Client) PauseTrigger(ctx context.Context, name string) (events.Verdict, error) {
	return c.Send(ctx, &events.TriggerPause{TriggerRef: events.TriggerRef{Trigger: name}})
}

// ResumeTrigger lets a paused trigger's runs start.
func (c *Client) ResumeTrigger(ctx context.Context, name string) (events.Verdict, error) {
	return c.Send(ctx, &events.TriggerResume{TriggerRef: events.TriggerRef{Trigger: name}})
}

// Triggers lists the triggers by name.
func (c *Client) Triggers(ctx context.Context, q Query) iter.Seq2[events.Trigger, error] {
	return list[events.Trigger](ctx, c, route("triggers"), q.values())
}

// Trigger returns one trigger.
func (c *Client) Trigger(ctx context.Context, name string, q Query) (events.Trigger, error) {
	return fetch[events.Trigger](ctx, c, call{path: route("triggers", name), query: q.values()})
}

// Explain says why the output partition that q selects waits, or why it ran.
func (c *Client) Explain(ctx context.Context, trigger string, q Query) (events.Explanation, error) {
	return fetch[events.Explanation](ctx, c, call{path: route("triggers", trigger, "explain"), query: q.values()})
}

// RunFilter picks runs. The zero RunFilter takes them all.
type RunFilter struct {
	Trigger  string
	State    events.RunState
	Backfill string
	// HandedOver takes the runs whose job may still be going, even if their attempt has ended. It is quickest newest first.
	HandedOver bool
}

// Runs lists runs, oldest first, without their inputs.
func (c *Client) Runs(ctx context.Context, filter RunFilter, q Query) iter.Seq2[events.Run, error] {
	query := q.values()
	setText(query, "trigger", filter.Trigger)
	setText(query, "state", string(filter.State))
	setText(query, "backfill", filter.Backfill)
	if filter.HandedOver {
		query.Set("handed_over", "true")
	}
	return list[events.Run](ctx, c, route("runs"), query)
}

// Run returns one run, with the first page of each input; see [Client.CompleteInputs].
func (c *Client) Run(ctx context.Context, id string, q Query) (events.Run, error) {
	return fetch[events.Run](ctx, c, call{path: route("runs", id), query: q.values()})
}

// CompleteInputs fetches the rest of every input that has more than one page of versions.
func (c *Client) CompleteInputs(ctx context.Context, run *events.Run) error {
	for i := range run.Inputs {
		input := &run.Inputs[i]
		if input.Next == "" {
			continue
		}
		rest, err := Collect(list[events.Version](ctx, c, route("runs", run.ID, "inputs"), url.Values{"cursor": {input.Next}}))
		if err != nil {
			return err
		}
		input.Versions, input.Next = append(input.Versions, rest...), ""
	}
	return nil
}

// CancelRun ends a waiting or running run.
func (c *Client) CancelRun(ctx context.Context, id string) (events.Verdict, error) {
	return c.Send(ctx, &events.RunCancel{RunRef: events.RunRef{Run: id}})
}

// RetryRun puts a failed or cancelled run back to waiting.
func (c *Client) RetryRun(ctx context.Context, id string) (events.Verdict, error) {
	return c.Send(ctx, &events.RunRetry{RunRef: events.RunRef{Run: id}})
}

// StartBackfill runs a trigger over past partitions or, with spec.DryRun, only plans it.
func (c *Client) StartBackfill(ctx context.Context, spec events.BackfillSpec) (events.Backfill, error) {
	body, err := json.Marshal(events.BackfillStart{Once: events.Once{ID: events.NewID()}, BackfillSpec: spec})
	if err != nil {
		return events.Backfill{}, err
	}
	return fetch[events.Backfill](ctx, c, call{method: http.MethodPost, path: route("backfills"), body: body})
}

// Backfill returns a backfill's plan and progress.
func (c *Client) Backfill(ctx context.Context, id string) (events.Backfill, error) {
	return fetch[events.Backfill](ctx, c, call{path: route("backfills", id)})
}

// Backfills lists the backfills.
func (c *Client) Backfills(ctx context.Context, q Query) iter.Seq2[events.Backfill, error] {
	return list[events.Backfill](ctx, c, route("backfills"), q.values())
}

// CancelBackfill cancels a backfill's open runs.
func (c *Client) CancelBackfill(ctx context.Context, id string) (events.Verdict, error) {
	return c.Send(ctx, &events.BackfillCancel{Backfill: id})
}
