package events

import (
	"errors"
	"fmt"
	"net/url"
	"time"
)

// DefaultHandoverSeconds is how long a job that was handed a run may take, unless the handover says.
const DefaultHandoverSeconds = 86400

// Handover records that an attempt's job goes on elsewhere. The run keeps it
// through later attempts, until one of them is handed over in turn.
type Handover struct {
	Attempt int `json:"attempt"`
	// Since is when the attempt was first handed over. TimeoutSeconds counts from then.
	Since          time.Time `json:"since"`
	TimeoutSeconds float64   `json:"timeout_seconds"`
	UntilLanded    bool      `json:"until_landed,omitzero"`
	// Ended is set once no job is left to follow or to stop.
	Ended bool `json:"ended,omitzero"`
}

// Deadline is when the attempt fails, unless it has ended.
func (h *Handover) Deadline() time.Time {
	return h.Since.Add(time.Duration(h.TimeoutSeconds * float64(time.Second)))
}

// HandedOver reports whether the run is running, and its attempt has been handed over.
func (r *Run) HandedOver() bool {
	return r.State == Running && r.HasJob() && r.Handover.Attempt == r.Attempt
}

// HasJob reports whether a job that was handed the run may still be going, even if its attempt has ended.
func (r *Run) HasJob() bool { return r.Handover != nil && !r.Handover.Ended }

// HandoverSpec is what a worker says of the job to which it hands a run.
type HandoverSpec struct {
	// TimeoutSeconds is how long the job may take (default 24 hours).
	TimeoutSeconds float64 `json:"timeout_seconds,omitzero"`
	// URL links to the job.
	URL string `json:"url,omitzero"`
	// UntilLanded has the run succeed once each of its partitions has landed, for a job that reports no result.
	UntilLanded bool `json:"until_landed,omitzero"`
}

// RunHandover says that an attempt's job goes on elsewhere, so that the run needs
// no heartbeat. Sent again, it changes the URL or the time-out that it names.
type RunHandover struct {
	AttemptRef
	HandoverSpec
}

// Kind implements [Request].
func (*RunHandover) Kind() Kind { return KindRunHandover }

// Validate implements [Request].
func (h *RunHandover) Validate() error {
	return firstError(h.AttemptRef.Validate(), checkJobURL(h.URL), checkRange("timeout_seconds", h.TimeoutSeconds, MinLeaseSeconds, MaxHandoverSeconds))
}

// checkJobURL takes only what is safe to show as a link. Its errors never quote the URL, which may hold a secret.
func checkJobURL(text string) error {
	if len(text) > MaxJobURLBytes {
		return fmt.Errorf("url: it is past the limit of %s", FormatBytes(MaxJobURLBytes))
	}
	link, err := url.Parse(text)
	switch {
	case text == "":
	case err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https":
		return errors.New("url: it must be an http:// or https:// URL")
	case link.User != nil:
		return errors.New("url: it holds a user name or password, which would stay in the log for every reader; leave them out")
	}
	return nil
}

// RunRelease gives a run back because its job could not be started. That costs
// no attempt: the next claim has the same number.
//
// For an attempt that was handed over, and has since been cancelled or timed
// out, it says instead that the job has been stopped.
type RunRelease struct {
	AttemptRef
	Reason string `json:"reason"`
	// DelaySeconds is how long the run waits before it can be claimed again.
	DelaySeconds float64 `json:"delay_seconds,omitzero"`
}

// Kind implements [Request].
func (*RunRelease) Kind() Kind { return KindRunRelease }

// Validate implements [Request].
func (r *RunRelease) Validate() error {
	if r.Reason == "" {
		return errors.New("reason is required: say why the run is given back")
	}
	return firstError(r.AttemptRef.Validate(), checkRange("delay_seconds", r.DelaySeconds, 0, MaxWaitSeconds))
}
