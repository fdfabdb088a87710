package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
)

// write sends what the pass has planned.
func (p *pass) write(ctx context.Context) error {
	var faults textfile.Faults
	if err := p.writeLandings(ctx, &faults); err != nil {
		return err
	}
	// While the ledger refuses every version, the table is still to be adopted.
	p.started = p.started || faults.Err() == nil || p.report.New+p.report.Changed > 0
	return cmp.Or(p.writeDeletions(ctx, &faults), faults.Err())
}

// send yields a verdict for each request. In a dry run it sends nothing, and all succeed.
func (p *pass) send(ctx context.Context, requests iter.Seq[events.Request]) iter.Seq2[events.Verdict, error] {
	if !p.options.DryRun {
		return p.client.SendAll(ctx, requests)
	}
	return func(yield func(events.Verdict, error) bool) {
		requests(func(events.Request) bool { return yield(events.Verdict{}, nil) })
	}
}

func (p *pass) isQuiet(found *part) bool {
	imported := found.latest != nil && isImported(found.latest) && (found.baseline == nil || !isSynced(found.baseline))
	return found.adopted || imported && !p.options.Fire
}

func (p *pass) publishOf(found *part, last bool) *events.Publish {
	publish := &events.Publish{
		Artifact: p.options.Artifact, Partitions: p.resolver.values(found.key), Version: syncPrefix + events.NewID(),
		URI: p.location.uri(found.Path), Digest: found.Digest.String(), Strict: true, Quiet: p.isQuiet(found), IfLatest: new(""),
		Attrs: map[string]string{attrFiles: strconv.FormatInt(found.Files, 10), attrBytes: strconv.FormatInt(found.Bytes, 10)},
	}
	if found.adopted && !last {
		publish.Version = adoptPrefix + events.NewID()
	}
	if found.latest != nil {
		publish.IfLatest = &found.latest.ID
	}
	if p.snapshot != nil {
		publish.Attrs[attrTableID], publish.Attrs[attrTableVersion] = p.snapshot.ID, p.snapshot.Version
		if !found.RowsUnknown {
			publish.Attrs[attrRows] = strconv.FormatInt(found.Rows, 10)
		}
	}
	return publish
}

func (p *pass) writeLandings(ctx context.Context, faults *textfile.Faults) error {
	requests := func(yield func(events.Request) bool) {
		for i, found := range p.landings {
			if !yield(p.publishOf(found, i == len(p.landings)-1)) {
				return
			}
		}
	}
	done := 0
	for verdict, err := range p.send(ctx, requests) {
		if err != nil {
			return err
		}
		found := p.landings[done]
		done++
		p.options.progress("recording", done, len(p.landings))
		switch err := verdict.Err(); {
		case errors.Is(err, events.ErrOvertaken): // a producer or another sync came first
			p.leaveForLater(found, &pending{digest: found.Digest, since: p.listed, adopted: found.adopted, due: p.listed})
		case err != nil:
			faults.Add(p.place(found), err)
		default:
			change := Change{New, found.key, p.location.uri(found.Path), found.Files, found.Bytes, p.isQuiet(found)}
			if found.latest != nil {
				change.Action = Changed
			}
			p.count(change)
		}
	}
	return nil
}

// writeDeletions deletes a partition's versions oldest first, so that none comes back even if it is cut short.
func (p *pass) writeDeletions(ctx context.Context, faults *textfile.Faults) error {
	requests := func(yield func(events.Request) bool) {
		for _, lost := range p.deletions {
			for _, id := range slices.Backward(lost.removable) {
				if !yield(&events.Delete{Artifact: p.options.Artifact, Version: id, Reason: goneReason, Quiet: true}) {
					return
				}
			}
		}
	}
	done, answered := 0, 0
	for verdict, err := range p.send(ctx, requests) {
		if err = cmp.Or(err, verdict.Err()); errors.Is(err, events.ErrForbidden) {
			return fmt.Errorf("this token may not delete the partitions that are gone from the lake (%d): %w", len(p.deletions), err)
		} else if err != nil && verdict.Err() == nil {
			return err
		}
		lost := p.deletions[done]
		if err != nil {
			faults.Add(lost.key.String(), err)
		}
		if answered++; answered < len(lost.removable) {
			continue
		}
		done, answered = done+1, 0
		if p.options.progress("deleting", done, len(p.deletions)); err == nil && lost.removable[0] == lost.latest.ID {
			p.count(Change{Action: Gone, Partitions: lost.key, URI: lost.latest.URI, Quiet: true})
		}
	}
	return nil
}

func (p *pass) count(change Change) {
	switch change.Action {
	case New:
		p.report.New++
	case Changed:
		p.report.Changed++
	case Gone:
		p.report.Gone++
	}
	if change.Quiet && change.Action != Gone {
		p.report.Quiet++
	}
	if p.options.OnChange != nil {
		p.options.OnChange(change)
	}
}
