package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

// Options says where and how a source is imported.
type Options struct {
	Artifact string
	Maps     []KeyMap
	// Fire lets the new versions fire triggers.
	Fire bool
	// Progress is told how far a stage, "checking" or "importing", has come.
	Progress func(stage string, done, total int)
}

// Plan is an import that has been checked, and not yet written.
type Plan struct {
	// Present counts the versions that the ledger has already, and Deleted
	// those that it had; they stay deleted.
	Present, Deleted int
	// Notes are the source's, and what else the user should know.
	Notes []string

	client   *client.Client
	source   *Source
	options  Options
	resolver *resolver
	// items and large index the source's records: those to publish, and those of
	// them that might pass a size limit. An item is made again whenever it is needed.
	items, large []int
}

// Prepare checks every record against the artifact's keys, then has the ledger
// judge them. It writes nothing. Its error names each fault by file and line.
func Prepare(ctx context.Context, c *client.Client, source *Source, options Options) (*Plan, error) {
	if err := partition.CheckName("artifact", options.Artifact); err != nil {
		return nil, err
	}
	if source.records.len() == 0 {
		return nil, cmp.Or(source.faults.Err(), nothingFound(source))
	}
	resolver, err := newResolver(ctx, c, source, options)
	if err != nil {
		return nil, err
	}
	p := &Plan{Notes: source.Notes, client: c, source: source, options: options, resolver: resolver}
	if resolver.inferred {
		p.Notes = append(p.Notes, fmt.Sprintf("%s has no keys yet; this import fixes them as %s", options.Artifact, resolver.definition))
	}
	if err = p.resolve(); err == nil && source.faults.Err() == nil {
		err = p.judge(ctx)
	}
	return p, cmp.Or(err, source.faults.Err())
}

func nothingFound(source *Source) error {
	message := source.name + " has no rows"
	if source.hive {
		message = source.name + " has no folder such as date=2026-08-02/ with a data file in it, and no header with a uri column"
	}
	return errors.New(strings.Join(append([]string{message}, source.Notes...), "\n"))
}

func (p *Plan) fault(it *item, err error) { p.source.faults.Add(p.source.place(it.record), err) }

func (p *Plan) item(index int) (*item, error) {
	r, err := p.source.records.at(index)
	if err != nil {
		return nil, err
	}
	it, err := p.resolver.resolve(r)
	return &it, err
}

// resolve makes the items, and holds them against each other: the ledger
// judges only one batch at a time.
func (p *Plan) resolve() error {
	const safeBytes = events.MaxViewKeyBytes / 4 // an encoded key is at most three times its text
	count := p.source.records.len()
	p.items = make([]int, 0, count)
	byVersion, byPartition := make(map[fingerprint]int32, count), make(map[fingerprint]int32, count)
	var repeats, rewrites tally
	for i := range count {
		it, err := p.item(i)
		if it == nil {
			return err
		}
		if err != nil {
			p.fault(it, err)
			continue
		}
		version, id := fingerprintOf(it.version), fingerprintOf(events.ViewKey("", it.key))
		var twin, rival *item
		rivalAt, hasRival := byPartition[id]
		if twinAt, hasTwin := byVersion[version]; hasTwin {
			twin, err = p.item(int(twinAt))
		} else if hasRival && p.source.hive {
			rival, err = p.item(int(rivalAt))
		}
		switch {
		case err != nil:
			return err
		case twin != nil && twin.sameAs(it):
			repeats.add(p.source.place(it.record))
		case twin != nil:
			p.fault(it, fmt.Errorf("version %s is also at %s, with other content; an id names one version of the whole artifact", it.version, p.source.place(twin.record)))
		case rival != nil:
			p.fault(it, fmt.Errorf("%s is also in %s; import one table at a time", it.key, p.source.place(rival.record)))
		default:
			if hasRival {
				rewrites.add(p.source.place(it.record))
			}
			if len(p.items) > 0 && len(p.options.Artifact)+it.textBytes() > safeBytes {
				p.large = append(p.large, i)
			}
			p.items = append(p.items, i)
			byVersion[version], byPartition[id] = int32(i), int32(i)
		}
	}
	repeats.note(&p.Notes, "skipped rows that repeat an earlier one")
	rewrites.note(&p.Notes, "rows for the partition of an earlier row, of which the last becomes its latest version")
	return nil
}

