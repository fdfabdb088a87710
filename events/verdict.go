package events

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/partledger/partledger/partition"
)

// Status is what became of a request.
type Status string

// The statuses. Only the first three log anything.
const (
	Landed    Status = "landed"    // a new version, now the latest of its partition
	Flagged   Status = "flagged"   // a new version that is stored but not live
	Applied   Status = "applied"   // any other request that took effect
	Unchanged Status = "unchanged" // a repeat, answered as the first one was
	Rejected  Status = "rejected"
)

// Verdict answers one request.
type Verdict struct {
	Status     Status        `json:"status"`
	Position   uint64        `json:"position,omitzero"`
	Time       time.Time     `json:"time,omitzero"`
	Artifact   string        `json:"artifact,omitzero"`
	Version    string        `json:"version,omitzero"`
	Partitions partition.Key `json:"partitions,omitzero"`
	Flagged    bool          `json:"flagged"`
	Reason     string        `json:"reason,omitzero"`
	// Code is the HTTP status of a rejection.
	Code int `json:"code,omitzero"`
	// Run, Attempt and Backfill name what a request about runs or backfills touched.
	Run      string `json:"run,omitzero"`
	Attempt  int    `json:"attempt,omitzero"`
	Backfill string `json:"backfill,omitzero"`
	// Impact is as in a [BatchAnswer], for a request that was sent alone.
	Impact *Impact `json:"impact,omitzero"`
}

// Reject is the verdict on a request that failed with err.
func Reject(err error) Verdict {
	return Verdict{Status: Rejected, Reason: err.Error(), Code: StatusOf(err)}
}

// Err is the [Problem] of a rejection, and nil for any other verdict.
func (v *Verdict) Err() error {
	if v.Status != Rejected {
		return nil
	}
	return Problemf(v.Code, "%s", v.Reason)
}

// Undone reports whether the request was rejected only because another of its atomic batch was.
func (v *Verdict) Undone() bool { return v.Code == http.StatusFailedDependency }

// HTTPStatus is the status code that carries the verdict.
func (v *Verdict) HTTPStatus() int {
	switch v.Status {
	case Rejected:
		return v.Code
	case Unchanged:
		return http.StatusOK
	default:
		return http.StatusCreated
	}
}

// Verdict is the answer to the request that made the event.
func (e *Event) Verdict() Verdict {
	verdict := Verdict{
		Status: Applied, Position: e.Position, Time: e.Time,
		Artifact: e.Artifact, Version: e.ID, Partitions: e.Partitions,
	}
	switch {
	case e.Landed():
		verdict.Status = Landed
	case e.Type == KindPublish:
		verdict.Status, verdict.Flagged, verdict.Reason = Flagged, true, e.Reason
	case e.State != nil:
		verdict.Run, verdict.Attempt = e.State.ID, e.State.Attempt
		if e.Type == KindRunFinish {
			verdict.Reason = e.State.Error
		}
	case e.Backfill != nil:
		verdict.Backfill = e.Backfill.ID
	}
	return verdict
}

// AppendVerdicts appends a batch's answer, {"items":[…]}.
func AppendVerdicts(dst []byte, verdicts []Verdict) []byte {
	dst = append(dst, `{"items":[`...)
	for i := range verdicts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = verdicts[i].AppendJSON(dst)
	}
	return append(dst, "]}"...)
}

// AppendVerdictsWithin is AppendVerdicts for a message of limited size. Where
// they would not fit, the verdicts lose their partitions and long reasons.
func AppendVerdictsWithin(dst []byte, verdicts []Verdict, size int) []byte {
	if whole := AppendVerdicts(dst, verdicts); len(whole) <= size {
		return whole
	}
	brief := slices.Clone(verdicts)
	for i := range brief {
		brief[i].Partitions, brief[i].Reason = nil, fmt.Sprintf("%.60s", brief[i].Reason)
	}
	return AppendVerdicts(dst, brief)
}
