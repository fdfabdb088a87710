package client_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func connect(t *testing.T, urls ...string) *client.Client {
	c := must.Get(client.New(client.Config{URLs: urls}))
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func publish(t *testing.T, c *client.Client, artifact string, values ...string) events.Verdict {
	return must.Get(c.Publish(t.Context(), events.Publish{Artifact: artifact, Partitions: must.Get(partition.ParseValues(values))}))
}

// restartable is a ledger behind one address that outlives it.
type restartable struct {
	t      *testing.T
	url    string
	server atomic.Pointer[ledgertest.Server]
	// watches gets a token whenever a watch, or the long poll of a wait, begins.
	watches chan struct{}
}

func startRestartable(t *testing.T) *restartable {
	r := &restartable{t: t, watches: make(chan struct{}, 100)}
	r.server.Store(ledgertest.Start(t))
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(request *httputil.ProxyRequest) { request.SetURL(must.Get(url.Parse(r.server.Load().URL))) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	r.url = serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v1/watch" || strings.HasSuffix(request.URL.Path, "/wait") && request.FormValue("timeout") != "0s" {
			r.watches <- struct{}{}
		}
		proxy.ServeHTTP(w, request)
	})
	return r
}

func (r *restartable) restart() {
	old := r.server.Load()
	if err := old.Close(); err != nil {
		r.t.Fatal(err)
	}
	r.server.Store(ledgertest.StartWith(r.t, old.Config))
}

func TestLostAnswerLandsOnce(t *testing.T) {
	ledger := ledgertest.Start(t)
	proxy := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(ledger.URL)))
	lossy := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	c := connect(t, lossy, ledger.URL)
	if verdict := publish(t, c, "raw", "k=a"); verdict.Status != events.Unchanged || verdict.Position != 1 {
		t.Errorf("got %+v", verdict)
	}
	if position := must.Get(c.Position(t.Context())); position != 1 {
		t.Errorf("position %d", position)
	}
}