func (it *item) sameAs(other *item) bool {
	return it.key.Equal(other.key) && it.record.uri == other.record.uri && maps.Equal(it.attrs, other.attrs)
}

// sender is [client.Client.SendAll] or [client.Client.JudgeAll].
type sender func(context.Context, iter.Seq[events.Request]) iter.Seq2[events.Verdict, error]

// submit sends items as one stage of the import, and visits each with its verdict.
func (p *Plan) submit(ctx context.Context, stage string, send sender, indexes []int, visit func(index int, it *item, verdict events.Verdict)) (unread error) {
	var unanswered []*item
	requests := func(yield func(events.Request) bool) {
		for _, index := range indexes {
			var it *item
			if it, unread = p.item(index); unread != nil {
				return
			}
			unanswered = append(unanswered, it)
			if !yield(&events.Publish{
				Artifact: p.options.Artifact, Partitions: p.resolver.values(it.key), Version: it.version,
				URI: it.record.uri, Attrs: it.attrs, Strict: true, Quiet: !p.options.Fire,
			}) {
				return
			}
		}
	}
	done := 0
	for verdict, err := range send(ctx, requests) {
		if err != nil {
			return err
		}
		visit(indexes[done], unanswered[0], verdict)
		if done, unanswered = done+1, unanswered[1:]; p.options.Progress != nil {
			p.options.Progress(stage, done, len(indexes))
		}
	}
	return unread
}

// judge keeps the items that would land.
func (p *Plan) judge(ctx context.Context) error {
	doubtful, err := p.doubtful(ctx)
	if err != nil {
		return err
	}
	settled := make([]bool, p.source.records.len())
	err = p.submit(ctx, "checking", p.client.JudgeAll, doubtful, func(index int, it *item, verdict events.Verdict) {
		switch {
		case verdict.Status == events.Unchanged:
			p.Present, settled[index] = p.Present+1, true
		case verdict.Code == http.StatusConflict && p.wasDeleted(ctx, it):
			p.Deleted, settled[index] = p.Deleted+1, true
		case verdict.Status == events.Rejected:
			p.fault(it, verdict.Err())
		}
	})
	p.items = slices.DeleteFunc(p.items, func(index int) bool { return settled[index] })
	return err
}

// doubtful lists the items that only the ledger can judge. Where it has never
// had a version of the artifact, no id can clash: that leaves the first, for
// the right to write, and any that might pass a size limit.
func (p *Plan) doubtful(ctx context.Context) ([]int, error) {
	for _, err := range p.client.Versions(ctx, p.options.Artifact, client.Query{Deleted: true, PageSize: 1}) {
		if !client.IsNotFound(err) {
			return p.items, err
		}
	}
	return slices.Concat(p.items[:1], p.large), nil
}

func (it *item) textBytes() int {
	size := len(it.record.uri)
	for _, coord := range it.key {
		size += len(coord.Name) + len(coord.Text)
	}
	for name, value := range it.attrs {
		size += len(name) + len(value)
	}
	return size
}

// wasDeleted reports whether this very version was imported before, and withdrawn.
func (p *Plan) wasDeleted(ctx context.Context, it *item) bool {
	old, err := p.client.Version(ctx, p.options.Artifact, it.version, client.Query{Deleted: true})
	return err == nil && old.Deleted != nil && it.sameAs(&item{record: &record{uri: old.URI}, key: old.Partitions, attrs: old.Attrs})
}

// New counts the versions that [Plan.Write] would add.
func (p *Plan) New() int { return len(p.items) }

// Write publishes the new versions in the source's order, and returns how many
// are now in the ledger. After an error, importing again finishes the job.
func (p *Plan) Write(ctx context.Context) (written int, err error) {
	var faults textfile.Faults
	err = p.submit(ctx, "importing", p.client.SendAll, p.items, func(_ int, it *item, verdict events.Verdict) {
		if err := verdict.Err(); err != nil { // the ledger has changed since the check
			faults.Add(p.source.place(it.record), err)
		} else {
			written++
		}
	})
	return written, cmp.Or(err, faults.Err())
}
