package events

// Reach is what a request touches, and so what a token that is confined to
// some prefixes must cover in order to send it.
type Reach struct {
	// Names are artifacts and sets.
	Names []string
	// Trigger and Run, if set, stand for all the artifacts of that trigger, or of that run's.
	Trigger, Run string
	// Everything closes the request to confined tokens.
	Everything bool
}

// Reach implements [Request].
func (p *Publish) Reach() Reach {
	names := []string{p.Artifact}
	for _, parent := range p.Parents {
		names = append(names, parent.Artifact)
	}
	return Reach{Names: names, Run: p.Run}
}

// Reach implements [Request]. The artifact's defined partitions would show the keys of any set that it names.
func (d *Declare) Reach() Reach {
	names := []string{d.Artifact}
	for _, spec := range d.Keys {
		if spec.Set != "" {
			names = append(names, spec.Set)
		}
	}
	return Reach{Names: names}
}

// Reach implements [Request].
func (d *Delete) Reach() Reach { return Reach{Names: []string{d.Artifact}} }

// Reach implements [Request].
func (k *KeysAdd) Reach() Reach { return Reach{Names: []string{k.Set}} }

// Reach implements [Request].
func (k *KeysRemove) Reach() Reach { return Reach{Names: []string{k.Set}} }

// Reach implements [Request].
func (c *RunClaim) Reach() Reach { return Reach{Trigger: c.Trigger} }

// Reach implements [Request].
func (r *RunRef) Reach() Reach { return Reach{Run: r.Run} }

// Reach implements [Request].
func (*TriggerSet) Reach() Reach { return Reach{Everything: true} }

// Reach implements [Request].
func (*TriggerRef) Reach() Reach { return Reach{Everything: true} }

// Reach implements [Request].
func (*BackfillStart) Reach() Reach { return Reach{Everything: true} }

// Reach implements [Request].
func (*BackfillCancel) Reach() Reach { return Reach{Everything: true} }