func TestWhatIsRetried(t *testing.T) {
	for _, test := range []struct {
		status     int
		retryAfter string
		wantCalls  int32
	}{{429, "", 2}, {503, "1", 2}, {503, "3600", 1}, {400, "", 1}, {500, "", 1}, {307, "", 1}} {
		var calls atomic.Int32
		c := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) == 1 {
				w.Header().Set("Retry-After", test.retryAfter)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(test.status)
			}
			_, _ = w.Write([]byte("{}"))
		}))
		_, err := c.Delete(t.Context(), "raw", "v", "")
		if calls.Load() != test.wantCalls || test.wantCalls == 2 && err != nil || test.wantCalls == 1 && events.StatusOf(err) != test.status {
			t.Errorf("%+v: %d calls, %v", test, calls.Load(), err)
		}
	}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := must.Get(client.New(client.Config{URLs: []string{silent}, Timeout: 20 * time.Millisecond, RetryFor: 100 * time.Millisecond}))
	if _, err := c.Position(t.Context()); !errors.Is(err, client.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestPrivateCAAndToken(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"items":[%q]}`, r.Header.Get("Authorization"))
	}))
	defer server.Close()
	if _, err := connect(t, server.URL).Position(t.Context()); err == nil || !strings.Contains(err.Error(), "LEDGER_CA_FILE") {
		t.Errorf("an unknown CA gave %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	c := must.Get(client.New(client.Config{URLs: []string{server.URL}, CAFile: file, Token: "t\n"}))
	if got := must.Get(client.Collect(c.Sets(t.Context(), client.Query{}))); got[0] != "Bearer t" {
		t.Errorf("sent %q", got)
	}
}

func TestBatchesSplitAndPagesShowOneMoment(t *testing.T) {
	c := connect(t, ledgertest.Start(t).URL)
	const count, oversized = 1300, 1100
	var requests []events.Request
	for i := range count {
		request := &events.Publish{Artifact: "raw", Partitions: partition.Values{"k": {Text: fmt.Sprintf("%04d", i)}}}
		if i >= oversized { // enough to pass a batch's size
			request.Description = strings.Repeat("x", 6000)
		}
		requests = append(requests, request)
	}
	requests[oversized].(*events.Publish).Description = strings.Repeat("x", events.MaxBatchBytes)
	verdicts := must.Get(c.SendBatch(t.Context(), requests))
	if len(verdicts) != count {
		t.Fatalf("%d verdicts", len(verdicts))
	}
	for i, verdict := range verdicts {
		if landed := verdict.Status == events.Landed && verdict.Version == *requests[i].Identity(); landed == (i == oversized) {
			t.Fatalf("verdict %d: %+v", i, verdict)
		}
	}
	listed := 0
	for _, err := range c.Partitions(t.Context(), "raw", client.Query{PageSize: 400}) {
		if listed++; err != nil {
			t.Fatal(err)
		}
		if listed == 1 {
			publish(t, c, "raw", "k=later")
		}
	}
	if listed != count-1 {
		t.Errorf("listed %d", listed)
	}
}

func TestLongKeyListsAreSplit(t *testing.T) {
	c := connect(t, ledgertest.Start(t).URL)
	keys := make([]string, 5000)
	for i := range keys {
		keys[i] = fmt.Sprintf(`"""""""""customer %d`, i)
	}
	must.Get(c.SendBatch(t.Context(), client.KeyRequests(keys, func(part []string) events.Request { return &events.KeysAdd{Set: "s", Keys: part} })))
	if got := must.Get(client.Collect(c.Keys(t.Context(), "s", client.Query{}))); len(got) != len(keys) {
		t.Errorf("the set has %d keys", len(got))
	}
}

func TestWatchResumesAfterARestart(t *testing.T) {
	ledger := startRestartable(t)
	c := connect(t, ledger.url)
	publish(t, c, "raw", "k=a")
	var seen string
	for event, err := range c.Watch(t.Context(), client.EventFilter{Artifact: "raw"}, 0) {
		if err != nil {
			t.Fatal(err)
		}
		if seen += event.Partitions.Get("k"); seen == "a" {
			ledger.restart()
			publish(t, c, "other", "k=x")
			publish(t, c, "raw", "k=b")
			publish(t, c, "raw", "k=c")
		} else if len(seen) == 3 {
			break
		}
	}
	if seen != "abc" {
		t.Errorf("saw %s", seen)
	}
}

func TestWait(t *testing.T) {
	ledger := startRestartable(t)
	c, server := connect(t, ledger.url), ledger.server.Load()
	type result struct {
		client.Landing
		err error
	}
	// begin returns once the wait has found something lacking.
	begin := func(ctx context.Context, where ...string) chan result {
		for len(ledger.watches) > 0 {
			<-ledger.watches
		}
		done := make(chan result, 1)
		go func() {
			landing, err := c.Wait(ctx, "raw", must.Get(partition.ParseArgs(where)))
			done <- result{landing, err}
		}()
		select {
		case <-ledger.watches:
		case early := <-done:
			t.Fatalf("%v did not wait: %+v", where, early)
		}
		return done
	}
	expect := func(done chan result, partitions int, last events.Verdict) {
		t.Helper()
		if got := <-done; got.err != nil || got.Partitions != partitions || got.Position != last.Position {
			t.Errorf("got %+v, want %d partitions at %d", got, partitions, last.Position)
		}
	}
	server.Post(`{"type":"declare","artifact":"raw","keys":{"date":{"kind":"day","skip":["2026-12-25"]},"t":{"kind":"dynamic","set":"s"}}}`)
	server.Post(`{"type":"keys.add","set":"s","keys":["a","b"]}`)
	server.Post(`{"type":"keys.add","set":"s","keys":["late"],"from":"2026-09-01"}`)

	// Windows that have not begun count, and a landing that is deleted does not.
	done := begin(t.Context(), "date=2999-01-01..2999-01-02", "t=a")
	must.Get(c.Delete(t.Context(), "raw", publish(t, c, "raw", "date=2999-01-01", "t=a").Version, ""))
	publish(t, c, "raw", "date=2999-01-02", "t=a")
	expect(done, 2, publish(t, c, "raw", "date=2999-01-01", "t=a"))

	// A key that is not expected yet holds nothing up, nor does one that is removed.
	publish(t, c, "raw", "date=2026-08-02", "t=a")
	done = begin(t.Context(), "date=2026-08-02")
	expect(done, 1, server.Post(`{"type":"keys.remove","set":"s","keys":["b"]}`))

	ctx, cancel := context.WithCancel(t.Context())
	done = begin(ctx, "date=2026-08-02..2026-08-04")
	cancel()
	if got := <-done; !errors.Is(got.err, context.Canceled) || !strings.Contains(got.err.Error(), "lacks 2 of the selected partitions, first date=2026-08-03 t=a") {
		t.Errorf("got %v", got.err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	done = begin(ctx, "date=1000-01-01..8999-12-31", "t=a")
	cancel()
	if got := <-done; !strings.Contains(got.err.Error(), "lacks 2921936 of") {
		t.Errorf("a huge selection gave %v", got.err)
	}
}
