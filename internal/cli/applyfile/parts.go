package applyfile

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// cut divides items, in order, into as few parts as two limits allow.
func cut[T any](items []T, mostItems, mostBytes int, size func(T) int) (parts [][]T) {
	start, bytes := 0, 0
	for i, item := range items {
		own := size(item)
		if bytes += own; i > start && (bytes > mostBytes || i-start == mostItems) {
			parts, start, bytes = append(parts, items[start:i]), i, own
		}
	}
	if start < len(items) {
		parts = append(parts, items[start:])
	}
	return parts
}

// encode returns a value's JSON. A value that has none is refused when it is sent.
func encode(value any) string {
	encoded, _ := json.Marshal(value, json.Deterministic(true))
	return string(encoded)
}

func memberBytes(member partition.Member) int { return len(encode(member)) + 1 }

// stepBytes leaves room for the request's type, and for the id that it gets when it is sent.
func stepBytes(s step) int { return len(encode(s.request)) + 64 }

// parts cuts steps into batches.
func parts(steps []step) [][]step {
	return cut(steps, events.MaxBatchRequests, events.MaxBatchBytes, stepBytes)
}

func requestsOf(steps []step) []events.Request {
	requests := make([]events.Request, len(steps))
	for i, s := range steps {
		requests[i] = s.request
	}
	return requests
}

// trials cuts steps into batches for dry runs. Each batch is judged alone, so a
// trigger is put together with the declarations that it needs.
func trials(steps []step) (batches [][]step) {
	declarations := map[string]step{}
	var open trial
	for _, s := range steps {
		var needs []step
		switch request := s.request.(type) {
		case *events.Declare:
			declarations[request.Artifact] = s
		case *events.TriggerSet:
			needs = append(needs, declarations[request.Output])
			for _, input := range request.Inputs {
				needs = append(needs, declarations[input.Artifact])
			}
		}
		needs = append(needs, s)
		if earlier := open.steps; !open.add(needs) && len(earlier) > 0 {
			batches, open = append(batches, earlier), trial{}
			open.add(needs)
		}
	}
	if len(open.steps) > 0 {
		batches = append(batches, open.steps)
	}
	return batches
}

type trial struct {
	steps []step
	bytes int
}

// add adds the steps that the trial lacks, and reports whether the trial still fits one batch.
func (t *trial) add(steps []step) bool {
	for _, s := range steps {
		if s.request != nil && !slices.Contains(t.steps, s) {
			t.steps, t.bytes = append(t.steps, s), t.bytes+stepBytes(s)
		}
	}
	return len(t.steps) <= events.MaxBatchRequests && t.bytes <= events.MaxBatchBytes
}
