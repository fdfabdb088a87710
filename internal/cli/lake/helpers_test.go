package lake

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/s3test"
	"github.com/partledger/partledger/partition"
)

// longAgo is the age of a file that has settled, whatever the test's settings.
const longAgo = 100 * time.Hour

// world is one artifact, and the table that it follows.
type world struct {
	*testing.T
	client   *client.Client
	artifact string
	location string
	// s3 is nil for a local table.
	s3 *s3test.Server
	// seen is the position up to which events have been checked.
	seen uint64
}

func newWorld(t *testing.T, c *client.Client) *world {
	return &world{T: t, client: c, artifact: "a" + events.NewID(), location: t.TempDir()}
}

func newS3World(t *testing.T, c *client.Client) *world {
	return &world{T: t, client: c, artifact: "a" + events.NewID(), location: "s3://" + s3test.Bucket + "/t", s3: s3test.Start(t)}
}

// inBothStores runs a test on a local folder, and on a bucket.
func inBothStores(t *testing.T, test func(w *world)) {
	c := ledgertest.Start(t).Client()
	t.Run("folder", func(t *testing.T) { test(newWorld(t, c)) })
	t.Run("s3", func(t *testing.T) { test(newS3World(t, c)) })
}

// put writes a file that, with its folders, was last changed some time ago.
func (w *world) put(name, content string, age time.Duration) {
	if w.s3 != nil {
		w.s3.Put("t/"+name, content, age)
		return
	}
	path, then := filepath.Join(w.location, name), time.Now().Add(-age)
	must.Do(os.MkdirAll(filepath.Dir(path), 0o755))
	must.Do(os.WriteFile(path, []byte(content), 0o644))
	for ; path != w.location; path = filepath.Dir(path) {
		must.Do(os.Chtimes(path, then, then))
	}
}

// write puts settled files, whose contents are never the same twice.
func (w *world) write(names ...string) {
	for _, name := range names {
		w.put(name, events.NewID(), longAgo)
	}
}

func (w *world) remove(names ...string) {
	for _, name := range names {
		if w.s3 != nil {
			w.s3.Remove("t/" + name)
			continue
		}
		path, then := filepath.Join(w.location, name), time.Now().Add(-longAgo)
		must.Do(os.RemoveAll(path))
		must.Do(os.Chtimes(filepath.Dir(path), then, then))
	}
}

func (w *world) uri(folder string) string {
	root := w.location
	if w.s3 == nil && !strings.Contains(root, "://") {
		root = "file://" + root
	}
	return strings.TrimSuffix(root+"/"+folder, "/")
}

func (w *world) declare(keys partition.Schema) {
	must.Get(w.client.Declare(w.Context(), w.artifact, keys))
}

func (w *world) publish(k, uri string) string {
	return must.Get(w.client.Publish(w.Context(), events.Publish{Artifact: w.artifact, Partitions: partition.Values{"k": {Text: k}}, URI: uri})).Version
}

func (w *world) syncer(options SyncOptions) *Syncer {
	options.Artifact = w.artifact
	return must.Get(NewSyncer(w.client, w.location, options))
}

// sync makes one pass, with no wait for what is settling, and checks the events since the last check.
func (w *world) sync(options SyncOptions, want string) Report {
	w.Helper()
	report, err := w.syncer(options).pass(w.Context(), nil)
	if err != nil {
		w.Fatal(err)
	}
	w.expect(want)
	return report
}

func (w *world) syncFails(options SyncOptions, named string) {
	w.Helper()
	if _, err := w.syncer(options).Sync(w.Context()); err == nil || !strings.Contains(err.Error(), named) {
		w.Errorf("got %v, want an error with %q", err, named)
	}
	w.expect("")
}

func (w *world) importAll(options Options) (*Plan, error) {
	options.Artifact = w.artifact
	source, err := ReadLocation(w.Context(), w.location, options)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	plan, err := Prepare(w.Context(), w.client, source, options)
	if err == nil {
		_, err = plan.Write(w.Context())
	}
	return plan, err
}

func spell(key partition.Key) string {
	var values []string
	for _, coord := range key {
		values = append(values, coord.Text)
	}
	return strings.Join(values, "|")
}

// news lists the events since the last call: +a is a landing of the partition a, ~a a quiet one, and -a a deletion.
func (w *world) news() (found []string) {
	filter := client.EventFilter{Artifact: w.artifact, Types: []events.Kind{events.KindPublish, events.KindDelete}}
	for event, err := range w.client.History(w.Context(), filter, client.Period{After: w.seen}, client.Query{}) {
		if client.IsNotFound(err) {
			break
		}
		must.Do(err)
		sign := "+"
		if event.Type == events.KindDelete {
			if sign = "-"; event.Restored != nil {
				sign = "revived "
			} else if event.Reason == goneReason && !event.Quiet {
				sign = "fired by "
			}
		} else if event.Quiet {
			sign = "~"
		}
		found, w.seen = append(found, sign+spell(event.Partitions)), event.Position
	}
	return found
}

func (w *world) expect(want string) {
	w.Helper()
	if got := strings.Join(w.news(), " "); got != want {
		w.Fatalf("got the events %q, want %q", got, want)
	}
}

func (w *world) versions() []events.Version {
	versions, err := client.Collect(w.client.Partitions(w.Context(), w.artifact, client.Query{}))
	if !client.IsNotFound(err) {
		must.Do(err)
	}
	return versions
}

func (w *world) live() (names []string) {
	for _, version := range w.versions() {
		names = append(names, spell(version.Partitions))
	}
	slices.Sort(names)
	return names
}

func (w *world) expectNote(notes []string, part string) {
	w.Helper()
	if !strings.Contains(fmt.Sprint(notes), part) {
		w.Errorf("no note has %q: %q", part, notes)
	}
}

// tableStep is what the tool that wrote a table says of it after one step; see testdata/write_tables.py.
type tableStep struct {
	Name    string   `json:"step"`
	Live    []string `json:"live"`
	Changed []string `json:"changed"`
	Files   []string `json:"files"`
}

// scenarioMaps has what it takes to read the scenarios of write_tables.py by date and region.
var scenarioMaps = map[string][]string{"pyiceberg_evolving": {"date={ts_day}", "region={sales region}"}}

// checkStep holds the ledger, after a sync, to what the tool said.
func (w *world) checkStep(step tableStep) {
	w.Helper()
	var landed []string
	for _, event := range w.news() {
		if event[0] != '-' {
			landed = append(landed, event[1:])
		}
	}
	if slices.Sort(landed); !slices.Equal(landed, step.Changed) {
		w.Errorf("%s: %q landed, want %q", step.Name, landed, step.Changed)
	}
	if live := w.live(); !slices.Equal(live, step.Live) {
		w.Errorf("%s: %q are live, want %q", step.Name, live, step.Live)
	}
}

// replay makes the table's files those of a step.
func (w *world) replay(fixture fs.FS, before, step tableStep) {
	for _, name := range before.Files {
		if !slices.Contains(step.Files, name) {
			w.remove(name)
		}
	}
	for _, name := range step.Files {
		if !slices.Contains(before.Files, name) {
			w.put(name, string(must.Get(fs.ReadFile(fixture, name))), 0)
		}
	}
}

func mapped(templates ...string) (options Options) {
	for _, template := range templates {
		options.Maps = append(options.Maps, must.Get(ParseKeyMap(template)))
	}
	return options
}

func confirmed(int, int) error { return nil }
