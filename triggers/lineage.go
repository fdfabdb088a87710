package triggers

import (
	"cmp"
	"context"
	"slices"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/partition"
)

// Lineage visits the versions within depth steps of one: those upstream, then
// those downstream, each nearest first and once. It stops when visit returns false.
func (r *Reader) Lineage(ctx context.Context, start *events.Version, depth int, visit func(pin index.Pin, downstream bool) bool) error {
	for i, step := range []func(*events.Version) ([]index.Pin, error){r.upstream, r.downstream} {
		level := []index.Pin{{Artifact: start.Artifact, Position: start.Position}}
		seen := map[uint64]bool{start.Position: true}
		for distance := 0; distance < depth && level != nil; distance++ {
			var next []index.Pin
			for _, pin := range level {
				neighbours, err := r.neighbours(pin, step)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
				for _, neighbour := range neighbours {
					if seen[neighbour.Position] {
						continue
					}
					seen[neighbour.Position], next = true, append(next, neighbour)
					if !visit(neighbour, i == 1) {
						return nil
					}
				}
			}
			level = next
		}
	}
	return nil
}

func (r *Reader) neighbours(pin index.Pin, step func(*events.Version) ([]index.Pin, error)) ([]index.Pin, error) {
	version, err := r.view.Pinned(pin)
	if err != nil {
		return nil, err
	}
	return step(version)
}

// upstream returns a version's parents, then what its run read for it.
func (r *Reader) upstream(version *events.Version) (pins []index.Pin, err error) {
	for _, ref := range version.Parents {
		pin, err := r.view.PinOf(ref)
		if err != nil {
			return nil, err
		}
		pins = append(pins, pin)
	}
	trigger, entry, err := r.inherits(version)
	if trigger == nil {
		return pins, err
	}
	inputs, err := r.inherited(version, trigger, entry)
	if err != nil {
		return nil, err
	}
	for i, input := range inputs.List() {
		err := inputs.binding.pinned(i, inputs.partitions, 0, func(position uint64) bool {
			pins = append(pins, index.Pin{Artifact: input.Artifact, Position: position})
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return pins, nil
}

// downstream returns, oldest first, the versions that have this one upstream.
func (r *Reader) downstream(version *events.Version) ([]index.Pin, error) {
	pins, err := r.view.Children(version.Position)
	if err != nil || version.Flagged && len(version.Partitions) > 0 {
		return pins, err
	}
	runs, err := r.runsReading(version)
	if err != nil {
		return nil, err
	}
	for _, entry := range runs {
		heirs, err := r.heirs(entry, version)
		if err != nil {
			return nil, err
		}
		pins = append(pins, heirs...)
	}
	slices.SortFunc(pins, func(a, b index.Pin) int { return cmp.Compare(a.Position, b.Position) })
	return pins, nil
}

// runsReading returns the runs that may read a version: those of the
// partitions that it maps to, caused while it was the latest.
func (r *Reader) runsReading(version *events.Version) (map[uint64]index.RunEntry, error) {
	runs := map[uint64]index.RunEntry{}
	for _, tenure := range r.view.ReadersSince(version.Artifact, version.Position) {
		// Keys may have come or gone in between, so both ends are asked.
		for _, position := range slices.Compact([]uint64{max(tenure.Position, version.Position), tenure.Until}) {
			outputs, err := r.outputsAt(position, tenure.Trigger, version)
			for i := 0; i < len(outputs) && err == nil; i++ {
				err = r.collectRuns(tenure.Trigger, outputs[i], version, runs)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return runs, nil
}

func (r *Reader) outputsAt(position uint64, trigger *events.Trigger, version *events.Version) (outputs []partition.Key, err error) {
	var binding *Binding
	if binding, err = r.compiler.bind(r.view.Rewind(position, r.view.Now()), trigger); err == nil && fits(binding.at, version) {
		outputs, err = binding.outputs(version.Artifact, version.Partitions)
	}
	if events.IsProblem(err) {
		return nil, nil // A trigger that could not be evaluated made no run.
	}
	return outputs, err
}

func (r *Reader) collectRuns(trigger *events.Trigger, output partition.Key, version *events.Version, runs map[uint64]index.RunEntry) (failure error) {
	since := index.RunQuery{Scope: index.PartitionRuns(trigger.Name, trigger.Output, output), After: version.Position}
	err := r.view.Runs(since, func(entry index.RunEntry) bool {
		if entry.Position < version.Position || !fits(r.view.Rewind(entry.Position, entry.Time), version) {
			return true
		}
		then := r.view.Rewind(entry.Position, r.view.Now())
		a := then.FindArtifact(version.Artifact)
		var latest uint64
		if latest, failure = then.LivePosition(a, version.Partitions); latest == version.Position {
			runs[entry.Created] = entry
		}
		// Once replaced, it can be the latest again only through a delete.
		return failure == nil && (latest == version.Position || a.LastDelete() > entry.Position)
	})
	return cmp.Or(err, failure)
}

// heirs returns the versions that cite a run and inherit one of its inputs.
func (r *Reader) heirs(entry index.RunEntry, input *events.Version) (heirs []index.Pin, err error) {
	run, err := r.view.LoadRun(entry)
	if err != nil {
		return nil, err
	}
	citations, err := r.view.Citations(run.ID)
	if err != nil {
		return nil, err
	}
	for _, pin := range citations {
		if inherits, err := r.inheritsInput(pin, input); err != nil {
			return nil, err
		} else if inherits {
			heirs = append(heirs, pin)
		}
	}
	return heirs, nil
}

func (r *Reader) inheritsInput(heir index.Pin, input *events.Version) (reads bool, err error) {
	version, err := r.view.Pinned(heir)
	if err != nil {
		return false, err
	}
	trigger, entry, err := r.inherits(version)
	if trigger == nil {
		return false, err
	}
	inputs, err := r.inherited(version, trigger, entry)
	for n := 0; err == nil && !reads && n < len(inputs.partitions); n++ {
		reads, err = inputs.binding.reads(inputs.partitions[n], input.Artifact, input.Partitions)
	}
	return reads, err
}
