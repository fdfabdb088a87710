package partition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Dimension is one key of a [Definition], and the values that it may take.
type Dimension struct {
	name string
	spec Spec
	time *timeline // time kinds only
	// position is where each key of a static dimension was declared.
	position map[string]int
	// members is a static list. It is in declared order, so it cannot be searched.
	members *Members
	// bytewise makes ranges of text compare bytes alone. See [Definition.Bytewise].
	bytewise bool
}

// Name returns the name of the key.
func (d *Dimension) Name() string { return d.name }

// Kind returns the sort of dimension.
func (d *Dimension) Kind() Kind { return d.spec.Kind }

// Spec returns the dimension as it was declared. Its slices must not be changed.
func (d *Dimension) Spec() Spec { return d.spec }

// IsTime reports whether the values are time windows.
func (d *Dimension) IsTime() bool { return d.time != nil }

// String gives "date (day)".
func (d *Dimension) String() string { return fmt.Sprintf("%s (%s)", d.name, d.spec.Kind) }

// specFields lists what each kind takes, beyond what all time kinds share.
var specFields = map[Kind][]string{
	String: nil, Static: {"keys"}, Dynamic: {"set"},
	Hour: nil, Day: {"skip"}, Week: nil, Month: nil, Cron: {"cron"}, Interval: {"seconds"},
}

var timeFields = []string{"start", "end", "format", "timezone", "keep", "due"}

func newDimension(name string, spec Spec, zones Zones) (d *Dimension, err error) {
	own, known := specFields[spec.Kind]
	if !known {
		return nil, fmt.Errorf("unknown kind %s; use string, static, dynamic, hour, day, week, month, cron or interval", quote(string(spec.Kind)))
	}
	for _, field := range spec.setFields() {
		if shared := spec.Kind.IsTime() && slices.Contains(timeFields, field); !shared && !slices.Contains(own, field) {
			return nil, fmt.Errorf("the kind %s takes no %q", spec.Kind, field)
		}
	}
	spec.Keys, spec.Skip = slices.Clone(spec.Keys), slices.Clone(spec.Skip)
	d = &Dimension{name: name, spec: spec}
	switch spec.Kind {
	case String:
	case Static:
		err = d.indexKeys()
	case Dynamic:
		err = CheckName("set", spec.Set)
	default:
		d.time, err = newTimeline(spec, zones)
	}
	return d, err
}

func (d *Dimension) indexKeys() error {
	if len(d.spec.Keys) == 0 {
		return errors.New(`a static dimension needs at least one value in "keys"`)
	}
	members, err := MergeMembers(d.spec.Members())
	if err != nil {
		return err
	}
	d.position = make(map[string]int, len(members))
	for position, m := range members {
		d.position[m.Key] = position
	}
	for key := range d.spec.Spans {
		if _, listed := d.position[key]; !listed {
			return fmt.Errorf(`%s has spans, but is not among the "keys"`, quote(key))
		}
	}
	d.spec, d.members = d.spec.WithMembers(members), listMembers(members)
	return nil
}

// follows reports whether next is the very next window or static value after c,
// stepping over skipped days. Other text has no neighbours.
func (d *Dimension) follows(c, next Coord) bool {
	if d.time != nil {
		return d.time.grid.floor(next.Window.Start.UnixMicro()) == d.time.grid.floor(c.Window.Start.UnixMicro())+1
	}
	position, listed := d.position[c.Text]
	return listed && d.position[next.Text] == position+1
}

// Parse gives one value's text its window, as [Definition.Parse] does for a key.
func (d *Dimension) Parse(text string) (Coord, error) { return d.coord(Value{Text: text}) }

// WindowAt returns the window of a time dimension that holds an instant, whatever start, end and skip allow.
func (d *Dimension) WindowAt(t time.Time) Window {
	return d.time.grid.whole.window(d.time.grid.whole.floor(t.UnixMicro()))
}

// coord reads a value, whatever the dimension's list, set or bounds allow.
func (d *Dimension) coord(v Value) (c Coord, err error) {
	switch {
	case d.time != nil:
		c, err = d.time.coord(v)
	case v.Granularity != "": // a typed time given to a text key becomes its usual text
		if err = v.check(); err == nil {
			c, err = plainTimelines[v.Granularity].coord(v)
			c.Window = Window{}
		}
	default:
		c.Text, err = v.Text, CheckText(v.Text)
	}
	c.Name = d.name
	return c, err
}

// allows says why the declaration rules c out, if it does. It knows no sets.
func (d *Dimension) allows(c Coord) error {
	if d.time != nil {
		return d.time.allows(c)
	}
	if _, listed := d.position[c.Text]; d.position != nil && !listed {
		return fmt.Errorf("%s is not one of %s", quote(c.Text), listSome(d.spec.Keys))
	}
	return nil
}

func (d *Dimension) equal(o *Dimension) bool {
	if d.name != o.name || d.spec.Kind != o.spec.Kind {
		return false
	}
	if d.time != nil {
		return d.time.equal(o.time)
	}
	return d.spec.Set == o.spec.Set && slices.Equal(d.spec.Keys, o.spec.Keys) && maps.EqualFunc(d.spec.Spans, o.spec.Spans, Spans.Equal)
}

func (d *Dimension) checkAmend(next *Dimension) error {
	switch {
	case d.Kind() == String && next.Kind() == Static:
	case d.Kind() != next.Kind():
		return fmt.Errorf("the kind cannot change from %s to %s", d.Kind(), next.Kind())
	case d.spec.Set != next.spec.Set:
		return fmt.Errorf("the set cannot change from %s to %s", d.spec.Set, next.spec.Set)
	case d.time == nil:
	case d.time.zone.name != next.time.zone.name:
		return fmt.Errorf("the timezone cannot change from %s to %s", d.time.zone.name, next.time.zone.name)
	case d.time.format.write != next.time.format.write:
		return fmt.Errorf("the format cannot change from %s to %s", quote(d.time.format.write), quote(next.time.format.write))
	case !d.time.sameWindows(next.time):
		return errors.New("the windows cannot move: keep the cron expression or the seconds, and move an interval's start by whole intervals")
	}
	return nil
}

// spansOf returns the spans of a value of a static list.
func (d *Dimension) spansOf(text string) Spans { return Member{Spans: d.spec.Spans[text]}.When() }

// fail says which key an error is about.
func (d *Dimension) fail(err error) error { return fmt.Errorf("key %s: %w", d.name, err) }
