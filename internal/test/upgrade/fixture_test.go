package upgrade

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
	"github.com/partledger/partledger/projections"
)

const (
	fixture    = "testdata/format1/"
	adminToken = "the-fixtures-admin-secret"
	// The durable consumer of the feed has acknowledged this many entries.
	consumer, consumed = "reports", 12
)

// recording is what the released server said, just before it was stopped.
type recording struct {
	Position uint64 `json:"position"`
	// Answers has the answer to a GET of each path.
	Answers map[string]answer `json:"answers"`
	// Views has each value by bucket and key.
	Views map[string]map[string]jsontext.Value `json:"views"`
	Feed  []jsontext.Value                     `json:"feed"`
}

type answer struct {
	Status int            `json:"status"`
	Body   jsontext.Value `json:"body,omitzero"`
}

func recorded() (r recording) {
	must.Do(json.Unmarshal(must.Get(os.ReadFile(fixture+"recording.json")), &r))
	return r
}

func fixtureText(name string) string {
	return strings.TrimSpace(string(must.Get(os.ReadFile(fixture + name))))
}

func unpackFolder(t *testing.T) string {
	archive, dir := must.Get(zip.OpenReader(fixture+"data.zip")), storedir.New(t)
	must.Do(os.CopyFS(dir, archive))
	must.Do(archive.Close())
	return dir
}

// open starts a server without the admin's secret, so that the stored token must let the test in.
func open(t *testing.T, dir string) *ledgertest.Server {
	s := ledgertest.StartWith(t, daemon.Config{Data: dir})
	s.Token = adminToken
	return s
}

func ledgerctl(t *testing.T, s *ledgertest.Server, args ...string) string {
	t.Helper()
	t.Setenv("LEDGER_TOKEN", s.Token)
	var stdout, stderr strings.Builder
	if code := cli.Run(t.Context(), append(args, "--url", s.URL), nil, &stdout, &stderr); code != 0 {
		t.Fatalf("%v exited %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

// covers reports whether got says all that want does. An object may have gained members.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name, member := range want {
			ok = ok && covers(object[name], member)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, covers)
	default:
		return got == want
	}
}

func decoded(document []byte) (value any) {
	must.Do(json.Unmarshal(document, &value))
	return value
}

func expectAnswers(t *testing.T, s *ledgertest.Server) {
	t.Helper()
	for path, want := range recorded().Answers {
		status, body := s.Do(http.MethodGet, path, "")
		if status != want.Status || want.Body != nil && !covers(decoded([]byte(body)), decoded(want.Body)) {
			t.Errorf("%s: got %d %s\nwant %d %s", path, status, body, want.Status, want.Body)
		}
	}
	if got := ledgerctl(t, s, "get", "model", "--download", "-"); got != "weights\n\x00\xff" {
		t.Errorf("the stored file holds %q", got)
	}
}

func readViews(t *testing.T, js jetstream.JetStream) map[string]map[string]jsontext.Value {
	views := map[string]map[string]jsontext.Value{"LEDGER_LATEST": {}, "LEDGER_SCHEMAS": {}}
	for name, values := range views {
		bucket := must.Get(js.KeyValue(t.Context(), name))
		for _, key := range must.Get(bucket.Keys(t.Context())) {
			values[key] = must.Get(bucket.Get(t.Context(), key)).Value()
		}
	}
	return views
}

func expectViews(t *testing.T, s *ledgertest.Server) {
	t.Helper()
	for _, view := range []projections.View{projections.Latest, projections.Schemas} {
		must.Do(s.Projector.Await(t.Context(), view, recorded().Position))
	}
	got := readViews(t, must.Get(jetstream.New(s.NATS(nats.Token(s.Token)))))
	for name, want := range recorded().Views {
		if !maps.EqualFunc(got[name], want, func(a, b jsontext.Value) bool { return covers(decoded(a), decoded(b)) }) {
			t.Errorf("%s holds %s\nwant %s", name, got[name], want)
		}
	}
}

