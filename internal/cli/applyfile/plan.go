package applyfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// Changes has the ledger judge entries as if they were applied in order, and
// returns those that would change something. Its error lists every refusal.
func Changes(ctx context.Context, c *client.Client, entries []Entry) ([]Entry, error) {
	judged := map[events.Request]events.Verdict{}
	for _, batch := range trials(entries) {
		verdicts, err := client.Collect(c.JudgeAll(ctx, slices.Values(batch)))
		if err != nil {
			return nil, err
		}
		for i, request := range batch {
			judged[request] = verdicts[i]
		}
	}
	var changes []Entry
	var faults textfile.Faults
	for _, entry := range entries {
		entry.Requests = slices.DeleteFunc(slices.Clone(entry.Requests), func(request events.Request) bool {
			verdict := judged[request]
			if err := verdict.Err(); err != nil {
				faults.Add(entry.Place, err)
			}
			return verdict.Status == events.Unchanged
		})
		if len(entry.Requests) > 0 {
			changes = append(changes, entry)
		}
	}
	return changes, faults.Err()
}

// trials cuts entries into batches for dry runs. Each batch is judged alone, so a trigger is
// put together with the declarations that it needs.
func trials(entries []Entry) [][]events.Request {
	declarations := map[string]events.Request{}
	var batches [][]events.Request
	var open trial
	for _, entry := range entries {
		for _, request := range entry.Requests {
			var needs []events.Request
			switch request := request.(type) {
			case *events.Declare:
				declarations[request.Artifact] = request
			case *events.TriggerSet:
				needs = append(needs, declarations[request.Output])
				for _, input := range request.Inputs {
					needs = append(needs, declarations[input.Artifact])
				}
			}
			needs = append(needs, request)
			if earlier := open.requests; !open.add(needs) && len(earlier) > 0 {
				batches, open = append(batches, earlier), trial{}
				open.add(needs)
			}
		}
	}
	return append(batches, open.requests)
}

type trial struct {
	requests []events.Request
	bytes    int
}

// add adds the requests that the trial lacks, and reports whether the trial still fits one batch.
func (t *trial) add(requests []events.Request) bool {
	for _, request := range requests {
		if request != nil && !slices.Contains(t.requests, request) {
			encoded, _ := events.EncodeRequest(request) // a failure becomes the request's verdict
			t.requests, t.bytes = append(t.requests, request), t.bytes+len(encoded)+1
		}
	}
	return len(t.requests) <= events.MaxBatchRequests && t.bytes <= events.MaxBatchBytes
}

// Apply sends the requests of changes. A refusal now means that the ledger has
// changed since they were judged; the rest is applied all the same.
func Apply(ctx context.Context, c *client.Client, changes []Entry) error {
	var requests []events.Request
	var places []string
	for _, entry := range changes {
		for _, request := range entry.Requests {
			requests, places = append(requests, request), append(places, entry.Place)
		}
	}
	verdicts, err := c.SendBatch(ctx, requests)
	var faults textfile.Faults
	for i, verdict := range verdicts {
		if err := verdict.Err(); err != nil {
			faults.Add(places[i], err)
		}
	}
	if err = cmp.Or(err, faults.Err()); err != nil {
		return fmt.Errorf("%w\nPart of the file may be applied; applying it again is safe", err)
	}
	return nil
}
