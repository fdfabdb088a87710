package importer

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
	"github.com/partledger/partledger/internal/textfile"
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
	items    []*item
}

// Prepare checks every record against the artifact's keys, then has the ledger
// judge them. It writes nothing. Its error names each fault by file and line.
func Prepare(ctx context.Context, c *client.Client, source *Source, options Options) (*Plan, error) {
	if err := partition.CheckName("artifact", options.Artifact); err != nil {
		return nil, err
	}
	if len(source.records) == 0 {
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
	if p.resolve(); source.faults.Err() == nil {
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

// resolve makes the items, and holds them against each other: the ledger
// judges only one batch at a time.
func (p *Plan) resolve() {
	records := p.source.records
	p.items = make([]*item, 0, len(records))
	byVersion, byPartition := make(map[string]*item, len(records)), make(map[string]*item, len(records))
	var repeats, rewrites tally
	for i := range records {
		it, err := p.resolver.resolve(&records[i])
		if err != nil {
			p.fault(&it, err)
			continue
		}
		id := events.ViewKey("", it.key)
		twin, rival := byVersion[it.version], byPartition[id]
		switch {
		case twin != nil && twin.sameAs(&it):
			repeats.add(p.source.place(it.record))
		case twin != nil:
			p.fault(&it, fmt.Errorf("version %s is also at %s, with other content; an id names one version of the whole artifact", it.version, p.source.place(twin.record)))
		case rival != nil && p.source.hive:
			p.fault(&it, fmt.Errorf("%s is also in %s; import one table at a time", it.key, p.source.place(rival.record)))
		default:
			if rival != nil {
				rewrites.add(p.source.place(it.record))
			}
			p.items = append(p.items, &it)
			byVersion[it.version], byPartition[id] = &it, &it
		}
	}
	repeats.note(&p.Notes, "skipped rows that repeat an earlier one")
	rewrites.note(&p.Notes, "rows for the partition of an earlier row, of which the last becomes its latest version")
}

func (it *item) sameAs(other *item) bool {
	return it.key.Equal(other.key) && it.record.uri == other.record.uri && maps.Equal(it.attrs, other.attrs)
}

func (p *Plan) requests(items []*item) iter.Seq[events.Request] {
	return func(yield func(events.Request) bool) {
		for _, it := range items {
			if !yield(&events.Publish{
				Artifact: p.options.Artifact, Partitions: p.resolver.values(it.key), Version: it.version,
				URI: it.record.uri, Attrs: it.attrs, Strict: true, Quiet: !p.options.Fire,
			}) {
				return
			}
		}
	}
}

func (p *Plan) report(stage string, done, total int) {
	if p.options.Progress != nil {
		p.options.Progress(stage, done, total)
	}
}

// judge keeps the items that would land.
func (p *Plan) judge(ctx context.Context) error {
	doubtful, err := p.doubtful(ctx)
	if err != nil {
		return err
	}
	settled := map[*item]bool{}
	done := 0
	for verdict, err := range p.client.JudgeAll(ctx, p.requests(doubtful)) {
		if err != nil {
			return err
		}
		switch it := doubtful[done]; {
		case verdict.Status == events.Unchanged:
			p.Present, settled[it] = p.Present+1, true
		case verdict.Code == http.StatusConflict && p.wasDeleted(ctx, it):
			p.Deleted, settled[it] = p.Deleted+1, true
		case verdict.Status == events.Rejected:
			p.fault(it, verdict.Err())
		}
		done++
		p.report("checking", done, len(doubtful))
	}
	p.items = slices.DeleteFunc(p.items, func(it *item) bool { return settled[it] })
	return nil
}

// doubtful lists the items that only the ledger can judge. Where it has never
// had a version of the artifact, no id can clash: that leaves the first, for
// the right to write, and any that might pass a size limit.
func (p *Plan) doubtful(ctx context.Context) ([]*item, error) {
	for _, err := range p.client.Versions(ctx, p.options.Artifact, client.Query{Deleted: true, PageSize: 1}) {
		if !client.IsNotFound(err) {
			return p.items, err
		}
	}
	const safeBytes = events.MaxViewKeyBytes / 4 // an encoded key is at most three times its text
	doubtful := []*item{p.items[0]}
	for _, it := range p.items[1:] {
		if len(p.options.Artifact)+it.textBytes() > safeBytes {
			doubtful = append(doubtful, it)
		}
	}
	return doubtful, nil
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
	done := 0
	for verdict, err := range p.client.SendAll(ctx, p.requests(p.items)) {
		if err != nil {
			return written, err
		}
		if err := verdict.Err(); err != nil { // the ledger has changed since the check
			faults.Add(p.source.place(p.items[done].record), err)
		} else {
			written++
		}
		done++
		p.report("importing", done, len(p.items))
	}
	return written, faults.Err()
}
