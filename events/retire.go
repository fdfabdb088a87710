package events

import (
	"github.com/partledger/partledger/events/redact"
	"github.com/partledger/partledger/partition"
)

// ArtifactRef is the body of a request about one artifact.
type ArtifactRef struct {
	Once
	Artifact string `json:"artifact"`
	Reason   string `json:"reason,omitzero"`
}

// Validate implements [Request].
func (a *ArtifactRef) Validate() error { return partition.CheckName("artifact", a.Artifact) }

// Reach implements [Request].
func (a *ArtifactRef) Reach() Reach { return Reach{Names: []string{a.Artifact}} }

func (a *ArtifactRef) keepSecretsOut() error {
	a.Reason = redact.Text(a.Reason)
	return nil
}

// ArtifactRetire takes an artifact out of use. What has landed in it stays readable.
type ArtifactRetire struct{ ArtifactRef }

// Kind implements [Request].
func (*ArtifactRetire) Kind() Kind { return KindArtifactRetire }

// ArtifactRevive puts a retired artifact back into use.
type ArtifactRevive struct{ ArtifactRef }

// Kind implements [Request].
func (*ArtifactRevive) Kind() Kind { return KindArtifactRevive }
