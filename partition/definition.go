package partition

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Definition is a compiled [Schema]. It is immutable and safe for concurrent use.
type Definition struct {
	dims []*Dimension
	// now is what relative times in selections count from. See [Definition.AsOf].
	now time.Time
}

// Compile checks a schema and makes it usable. An empty schema gives the
// unpartitioned definition, whose one partition is the empty [Key]. Time zones
// follow this host's rules; [Zones.Compile] takes those of a ledger.
func Compile(schema Schema) (*Definition, error) { return Zones(nil).Compile(schema) }

// Load is [Compile] for a schema that was accepted earlier: it does not try
// the formats again.
func Load(schema Schema) (*Definition, error) { return Zones(nil).Load(schema) }

// Check finds the faults of a schema that do not depend on the rules of any
// time zone, so it gives the same answer on every host.
func (s Schema) Check() error {
	plain, zoned := Schema{}, Schema{}
	for name, spec := range s {
		if len(spec.Timezones()) == 0 || !spec.Kind.IsTime() {
			plain[name] = spec
			continue
		}
		for _, zone := range spec.Timezones() {
			if err := checkZoneName(zone); err != nil {
				return fmt.Errorf("key %s: %w", name, err)
			}
		}
		if zone, expression := cutDueZone(spec.Due); zone != "" {
			spec.Due = cronZonePrefix + "UTC " + expression
		}
		// Only the zone can say whether a window begins before the end.
		spec.Timezone, spec.End = "", ""
		zoned[name] = spec
	}
	if _, err := Load(zoned); err != nil {
		return err
	}
	_, err := Compile(plain)
	return err
}

// Compile is [Compile] under these rules.
func (z Zones) Compile(schema Schema) (*Definition, error) {
	d, err := z.Load(schema)
	if err != nil {
		return nil, err
	}
	for _, dim := range d.dims {
		if dim.time != nil && (dim.time.format.custom || dim.Kind() == Interval) {
			if err := dim.time.checkFormat(); err != nil {
				return nil, dim.fail(err)
			}
		}
	}
	return d, nil
}

// Load is [Load] under these rules.
func (z Zones) Load(schema Schema) (*Definition, error) {
	d := &Definition{dims: make([]*Dimension, 0, len(schema))}
	for i, name := range schema.Names() {
		if i == MaxTimeKeys && schema[name].Kind.IsTime() {
			return nil, fmt.Errorf("there are more than %d time keys, which is the limit", MaxTimeKeys)
		}
		if err := CheckKeyName(name); err != nil {
			return nil, err
		}
		dim, err := newDimension(name, schema[name], z)
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", name, err)
		}
		if other := d.DueKey(); other >= 0 && dim.spec.Due != "" {
			return nil, fmt.Errorf("key %s: %s has a due already, and only one key may", name, d.dims[other].name)
		}
		d.dims = append(d.dims, dim)
	}
	return d, nil
}

// Dims returns the dimensions in canonical order. The slice must not be changed.
func (d *Definition) Dims() []*Dimension { return d.dims }

// Index returns the place of the named key in canonical order, or -1.
func (d *Definition) Index(name string) int {
	return slices.IndexFunc(d.dims, func(dim *Dimension) bool { return dim.name == name })
}

// Schema returns the keys as they were declared.
func (d *Definition) Schema() Schema {
	schema := make(Schema, len(d.dims))
	for _, dim := range d.dims {
		schema[dim.name] = dim.spec
	}
	return schema
}

// Equal reports whether both mean the same, however they were written.
func (d *Definition) Equal(o *Definition) bool {
	return slices.EqualFunc(d.dims, o.dims, (*Dimension).equal)
}

// CheckAmend reports whether next changes only which values are allowed, so
// that every key that has landed still names the same partition.
func (d *Definition) CheckAmend(next *Definition) error {
	if len(d.dims) != len(next.dims) || slices.ContainsFunc(d.dims, func(dim *Dimension) bool { return next.Index(dim.name) < 0 }) {
		return fmt.Errorf("the keys cannot change from %s to %s", d, next)
	}
	for _, dim := range d.dims {
		if err := dim.checkAmend(next.dims[next.Index(dim.name)]); err != nil {
			return dim.fail(err)
		}
	}
	return nil
}

