package lake

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/hive"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/partition"
)

// layout is where the fields of a partition come from, which decides what becomes of those that are not keys.
type layout int

const (
	byManifest layout = iota // they are attrs
	byFolders                // they are a fault, as two folders would be one partition
	byLog                    // they are dropped, so that a table's buckets can be one partition
)

// errNoValue is a partition of a table that is null in a key, or was written before the table had that column.
var errNoValue = errors.New("a key has no value")

// resolver reads fields by an artifact's keys.
type resolver struct {
	artifact   string
	layout     layout
	maps       []KeyMap
	definition *partition.Definition
	sets       map[string]map[string]partition.Spans
	// inferred is set where the first version will fix the keys.
	inferred bool
}

// newResolver calls sample, for the fields of one partition, only if the artifact has no keys yet.
func newResolver(ctx context.Context, c *client.Client, options *Options, layout layout, sample func() (fields []table.Field, place string, err error)) (*resolver, error) {
	r := &resolver{artifact: options.Artifact, layout: layout, maps: options.Maps, sets: map[string]map[string]partition.Spans{}}
	schema, err := c.Schema(ctx, options.Artifact, client.Query{})
	if err != nil && !client.IsNotFound(err) {
		return nil, err
	}
	if r.inferred = !schema.Declared && len(schema.Keys) == 0; r.inferred {
		fields, place, err := sample()
		if err != nil {
			return nil, err
		}
		if schema.Keys, err = r.infer(fields); err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
	}
	for _, spec := range schema.Keys {
		if spec.Set == "" {
			continue
		}
		r.sets[spec.Set] = map[string]partition.Spans{}
		for member, err := range c.Members(ctx, spec.Set, client.Query{PageSize: events.MaxLimit}) {
			if err == nil {
				r.sets[spec.Set][member.Key] = member.When()
			} else if !client.IsNotFound(err) {
				return nil, err
			}
		}
	}
	r.definition, err = c.Definition(ctx, options.Artifact, schema.Keys, client.Query{})
	return r, err
}

// newTableResolver also checks that the table's partition columns can give every key.
func newTableResolver(ctx context.Context, c *client.Client, options *Options, name string, snapshot *table.Snapshot) (*resolver, error) {
	r, err := newResolver(ctx, c, options, byLog, func() ([]table.Field, string, error) {
		for _, p := range snapshot.Partitions {
			current := slices.EqualFunc(p.Fields, snapshot.Columns, func(a, b table.Field) bool { return a.Name == b.Name })
			if current && !hasNull(p.Fields) && !options.Exclude.Match(table.Path(p.Fields)) {
				return p.Fields, name, nil
			}
		}
		return nil, "", nothingFound{fmt.Errorf("%s has no partition with a value in each of its partition columns", name)}
	})
	if err != nil {
		return nil, err
	}
	var columns []field
	for _, column := range snapshot.Columns {
		columns = append(columns, field{name: column.Name, value: "any"})
	}
	if _, _, err := r.takeKeys(columns); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

// notes says which keys are about to be fixed, if any are.
func (r *resolver) notes() []string {
	if !r.inferred || len(r.definition.Dims()) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has no keys yet; the first version fixes them as %s", r.artifact, r.definition)}
}

// infer finds the keys that a first partition would fix.
func (r *resolver) infer(sample []table.Field) (partition.Schema, error) {
	fields, err := applyMaps(r.maps, toFields(sample))
	if err != nil {
		return nil, err
	}
	if r.layout == byManifest {
		return nil, fmt.Errorf("%s has no keys yet, so nothing says which of the columns are keys; declare it first, as in: ledgerctl declare %[1]s date=day region=string", r.artifact)
	}
	values := partition.Values{}
	for _, f := range fields {
		// A --map that only renames a field keeps what the table says of it.
		from := slices.IndexFunc(sample, func(s table.Field) bool { return s.Value == f.value && (s.Name == f.name || s.Kind != "") })
		switch {
		case from < 0:
			values[f.name] = partition.Value{Text: padTime(f.value)}
		case !sample[from].Implied || sample[from].Name != f.name:
			values[f.name] = partition.Value{Text: padTime(f.value), Granularity: sample[from].Kind}
		}
	}
	if err := values.Check(); err != nil {
		return nil, err
	}
	return partition.Infer(values)
}

var unpaddedTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)(?:([T ])(\d\d?)(?:(:)(\d\d?))?)?$`)
})

// padTime gives two digits to each part of a time. Spark writes month=8 and hour=9, so a --map gives 2026-8-2T9.
func padTime(text string) string {
	parts := unpaddedTime().FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	text = fmt.Sprintf("%s-%02s-%02s", parts[1], parts[2], parts[3])
	for i := 4; i < len(parts) && parts[i] != ""; i += 2 {
		text += fmt.Sprintf("%s%02s", parts[i], parts[i+1])
	}
	return text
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

// parse finds the partition that fields name, whether or not the keys allow it now, and returns the other fields.
func (r *resolver) parse(fields []field) (partition.Key, []field, error) {
	text, rest, err := r.takeKeys(fields)
	if err != nil && r.layout == byLog {
		return nil, nil, errNoValue
	} else if err != nil {
		return nil, nil, err
	}
	key, err := r.definition.Parse(text)
	if err == nil {
		return key, rest, nil
	}
	for i, dim := range r.definition.Dims() {
		if dim.IsTime() && dim.Spec().Format == "" {
			text[i].Text = padTime(text[i].Text)
		}
	}
	key, err = r.definition.Parse(text)
	return key, rest, err
}

// check says why the ledger would flag a version of a partition.
func (r *resolver) check(key partition.Key) error {
	values := key.Values()
	if err := values.Check(); err != nil {
		return err
	}
	if _, err := r.definition.Resolve(values, nil); err != nil {
		return err
	}
	return r.definition.CheckSpans(key, func(set, key string) partition.Spans { return r.sets[set][key] })
}

// takeKeys parts fields into the text of the artifact's keys and the rest.
func (r *resolver) takeKeys(fields []field) (text partition.Key, rest []field, err error) {
	if fields, err = applyMaps(r.maps, fields); err != nil {
		return nil, nil, err
	}
	text, rest = make(partition.Key, 0, len(r.definition.Dims())), slices.Clone(fields)
	for _, dim := range r.definition.Dims() {
		at := findField(rest, dim.Name())
		switch {
		case at < 0:
			return nil, nil, fmt.Errorf("key %s is not among the fields here (%s); rename one, or make it with --map", dim.Name(), fieldNames(fields))
		case rest[at].value == "" || rest[at].value == hive.NullValue || rest[at].nested:
			return nil, nil, fmt.Errorf("key %s needs one value, not %q", dim.Name(), rest[at].value)
		}
		text = append(text, partition.Coord{Name: dim.Name(), Text: rest[at].value})
		rest = slices.Delete(rest, at, at+1)
	}
	switch {
	case r.layout == byFolders && len(rest) > 0:
		return nil, nil, fmt.Errorf("the path has %s beyond the keys of %s, %s; use it in a --map, or choose another artifact", fieldNames(rest), r.artifact, r.definition)
	case r.layout == byLog:
		rest = nil
	}
	return text, rest, nil
}
