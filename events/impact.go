package events

// Effect is what a change of sets, keys or triggers does to some partitions.
type Effect struct {
	// Missing is the net change in missing partitions.
	Missing int64 `json:"missing"`
	// Stale counts the fresh outputs that turn stale.
	Stale int64 `json:"stale"`
	// Runs counts the runs that the change itself starts, and not those that their outputs will.
	Runs int64 `json:"runs"`
	// Reruns counts those of the runs whose output has been built already.
	Reruns int64 `json:"reruns,omitzero"`
}

// Add adds other to e.
func (e *Effect) Add(other Effect) {
	e.Missing, e.Stale = e.Missing+other.Missing, e.Stale+other.Stale
	e.Runs, e.Reruns = e.Runs+other.Runs, e.Reruns+other.Reruns
}

// ArtifactEffect is a change's effect on one artifact. The runs of a trigger without an output count under its input.
type ArtifactEffect struct {
	Artifact string `json:"artifact"`
	Effect
}

// Impact is a change's effect in all, and on each artifact on which it has one.
type Impact struct {
	Effect
	Artifacts []ArtifactEffect `json:"artifacts"`
	// Warnings names the triggers that the change leaves unable to work, with the cause.
	Warnings []string `json:"warnings,omitzero"`
	// Partial is set where the counting was cut short, so the change may do more than this says.
	Partial bool `json:"partial,omitzero"`
}

// BatchAnswer answers a batch of requests.
type BatchAnswer struct {
	// Items has a verdict for each request.
	Items []Verdict `json:"items"`
	// Impact is set on a dry run that changes sets, keys or triggers, and where keys were added without a date.
	Impact *Impact `json:"impact,omitzero"`
	// Events holds, on such a dry run, those changes as the log would record them.
	Events []Event `json:"events,omitzero"`
}

// Defines reports whether the kind changes a set, an artifact's keys or what a trigger builds.
func (k Kind) Defines() bool {
	return k == KindDeclare || k == KindTriggerSet || k == KindTriggerRemove || k.Info().Owner == OwnerSet
}
