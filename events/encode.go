package events

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/partition"
)

// Versions and verdicts are written several times for each publish, so their
// common fields skip reflection. A test holds the result to the struct tags.

// AppendJSON appends the version as JSON.
func (v *Version) AppendJSON(dst []byte) []byte {
	return openObject(dst).version(v, true).close()
}

// AppendJSON appends the event as JSON.
func (e *Event) AppendJSON(dst []byte) ([]byte, error) {
	o := openObject(dst).text("type", string(e.Type)).version(&e.Version, e.Type == KindPublish)
	if reflect.ValueOf(&e.Detail).Elem().IsZero() {
		return o.close(), nil
	}
	detail, err := json.Marshal(&e.Detail, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return append(append(o, ','), detail[1:]...), nil
}

// AppendJSON appends the verdict as JSON.
func (v *Verdict) AppendJSON(dst []byte) []byte {
	o := openObject(dst).text("status", string(v.Status)).number("position", v.Position).time("time", v.Time).
		text("artifact", v.Artifact).text("version", v.Version)
	if v.Partitions != nil {
		o = o.key("partitions", v.Partitions)
	}
	o = o.flag("flagged", v.Flagged).text("reason", v.Reason).number("code", uint64(v.Code)).
		text("run", v.Run).number("attempt", uint64(v.Attempt)).text("backfill", v.Backfill)
	if v.Impact != nil {
		o = o.value("impact", v.Impact)
	}
	return o.close()
}

// AppendJSON appends the slot as JSON.
func (s *Slot) AppendJSON(dst []byte) []byte {
	return openObject(dst).key("partitions", s.Partitions).window(s.Window).close()
}

// object is a JSON object under construction. Empty values are left out.
type object []byte

func openObject(dst []byte) object { return append(dst, '{') }

func (o object) close() []byte { return append(o, '}') }

// version writes v's members; whole adds those that a version shows even when empty.
func (o object) version(v *Version, whole bool) object {
	o = o.text("artifact", v.Artifact).text("version", v.ID)
	if whole || len(v.Partitions) > 0 {
		o = o.key("partitions", v.Partitions)
	}
	o = o.window(v.Window)
	if len(v.Windows) > 0 {
		o = o.value("windows", v.Windows)
	}
	o = o.text("uri", v.URI).text("digest", v.Digest)
	if len(v.Attrs) > 0 {
		o = o.attrs(v.Attrs)
	}
	o = o.text("description", v.Description)
	if len(v.Parents) > 0 {
		o = o.value("parents", v.Parents)
	}
	o = o.text("run", v.Run).number("attempt", uint64(v.Attempt)).
		number("position", v.Position).time("time", v.Time).text("actor", v.Actor)
	if whole {
		o = o.flag("flagged", v.Flagged)
	}
	o = o.text("reason", v.Reason)
	if v.Deleted != nil {
		o = o.value("deleted", v.Deleted)
	}
	return o
}

func (o object) comma() object {
	if o[len(o)-1] == '{' {
		return o
	}
	return append(o, ',')
}

func (o object) name(name string) object {
	return append(append(append(o.comma(), '"'), name...), '"', ':')
}

// quote replaces invalid UTF-8, which is all that AppendQuote's error reports.
func (o object) quote(text string) object {
	o, _ = jsontext.AppendQuote(o, text)
	return o
}

func (o object) text(name, text string) object {
	if text == "" {
		return o
	}
	return o.name(name).quote(text)
}

func (o object) number(name string, n uint64) object {
	if n == 0 {
		return o
	}
	return strconv.AppendUint(o.name(name), n, 10)
}

func (o object) flag(name string, set bool) object { return strconv.AppendBool(o.name(name), set) }

func (o object) time(name string, t time.Time) object {
	if t.IsZero() {
		return o
	}
	return append(t.AppendFormat(append(o.name(name), '"'), time.RFC3339Nano), '"')
}

func (o object) window(w partition.Window) object {
	if w.IsZero() {
		return o
	}
	return openObject(o.name("window")).time("start", w.Start).time("end", w.End).close()
}

func (o object) key(name string, key partition.Key) object {
	o = openObject(o.name(name))
	for i := range key {
		o = append(o.comma().quote(key[i].Name), ':').quote(key[i].Text)
	}
	return o.close()
}

func (o object) attrs(attrs map[string]string) object {
	names := slices.AppendSeq(make([]string, 0, 8), maps.Keys(attrs))
	slices.Sort(names)
	o = openObject(o.name("attrs"))
	for _, name := range names {
		o = append(o.comma().quote(name), ':').quote(attrs[name])
	}
	return o.close()
}

// value writes plain data, which cannot fail to encode.
func (o object) value(name string, value any) object {
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(o.name(name), encoded...)
}

// KeyBytes is the length of a partition's JSON.
func KeyBytes(key partition.Key) int {
	return len(openObject(make([]byte, 0, 128)).key("", key)) - len(`{"":`)
}