// expectWorkGoesOn finishes the open runs, and has a new landing make another.
func expectWorkGoesOn(t *testing.T, s *ledgertest.Server) {
	t.Helper()
	c := s.Client()
	must.Do(c.Finish(t.Context(), &events.Run{ID: fixtureText("running.run"), Attempt: 1}, nil))
	s.Post(`{"type":"publish","artifact":"raw","partitions":{"date":"2026-03-10","region":"eu"}}`)
	var days []string
	for range 3 {
		run := must.Get(c.Claim(t.Context(), "report", time.Minute))
		if run == nil {
			t.Fatalf("no run after those for %v", days)
		}
		days = append(days, run.Partitions[0].Get("date"))
		must.Do(c.Finish(t.Context(), run, nil))
	}
	if slices.Sort(days); !slices.Equal(days, []string{"2026-03-06", "2026-03-07", "2026-03-10"}) {
		t.Errorf("the runs were for %v", days)
	}
	if backfills := must.Get(client.Collect(c.Backfills(t.Context(), client.Query{}))); backfills[0].State != events.BackfillDone {
		t.Errorf("the backfill is %s", backfills[0].State)
	}
	ledgerctl(t, s, "audit", "verify", "--checkpoint", fixture+"checkpoint.json")
}

func TestADataFolderOpensWhole(t *testing.T) {
	for name, prepare := range map[string]func(dir string){
		"as it was left":    func(string) {},
		"without its index": func(dir string) { must.Do(os.RemoveAll(filepath.Join(dir, "index"))) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := unpackFolder(t)
			prepare(dir)
			s := open(t, dir)
			expectAnswers(t, s)
			expectViews(t, s)
			expectWorkGoesOn(t, s)
		})
	}
}

func TestTokensKeepTheirRights(t *testing.T) {
	s := open(t, unpackFolder(t))
	for _, c := range []struct {
		token, artifact string
		want            int
	}{
		{"", "raw_new", http.StatusUnauthorized},
		{fixtureText("revoked.token"), "raw_new", http.StatusUnauthorized},
		{fixtureText("reader.token"), "raw_new", http.StatusForbidden},
		{fixtureText("loader.token"), "orders", http.StatusForbidden},
		{fixtureText("loader.token"), "raw_new", http.StatusCreated},
	} {
		s.Token = c.token
		if status, body := s.Do(http.MethodPost, "/v1/events", fmt.Sprintf(`{"type":"publish","artifact":%q}`, c.artifact)); status != c.want {
			t.Errorf("%+v: got %d %s", c, status, body)
		}
	}
}

// nextEntry acknowledges the next entry of the feed, and returns it with its position.
func nextEntry(t *testing.T, feed jetstream.Consumer) (jsontext.Value, uint64) {
	message := must.Get(feed.Next(jetstream.FetchMaxWait(time.Minute)))
	must.Do(message.DoubleAck(t.Context()))
	var entry struct {
		ID string `json:"id"`
	}
	must.Do(json.Unmarshal(message.Data(), &entry))
	return message.Data(), must.Get(strconv.ParseUint(entry.ID, 10, 64))
}

func TestAFeedConsumerGoesOnWhereItWas(t *testing.T) {
	s := open(t, unpackFolder(t))
	js := must.Get(jetstream.New(s.NATS(nats.Token(fixtureText("reader.token")))))
	feed := must.Get(js.Consumer(t.Context(), "LEDGER_FEED", consumer))
	for _, want := range recorded().Feed[consumed:] {
		got, _ := nextEntry(t, feed)
		if must.Do(want.Compact()); !bytes.Equal(got, want) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	}
	landed := s.Post(`{"type":"publish","artifact":"new"}`).Position
	for last := recorded().Position; last != landed; {
		entry, position := nextEntry(t, feed)
		if position <= last || position > landed {
			t.Fatalf("after position %d, and before the landing at %d, came %s", last, landed, entry)
		}
		last = position
	}
}

func TestABackupIsRestoredWhole(t *testing.T) {
	s := ledgertest.Start(t)
	ledgerctl(t, s, "restore", fixture+"ledger.backup", "--checkpoint", fixture+"checkpoint.json")
	expectAnswers(t, s)
	expectViews(t, s)
	expectWorkGoesOn(t, s)
}

func TestABackupIsReplayedWhole(t *testing.T) {
	expectAnswers(t, ledgertest.StartWith(t, daemon.Config{Replay: []string{fixture + "ledger.backup"}}))
}