// String gives "date (day), region (string)", or "no keys".
func (d *Definition) String() string {
	if len(d.dims) == 0 {
		return "no keys"
	}
	parts := make([]string, len(d.dims))
	for i, dim := range d.dims {
		parts[i] = dim.String()
	}
	return strings.Join(parts, ", ")
}

// Resolve reads a published partition into its canonical key, or says how it
// does not fit. has reports whether a set holds a key; nil accepts any.
func (d *Definition) Resolve(v Values, has func(set, key string) bool) (Key, error) {
	if len(v) != len(d.dims) {
		return nil, d.wrongKeys(v.names())
	}
	key := make(Key, len(d.dims))
	for i, dim := range d.dims {
		value, given := v[dim.name]
		if !given {
			return nil, d.wrongKeys(v.names())
		}
		c, err := dim.coord(value)
		if err == nil {
			err = dim.allows(c)
		}
		if err == nil && dim.spec.Kind == Dynamic && has != nil && !has(dim.spec.Set, c.Text) {
			err = notInSet(c.Text, dim.spec.Set)
		}
		if err != nil {
			return nil, dim.fail(err)
		}
		key[i] = c
	}
	if err := d.CheckSpans(key, nil); err != nil {
		return nil, err
	}
	return key, nil
}

// CheckSpans says how a key lies outside the spans of one of its members, if it
// does. [Definition.Resolve] has checked the static lists; given spansOf, which
// is nil for a key that a set lacks, this checks the dynamic sets too.
func (d *Definition) CheckSpans(key Key, spansOf func(set, key string) Spans) error {
	for i, dim := range d.dims {
		var spans Spans
		switch text := key[i].Text; {
		case dim.spec.Spans != nil:
			spans = dim.spansOf(text)
		case dim.spec.Kind == Dynamic && spansOf != nil:
			if spans = spansOf(dim.spec.Set, text); spans == nil {
				return dim.fail(notInSet(text, dim.spec.Set))
			}
		default:
			continue
		}
		switch timed := d.dims[0].IsTime(); {
		case timed && !spans.Overlap(key[0].Window):
			return dim.fail(fmt.Errorf("%s is not expected in %s, but only %s", quote(key[i].Text), key[0].Text, spans))
		case !timed && !spans.Open():
			return dim.fail(fmt.Errorf("%s has been removed; add it again first", quote(key[i].Text)))
		}
	}
	return nil
}

func notInSet(text, set string) error {
	return fmt.Errorf("%s is not in the set %s; add it to the set first", quote(text), set)
}

// Parse gives windows and canonical order to key text. It ignores start, end,
// skip, lists and sets, because what has landed stays live when those change.
func (d *Definition) Parse(text Key) (Key, error) {
	if len(text) != len(d.dims) {
		return nil, d.wrongKeys(text.Values().names())
	}
	key := make(Key, len(d.dims))
	for i, dim := range d.dims {
		value := text.Get(dim.name)
		if value == "" {
			return nil, d.wrongKeys(text.Values().names())
		}
		var err error
		if key[i], err = dim.coord(Value{Text: value}); err != nil {
			return nil, dim.fail(err)
		}
	}
	return key, nil
}

// wrongKeys describes how the given names differ from the definition's.
func (d *Definition) wrongKeys(given []string) error {
	var missing, extra, faults []string
	for _, dim := range d.dims {
		if !slices.Contains(given, dim.name) {
			missing = append(missing, dim.name)
		}
	}
	for _, name := range given {
		if d.Index(name) < 0 {
			extra = append(extra, name)
		}
	}
	if len(missing) > 0 {
		faults = append(faults, "missing key "+listSome(missing))
	}
	if len(extra) > 0 {
		faults = append(faults, "unknown key "+listSome(extra))
	}
	if len(faults) == 0 {
		faults = []string{"a key is empty or repeated"}
	}
	if len(d.dims) == 0 {
		return fmt.Errorf("%s; the artifact is unpartitioned", faults[0])
	}
	return fmt.Errorf("%s; the keys are %s", strings.Join(faults, " and "), d)
}
