package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/partition"
)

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
		return nil, cmp.Or(source.faults.Err(), source.nothingFound())
	}
	p := &Plan{client: c, source: source, options: options}
	var err error
	if source.layout == byLog {
		p.resolver, err = newTableResolver(ctx, c, &options, source.name, source.table)
	} else {
		p.resolver, err = newResolver(ctx, c, &options, source.layout, source.sample)
	}
	if err != nil {
		return nil, err
	}
	p.Notes = p.resolver.notes()
	if err = p.resolve(); err == nil && source.faults.Err() == nil {
		err = p.judge(ctx)
	}
	p.Notes = append(source.skipped.notes(true), p.Notes...)
	return p, cmp.Or(err, source.faults.Err())
}

func (s *Source) sample() (fields []table.Field, place string, err error) {
	first, err := s.records.at(0)
	if err != nil {
		return nil, "", err
	}
	for _, f := range first.fields {
		fields = append(fields, table.Field{Name: f.name, Value: f.value})
	}
	return fields, s.place(first), nil
}

// nothingFound says that a file or location has no partition, and what was passed over there.
type nothingFound struct{ error }

func (s *Source) nothingFound() error {
	message := map[layout]string{
		byManifest: "has no rows",
		byFolders:  "has no folder such as date=2026-08-02/ with a data file in it",
		byLog:      "has no live partition",
	}[s.layout]
	if s.layout == byFolders && s.formerURI == nil {
		message += ", and no header with a uri column"
	}
	return nothingFound{errors.New(strings.Join(append([]string{s.name + " " + message}, s.skipped.notes(false)...), "\n"))}
}

func (p *Plan) fault(it *item, err error) { p.source.faults.Add(p.source.place(it.record), err) }

func (p *Plan) item(index int) (*item, error) {
	r, err := p.source.records.at(index)
	if err != nil {
		return nil, err
	}
	it, err := p.source.resolve(p.resolver, r)
	return &it, err
}

// resolve makes the items, and holds them against each other: the ledger
// judges only one batch at a time.
func (p *Plan) resolve() error {
	const safeBytes = events.MaxViewKeyBytes / 4 // an encoded key is at most three times its text
	count := p.source.records.len()
	p.items = make([]int, 0, count)
	byVersion, byPartition := make(map[fingerprint]int32, count), make(map[fingerprint]int32, count)
	var repeats, rewrites hive.Tally
	for i := range count {
		it, err := p.item(i)
		if it == nil {
			return err
		}
		if errors.Is(err, errNoValue) {
			p.source.skipped.nulls.Add(p.source.place(it.record))
			continue
		} else if err != nil {
			p.fault(it, err)
			continue
		}
		version, id := fingerprintOf(it.version), fingerprintOf(events.ViewKey("", it.key))
		var twin, rival *item
		rivalAt, hasRival := byPartition[id]
		if hasRival && p.source.layout == byLog { // the artifact has fewer keys than the table has partition columns
			continue
		}
		if twinAt, hasTwin := byVersion[version]; hasTwin {
			twin, err = p.item(int(twinAt))
		} else if hasRival && p.source.layout == byFolders {
			rival, err = p.item(int(rivalAt))
		}
		switch {
		case err != nil:
			return err
		case twin != nil && twin.sameAs(it):
			repeats.Add(p.source.place(it.record))
		case twin != nil:
			p.fault(it, fmt.Errorf("version %s is also at %s, with other content; an id names one version of the whole artifact", it.version, p.source.place(twin.record)))
		case rival != nil:
			p.fault(it, fmt.Errorf("%s is also in %s; import one table at a time", it.key, p.source.place(rival.record)))
		default:
			if hasRival {
				rewrites.Add(p.source.place(it.record))
			}
			if len(p.items) > 0 && len(p.options.Artifact)+it.textBytes() > safeBytes {
				p.large = append(p.large, i)
			}
			p.items = append(p.items, i)
			byVersion[version], byPartition[id] = int32(i), int32(i)
		}
	}
	repeats.Note(&p.Notes, "skipped rows that repeat an earlier one")
	rewrites.Note(&p.Notes, "rows for the partition of an earlier row, of which the last becomes its latest version")
	return nil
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
		done, unanswered = done+1, unanswered[1:]
		p.options.progress(stage, done, len(indexes))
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
		var old *events.Version
		if errors.Is(verdict.Err(), events.ErrConflict) {
			old = p.importedBefore(ctx, it)
		}
		switch {
		case old != nil && old.Deleted != nil:
			p.Deleted, settled[index] = p.Deleted+1, true
		case old != nil, verdict.Status == events.Unchanged:
			p.Present, settled[index] = p.Present+1, true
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
	return slices.Concat(p.items[:min(1, len(p.items))], p.large), nil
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

// importedBefore returns this very version if it has been withdrawn, or has its former uri.
func (p *Plan) importedBefore(ctx context.Context, it *item) *events.Version {
	old, err := p.client.Version(ctx, p.options.Artifact, it.version, client.Query{Deleted: true})
	if err != nil || !it.sameAs(&item{record: &record{uri: old.URI}, key: old.Partitions, attrs: old.Attrs}) {
		return nil
	}
	return &old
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
