package lake

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/partition"
)

// resolver reads records by an artifact's keys.
type resolver struct {
	artifact   string
	hive       bool
	maps       []KeyMap
	definition *partition.Definition
	sets       map[string][]string // sorted
	// inferred is set where this import will fix the keys.
	inferred bool
}

func newResolver(ctx context.Context, c *client.Client, source *Source, options Options) (*resolver, error) {
	r := &resolver{artifact: options.Artifact, hive: source.hive, maps: options.Maps, sets: map[string][]string{}}
	schema, err := c.Schema(ctx, options.Artifact, client.Query{})
	if err != nil && !client.IsNotFound(err) {
		return nil, err
	}
	if r.inferred = !schema.Declared && len(schema.Keys) == 0; r.inferred {
		first, err := source.records.at(0)
		if err != nil {
			return nil, err
		}
		if schema.Keys, err = r.infer(first); err != nil {
			return nil, fmt.Errorf("%s: %w", source.place(first), err)
		}
	}
	for _, spec := range schema.Keys {
		if spec.Set == "" {
			continue
		}
		r.sets[spec.Set], err = client.Collect(c.Keys(ctx, spec.Set, client.Query{PageSize: events.MaxLimit}))
		if err != nil && !client.IsNotFound(err) {
			return nil, err
		}
	}
	r.definition, err = c.Definition(ctx, options.Artifact, schema.Keys, client.Query{})
	return r, err
}

// infer finds the keys that the first record would fix.
func (r *resolver) infer(first *record) (partition.Schema, error) {
	fields, err := applyMaps(r.maps, first.fields)
	if err != nil {
		return nil, err
	}
	if !r.hive {
		return nil, fmt.Errorf("%s has no keys yet, so nothing says which of the columns (%s) are keys; declare it first, as in: ledgerctl declare %[1]s date=day region=string",
			r.artifact, fieldNames(fields))
	}
	values := partition.Values{}
	for _, f := range fields {
		values[f.name] = partition.Value{Text: f.value}
		// Spark writes month=8, so a --map gives 2026-8-2.
		if date, err := time.Parse("2006-1-2", f.value); err == nil {
			values[f.name] = partition.Value{Text: date.Format(time.DateOnly)}
		}
	}
	if err := values.Check(); err != nil {
		return nil, err
	}
	return partition.Infer(values)
}

func (r *resolver) has(set, key string) bool {
	_, found := slices.BinarySearchFunc(r.sets[set], key, partition.CompareText)
	return found
}

// values is what to publish for key. While the artifact has no keys, each value
// carries its kind, so that the ledger infers what was inferred here.
func (r *resolver) values(key partition.Key) partition.Values {
	values := key.Values()
	if !r.inferred {
		return values
	}
	for i, dim := range r.definition.Dims() {
		values[dim.Name()] = partition.Value{Text: key[i].Text, Literal: true}
		if dim.IsTime() {
			values[dim.Name()] = partition.Value{Text: key[i].Window.Start.Format(time.RFC3339), Granularity: dim.Kind()}
		}
	}
	return values
}

// item is one version to publish.
type item struct {
	record  *record
	key     partition.Key
	version string
	attrs   map[string]string
}

func (r *resolver) resolve(rec *record) (item, error) {
	it := item{record: rec}
	fields, err := applyMaps(r.maps, rec.fields)
	if err != nil {
		return it, err
	}
	values, rest, err := r.takeKeys(fields)
	if err != nil {
		return it, err
	}
	if it.key, err = r.definition.Resolve(values, r.has); err != nil {
		return it, err
	}
	if at := findField(rest, versionColumn); at >= 0 {
		it.version = rest[at].value
		rest = slices.Delete(rest, at, at+1)
	}
	for _, f := range rest {
		if f.value == "" {
			continue
		}
		if it.attrs == nil {
			it.attrs = map[string]string{}
		}
		it.attrs[f.name] = f.value
	}
	if it.version == "" {
		it.version = it.contentID()
	}
	return it, partition.CheckName("version", it.version)
}

// takeKeys parts fields into the artifact's keys and the rest.
func (r *resolver) takeKeys(fields []field) (partition.Values, []field, error) {
	values, rest := make(partition.Values, len(r.definition.Dims())), slices.Clone(fields)
	for _, dim := range r.definition.Dims() {
		at := findField(rest, dim.Name())
		switch {
		case at < 0:
			return nil, nil, fmt.Errorf("key %s is not among the fields here (%s); rename one, or make it with --map", dim.Name(), fieldNames(fields))
		case rest[at].value == "" || rest[at].value == hiveNull || rest[at].nested:
			return nil, nil, fmt.Errorf("key %s needs one value, not %q", dim.Name(), rest[at].value)
		}
		values[dim.Name()] = partition.Value{Text: rest[at].value}
		rest = slices.Delete(rest, at, at+1)
	}
	if r.hive && len(rest) > 0 {
		return nil, nil, fmt.Errorf("the path has %s beyond the keys of %s, %s; use it in a --map, or import under another name", fieldNames(rest), r.artifact, r.definition)
	}
	return values, rest, values.Check()
}

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// contentID hashes the partition as the ledger spells it, the uri and the
// attrs. Changing how would make every earlier import land again.
func (it *item) contentID() string {
	content := make([]byte, 0, 256)
	add := func(text string) { content = append(events.AppendToken(content, text), ' ') }
	for _, coord := range it.key {
		add(coord.Name)
		add(coord.Text)
	}
	add(it.record.uri)
	for _, name := range slices.Sorted(maps.Keys(it.attrs)) {
		add(name)
		add(it.attrs[name])
	}
	sum := sha256.Sum256(content)
	return "import-" + idEncoding.EncodeToString(sum[:15])
}
