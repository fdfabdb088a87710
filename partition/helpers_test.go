package partition_test

import (
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// world is a World that knows its answers in advance.
type world struct {
	now, first time.Time
	members    map[string]*partition.Members // by key name
}

func (w world) Now() time.Time { return w.now }

func (w world) Members(dim *partition.Dimension) (*partition.Members, error) {
	return w.members[dim.Name()], nil
}

func (w world) FirstLanded(*partition.Dimension) (time.Time, bool, error) {
	return w.first, !w.first.IsZero(), nil
}

func decode[T any](text string) (value T) {
	must.Do(json.Unmarshal([]byte(text), &value))
	return value
}

func at(text string) time.Time { return must.Get(time.Parse(time.RFC3339, text)) }

func define(schema string) *partition.Definition {
	return must.Get(partition.Compile(decode[partition.Schema](schema)))
}

// key resolves "k=v k=v".
func key(d *partition.Definition, args string) partition.Key {
	return must.Get(d.Resolve(must.Get(partition.ParseValues(strings.Fields(args))), nil))
}

func selection(args string) partition.Selection {
	return must.Get(partition.ParseArgs(strings.Fields(args)))
}

func defined(d *partition.Definition, args string, w partition.World) *partition.Space {
	return must.Get(d.Defined(must.Get(d.Select(selection(args))), w))
}

func collect(keys iter.Seq[partition.Key]) (all []partition.Key) {
	for k := range keys {
		all = append(all, k.Clone())
	}
	return all
}

// list shows a space as "a/x b/y".
func list(s *partition.Space) string {
	var items []string
	for k := range s.Keys(nil) {
		var texts []string
		for _, c := range k {
			texts = append(texts, c.Text)
		}
		items = append(items, strings.Join(texts, "/"))
	}
	return strings.Join(items, " ")
}

// check compares got with want, or err with the text after "error: " in want.
func check(t *testing.T, name, got string, err error, want string) {
	t.Helper()
	cause, fails := strings.CutPrefix(want, "error: ")
	switch {
	case err != nil && (!fails || !strings.Contains(err.Error(), cause)):
		t.Errorf("%s:\n got error: %v\nwant %s", name, err, want)
	case err == nil && got != want:
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}
