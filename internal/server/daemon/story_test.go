package daemon_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
	"github.com/partledger/partledger/projections"
)

func publishing(date, region, version string) string {
	return fmt.Sprintf(`{"type":"publish","artifact":"raw_events","partitions":{"date":%q,"region":%q},"version":%q}`, date, region, version)
}

func fillSix(s *ledgertest.Server) {
	s.Post(`{"type":"declare","artifact":"raw_events","keys":{"date":"day","region":"string"}}`)
	for day := 1; day <= 3; day++ {
		for _, region := range []string{"us", "eu"} {
			s.Post(publishing(fmt.Sprintf("2026-08-%02d", day), region, fmt.Sprint(region, day)))
		}
	}
}

// latestView is the KV bucket, key to version id, once it has caught up.
func latestView(t *testing.T, s *ledgertest.Server) map[string]string {
	head := ledgertest.Get[events.Head](s, "/v1/head")
	must.Do(s.Projector.Await(t.Context(), projections.Latest, head.Position))
	bucket := must.Get(must.Get(jetstream.New(s.NATS())).KeyValue(t.Context(), "LEDGER_LATEST"))
	view := map[string]string{}
	for _, key := range must.Get(bucket.Keys(t.Context())) {
		view[key] = must.Get(events.DecodeVersion(must.Get(bucket.Get(t.Context(), key)).Value())).ID
	}
	return view
}

func TestSixPartitions(t *testing.T) {
	s := ledgertest.Start(t)
	fillSix(s)
	expect := func(want string) {
		t.Helper()
		overHTTP := ledgertest.Get[events.Version](s, "/v1/artifacts/raw_events/latest?p.date=2026-08-02&p.region=us").ID
		view := latestView(t, s)
		if overHTTP != want || view["raw_events.2026-08-02.us"] != want || len(view) != 6 {
			t.Fatalf("want %s; HTTP has %s, and the bucket %v", want, overHTTP, view)
		}
	}
	expect("us2")
	corrected := s.Post(publishing("2026-08-02", "us", "fix"))
	expect("fix")
	if old := ledgertest.Get[events.Version](s, "/v1/artifacts/raw_events/versions/us2"); old.Position != 4 {
		t.Errorf("the old version is %+v", old)
	}
	s.Post(`{"type":"delete","artifact":"raw_events","version":"fix","reason":"bad load"}`)
	expect("us2")

	if status, _ := s.Do("GET", "/v1/artifacts/raw_events/versions/fix", ""); status != http.StatusGone {
		t.Errorf("a deleted version answers %d", status)
	}
	if gone := ledgertest.Get[events.Version](s, "/v1/artifacts/raw_events/versions/fix?deleted=true"); gone.Deleted.Reason != "bad load" {
		t.Errorf("the deletion reads %+v", gone.Deleted)
	}
	for _, moment := range []string{fmt.Sprint(corrected.Position), string(must.Get(corrected.Time.MarshalText()))} {
		if then := ledgertest.Get[events.Version](s, "/v1/artifacts/raw_events/latest?p.region=us&as_of="+moment); then.ID != "fix" {
			t.Errorf("as of %s the latest is %s", moment, then.ID)
		}
	}
}

