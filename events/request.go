package events

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/oklog/ulid/v2"

	"github.com/partledger/partledger/partition"
)

// Request is something asked of the ledger. Every implementation is a pointer
// to a struct of this package.
type Request interface {
	// Kind is the request's "type".
	Kind() Kind
	// Validate checks all that can be checked without the ledger.
	Validate() error
	// Identity points at the id that makes a repeat harmless: a publish's
	// version, any other request's id.
	Identity() *string
	// Reach says what the request touches.
	Reach() Reach
}

// NewID returns a fresh ULID.
func NewID() string { return ulid.Make().String() }

// Identify gives r an identity if it has none, so that sending it twice is safe.
func Identify(r Request) {
	if id := r.Identity(); *id == "" {
		*id = NewID()
	}
}

// Once is embedded in every request but a publish. Sent again with the same
// ID, a request has no second effect.
type Once struct {
	ID string `json:"id,omitzero"`
}

// Identity implements [Request].
func (o *Once) Identity() *string { return &o.ID }

// Ref names one version.
type Ref struct {
	Artifact string `json:"artifact"`
	Version  string `json:"version"`
}

// Publish records a new version of one partition.
type Publish struct {
	Artifact    string            `json:"artifact"`
	Partitions  partition.Values  `json:"partitions,omitempty"`
	Version     string            `json:"version,omitzero"` // a ULID by default
	URI         string            `json:"uri,omitzero"`
	Digest      string            `json:"digest,omitzero"`
	Description string            `json:"description,omitzero"`
	Attrs       map[string]string `json:"attrs,omitempty"`
	Parents     []Ref             `json:"parents,omitempty"`
	Run         string            `json:"run,omitzero"`
	Attempt     int               `json:"attempt,omitzero"`
	Strict      bool              `json:"strict,omitzero"` // reject what would be flagged
	Quiet       bool              `json:"quiet,omitzero"`  // fire no trigger
	// IfLatest, if set, is the version that must be the partition's latest, or "" where it must have none.
	IfLatest *string `json:"if_latest,omitzero"`
}

// Kind implements [Request].
func (*Publish) Kind() Kind { return KindPublish }

// Identity implements [Request].
func (p *Publish) Identity() *string { return &p.Version }

// Validate implements [Request].
func (p *Publish) Validate() error {
	if err := partition.CheckName("artifact", p.Artifact); err != nil {
		return err
	}
	if err := p.Partitions.Check(); err != nil {
		return fmt.Errorf("partitions: %w", err)
	}
	for i, parent := range p.Parents {
		if err := parent.check(); err != nil {
			return fmt.Errorf("parents[%d]: %w", i, err)
		}
	}
	if _, ok := p.Attrs[""]; ok {
		return errors.New("attrs: a name is empty")
	}
	if p.Attempt < 0 || p.Attempt > 0 && p.Run == "" {
		return errors.New("attempt: it counts from 1 and needs a run")
	}
	return firstError(checkOptionalName("version", p.Version), checkOptionalName("run", p.Run))
}

func (r Ref) check() error {
	return firstError(partition.CheckName("artifact", r.Artifact), partition.CheckName("version", r.Version))
}

// Declare fixes an artifact's keys.
type Declare struct {
	Once
	Artifact string           `json:"artifact"`
	Keys     partition.Schema `json:"keys"`
	Amend    bool             `json:"amend,omitzero"` // let the allowed values change
	// Description and Owner may change freely. Without one, the artifact keeps what it has; "" clears it.
	Description *string `json:"description,omitzero"`
	Owner       *string `json:"owner,omitzero"`
}

// Kind implements [Request].
func (*Declare) Kind() Kind { return KindDeclare }

// Validate implements [Request].
func (d *Declare) Validate() error {
	if err := partition.CheckName("artifact", d.Artifact); err != nil {
		return err
	}
	if d.Keys == nil {
		return errors.New("keys is required; use {} for an artifact without partitions")
	}
	if err := d.Keys.Check(); err != nil {
		return fmt.Errorf("keys: %w", err)
	}
	switch {
	case d.Description != nil && len(*d.Description) > MaxDescriptionBytes:
		return fmt.Errorf("description: it is past the limit of %s", FormatBytes(MaxDescriptionBytes))
	case d.Owner != nil && (len(*d.Owner) > MaxOwnerBytes || strings.ContainsFunc(*d.Owner, unicode.IsControl)):
		return fmt.Errorf("owner: it must be one line, within the limit of %s", FormatBytes(MaxOwnerBytes))
	}
	return nil
}

// Delete withdraws one version.
type Delete struct {
	Once
	Artifact string `json:"artifact"`
	Version  string `json:"version"`
	Reason   string `json:"reason,omitzero"`
	Quiet    bool   `json:"quiet,omitzero"` // fire no trigger
}

// Kind implements [Request].
func (*Delete) Kind() Kind { return KindDelete }

// Validate implements [Request].
func (d *Delete) Validate() error { return Ref{d.Artifact, d.Version}.check() }

// ParseTime reads an RFC 3339 time, or a date or time without an offset as UTC.
// A space may stand for the T, " UTC" for the Z, and the seconds may be left out.
func ParseTime(text string) (time.Time, error) {
	usual := strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, usual); err == nil {
			return t.UTC().Truncate(time.Microsecond), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-08-02 or 2026-08-02T09:30:00Z", text)
}

func checkOptionalName(what, name string) error {
	if name == "" {
		return nil
	}
	return partition.CheckName(what, name)
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
