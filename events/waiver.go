package events

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/partledger/partledger/events/redact"
	"github.com/partledger/partledger/partition"
)

// PartitionRef is the body of a request about one partition.
type PartitionRef struct {
	Once
	Artifact   string           `json:"artifact"`
	Partitions partition.Values `json:"partitions,omitempty"`
	Reason     string           `json:"reason,omitzero"`
}

// Validate implements [Request].
func (p *PartitionRef) Validate() error {
	if err := p.Partitions.Check(); err != nil {
		return fmt.Errorf("partitions: %w", err)
	}
	return partition.CheckName("artifact", p.Artifact)
}

// Reach implements [Request].
func (p *PartitionRef) Reach() Reach { return Reach{Names: []string{p.Artifact}} }

func (p *PartitionRef) keepSecretsOut() error {
	p.Reason = redact.Text(p.Reason)
	return nil
}

// Waive says that a partition will not come.
type Waive struct{ PartitionRef }

// Kind implements [Request].
func (*Waive) Kind() Kind { return KindWaive }

// Validate implements [Request].
func (w *Waive) Validate() error {
	if strings.TrimSpace(w.Reason) == "" {
		return errors.New("reason is required: say why the partition will not come")
	}
	return w.PartitionRef.Validate()
}

// Unwaive takes a waiver back.
type Unwaive struct{ PartitionRef }

// Kind implements [Request].
func (*Unwaive) Kind() Kind { return KindUnwaive }

// Waiver is a partition that will not come, with who said so and why.
type Waiver struct {
	Slot
	Reason   string    `json:"reason"`
	Position uint64    `json:"position"`
	Time     time.Time `json:"time"`
	// Actor is "ledger" where the ledger waived an output, because all that it reads of an input is waived.
	Actor string `json:"actor"`
}

// Waiver is what a waive event says.
func (e *Event) Waiver() Waiver {
	return Waiver{Slot{e.Partitions, e.Window}, e.Reason, e.Position, e.Time, e.Actor}
}
