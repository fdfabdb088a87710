// Package events is the ledger's vocabulary: the requests that producers send,
// the events that the writer makes of them, the hash-chained commits that hold
// those events, and the answers that readers get.
//
// A request asks; an event records what happened, outcome included, so that
// replay applies and never judges.
//
// Stored commits must open for ever. Within one [Format], a field may be added
// only if a reader that ignores it still replays the log correctly. Anything
// else, a new event type included, takes a new format number, which older
// readers refuse.
package events