func TestPagesShowOneMoment(t *testing.T) {
	s := ledgertest.Start(t)
	fillSix(s)
	for _, list := range []string{"artifacts/raw_events/partitions?order=desc", "artifacts/raw_events/versions?p.region=us", "events?order=desc", "events?type=publish"} {
		want := ledgertest.Get[events.Page[events.Version]](s, "/v1/"+list).Items
		var got []events.Version
		for cursor := ""; ; {
			page := ledgertest.Get[events.Page[events.Version]](s, "/v1/"+list+"&limit=2&cursor="+cursor)
			s.Post(publishing("2026-08-01", "us", events.NewID()))
			if got, cursor = append(got, page.Items...), page.Next; cursor == "" {
				break
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s:\n got %v\nwant %v", list, got, want)
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	s := ledgertest.Start(t)
	fillSix(s)
	for _, c := range []struct {
		method, path, body string
		status             int
		cause              string
	}{
		{"POST", "/v1/events", `{"type":"publish",`, 400, "malformed JSON"},
		{"POST", "/v1/events", `{"type":"publish","artifact":"a","partitions":{"d":null}}`, 400, "partitions.d is null"},
		{"POST", "/v1/events", publishing("2026-08-02", strings.Repeat("é", 400), "v"), 400, "2,048"},
		{"POST", "/v1/events", strings.Repeat(" ", 64<<10+1), 413, "64 KiB"},
		{"POST", "/v1/events?dryrun=true", publishing("2026-08-02", "us", "v"), 400, "dryrun"},
		{"POST", "/v1/events/batch", publishing("2026-08-02", "us", "v") + "\n{", 400, "request 2"},
		{"GET", "/v1/events/batch", "", 405, "POST"},
		{"GET", "/v1/nothing", "", 404, "/v1/nothing"},
		{"GET", "/v1/artifacts/other/latest", "", 404, "other"},
		{"GET", "/v1/artifacts/raw_events/latest?p.zone=a", "", 400, "zone"},
		{"GET", "/v1/artifacts/raw_events/latest?region=us", "", 400, "unknown query parameter"},
		{"GET", "/v1/artifacts/raw_events/latest?as_of=8", "", 400, "future"},
		{"GET", "/v1/artifacts/raw_events/latest?as_of=2999-01-01T00:00:00Z", "", 400, "future"},
		{"GET", "/v1/artifacts/raw_events/partitions?limit=10001", "", 400, "10,000"},
		{"GET", "/v1/artifacts/raw_events/partitions?cursor=x", "", 400, "cursor"},
		{"GET", "/v1/artifacts/raw_events/values/zone", "", 400, "zone"},
	} {
		if status, answer := s.Do(c.method, c.path, c.body); status != c.status || !strings.Contains(answer, c.cause) {
			t.Errorf("%s %s: got %d %.200s, want %d with %q", c.method, c.path, status, answer, c.status, c.cause)
		}
	}
	if head := ledgertest.Get[events.Head](s, "/v1/head"); head.Position != 7 {
		t.Errorf("the ledger moved to %d", head.Position)
	}
}

func TestWatchResumes(t *testing.T) {
	s := ledgertest.Start(t)
	fillSix(s)
	request := must.Get(http.NewRequestWithContext(t.Context(), "GET", s.URL+"/v1/watch?artifact=raw_events&p.region=us", nil))
	request.Header.Set("Last-Event-ID", "4")
	response := must.Get(http.DefaultClient.Do(request))
	defer func() { _ = response.Body.Close() }()
	s.Post(publishing("2026-08-04", "eu", "eu4"))
	s.Post(publishing("2026-08-04", "us", "us4"))
	var ids []string
	for lines := bufio.NewScanner(response.Body); len(ids) < 2 && lines.Scan(); {
		if id, found := strings.CutPrefix(lines.Text(), "id: "); found {
			ids = append(ids, id)
		}
	}
	if fmt.Sprint(ids) != "[6 9]" {
		t.Errorf("saw %v", ids)
	}
}

func TestNATSRequests(t *testing.T) {
	s := ledgertest.Start(t)
	conn := s.NATS()
	js := must.Get(jetstream.New(conn))
	for _, repeat := range []bool{false, true} {
		ack := must.Get(js.Publish(t.Context(), "ledger.events.etl", []byte(publishing("2026-08-02", "a.b *>|Zürich", "v1"))))
		if ack.Sequence != 1 || ack.Duplicate != repeat {
			t.Errorf("acknowledged as %+v", ack)
		}
	}
	if view := latestView(t, s); view["raw_events.2026-08-02.a=2Eb=20=2A=3E=7CZ=C3=BCrich"] != "v1" {
		t.Errorf("the bucket holds %v", view)
	}
	for request, cause := range map[string]string{
		`{"type":"publish","artifact":"a","urx":"x"}`: `unknown field "urx"`,
		`{"type":"trigger.remove","trigger":"t"}`:     "HTTP only",
		strings.Repeat(" ", 64<<10+1):                 "64 KiB",
	} {
		if _, err := js.Publish(t.Context(), "ledger.events.etl", []byte(request)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}

	// Sent without waiting, a producer's requests keep their order; a reply is never sent into a stream.
	_ = conn.PublishRequest("ledger.events.etl", "$KV.LEDGER_LATEST.forged", []byte(publishing("2026-08-02", "us", "forged")))
	for i := range 200 {
		must.Do(conn.Publish("ledger.events.etl", []byte(publishing("2026-08-02", "us", fmt.Sprint("n", i)))))
	}
	reply := must.Get(conn.RequestWithContext(t.Context(), "ledger.events.etl", []byte(publishing("2026-08-03", "us", "last")+"\n{}")))
	var batch events.Page[events.Verdict]
	if must.Do(json.Unmarshal(reply.Data, &batch)); batch.Items[0].Position != 202 || batch.Items[1].Code != 400 {
		t.Errorf("the batch got %s", reply.Data)
	}
	if latest := ledgertest.Get[events.Version](s, "/v1/artifacts/raw_events/latest?p.date=2026-08-02"); latest.ID != "n199" || latest.Actor != "nats:etl" {
		t.Errorf("the latest is %+v", latest)
	}
}

func TestASecondServerForwardsAndTakesOver(t *testing.T) {
	outside := broker.Outside{URL: brokertest.Serve(t, broker.Config{}).URL()}
	first := ledgertest.StartWith(t, daemon.Config{NATS: outside})
	second := ledgertest.StartWith(t, daemon.Config{NATS: outside})
	for i := range 40 {
		to, from := first, second
		if i%2 == 1 {
			to, from = second, first
		}
		id := to.Post(publishing("2026-08-02", "us", fmt.Sprint("v", i))).Version
		if read := ledgertest.Get[events.Version](from, "/v1/artifacts/raw_events/latest"); read.ID != id {
			t.Fatalf("wrote %s, then read %s from the other server", id, read.ID)
		}
	}
	must.Do(first.Close())
	if verdict := second.Post(publishing("2026-08-02", "us", "after")); verdict.Position != 41 {
		t.Errorf("after the first server left: %+v", verdict)
	}
}

func TestTheIndexAndViewsAreRebuilt(t *testing.T) {
	nats := brokertest.Serve(t, broker.Config{})
	s := ledgertest.StartWith(t, daemon.Config{NATS: broker.Outside{URL: nats.URL()}})
	fillSix(s)
	s.Post(`{"type":"delete","artifact":"raw_events","version":"eu2"}`)
	answers := func() map[string]string {
		all := latestView(t, s)
		for _, path := range []string{"events", "head", "artifacts/raw_events/partitions", "artifacts/raw_events/versions?as_of=5"} {
			_, all[path] = s.Do("GET", "/v1/"+path, "")
		}
		return all
	}
	before := answers()
	must.Do(s.Close())
	must.Do(os.RemoveAll(filepath.Join(s.Config.Data, "index")))
	js := must.Get(jetstream.New(brokertest.Connect(t, nats)))
	must.Do(js.DeleteKeyValue(t.Context(), "LEDGER_LATEST"))
	s = ledgertest.StartWith(t, s.Config)
	if after := answers(); !maps.Equal(before, after) {
		t.Errorf("before %v\nafter  %v", before, after)
	}

	// The other way round is refused: an index never writes into a log that has lost events.
	must.Do(s.Close())
	must.Do(js.DeleteStream(t.Context(), "LEDGER_EVENTS"))
	if _, err := daemon.Start(t.Context(), s.Config); !errors.Is(err, events.ErrChain) {
		t.Errorf("started on an emptied log: %v", err)
	}
}

func TestStartSaysWhatIsInTheWay(t *testing.T) {
	s := ledgertest.Start(t)
	takenHTTP, takenNATS := s.Config, s.Config
	takenHTTP.Data, takenHTTP.Listen = storedir.New(t), strings.TrimPrefix(s.URL, "http://")
	takenNATS.Data, takenNATS.NATSListen = storedir.New(t), strings.TrimPrefix(s.NATSURL, "nats://")
	for advice, config := range map[string]daemon.Config{"--data": s.Config, "--listen": takenHTTP, "--nats-listen": takenNATS} {
		if _, err := daemon.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want advice on %s", err, advice)
		}
	}
}

func TestMetrics(t *testing.T) {
	s := ledgertest.Start(t)
	fillSix(s)
	response := must.Get(http.Get(s.URL + "/metrics"))
	defer func() { _ = response.Body.Close() }()
	metrics := string(must.Get(io.ReadAll(response.Body)))
	for _, want := range []string{`ledger_verdicts_total{status="landed"} 6`, "ledger_commit_seconds_count 7", "ledger_projector_lag_events"} {
		if !strings.Contains(metrics, want) {
			t.Errorf("no %s", want)
		}
	}
}
