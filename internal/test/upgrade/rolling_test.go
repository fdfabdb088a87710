//go:build upgrade && unix

package upgrade

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// cluster is two servers and a projector on one outside NATS.
type cluster struct {
	t               *testing.T
	js              jetstream.JetStream
	client          *client.Client
	a, b, projector *service
	// landed counts the acknowledged publishes, and worked the runs that have published their output.
	landed, worked atomic.Int64
}

func newCluster(t *testing.T) *cluster {
	outside := brokertest.Outside(t, "")
	conn := must.Get(nats.Connect(outside.ClientURL()))
	t.Cleanup(conn.Close)

	newService := func(name string, args ...string) *service {
		return &service{t: t, name: name, address: freeAddress(t), args: append(args, "--nats", outside.ClientURL())}
	}
	c := &cluster{
		t: t, js: must.Get(jetstream.New(conn)), projector: newService("projector"),
		a: newService("ledgerd", "--no-projector", "--data", t.TempDir()), b: newService("ledgerd", "--no-projector", "--data", t.TempDir()),
	}
	c.client = must.Get(client.New(client.Config{URLs: []string{c.a.url(), c.b.url()}, RetryFor: time.Minute}))
	return c
}

// startLoad publishes one partition after another, and does the run of each.
func (c *cluster) startLoad() (stop func()) {
	ctx := c.t.Context()
	keys := partition.Schema{"n": {Kind: "string"}, "date": {Kind: "day", Timezone: "America/New_York"}}
	must.Get(c.client.Declare(ctx, "raw", keys))
	must.Get(c.client.Declare(ctx, "report", keys))
	must.Get(c.client.SetTrigger(ctx, events.TriggerSpec{Name: "report", Output: "report", Inputs: []events.Input{{Artifact: "raw"}}, LeaseSeconds: 600}))
	publish := func(artifact, n string) events.Publish {
		return events.Publish{Artifact: artifact, Version: n, Strict: true, Partitions: partition.Values{"n": {Text: n}, "date": {Text: "2026-03-08"}}}
	}

	publishing, stopPublishing := context.WithCancel(ctx)
	working, stopWorking := context.WithCancel(ctx)
	var producer, worker sync.WaitGroup
	producer.Go(func() {
		// Requests go first to a, and so are forwarded whenever b is the writer.
		for ; publishing.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := c.client.Publish(ctx, publish("raw", fmt.Sprint(c.landed.Load()))); err != nil {
				c.t.Errorf("publish: %v", err)
				return
			}
			c.landed.Add(1)
		}
	})
	worker.Go(func() {
		must.Do(c.client.Work(working, "report", func(ctx context.Context, run *events.Run) error {
			_, err := c.client.Publish(ctx, client.Cite(run, publish("report", run.Partitions[0].Get("n"))))
			c.worked.Add(1)
			return err
		}, client.WorkOptions{Parallel: 4, Grace: time.Second, Logger: slog.New(slog.NewTextHandler(c.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))}))
	})
	c.t.Cleanup(func() { producer.Wait(); worker.Wait() })
	return func() {
		stopPublishing()
		producer.Wait()
		ledgertest.Eventually(c.t, "the last run", func() bool { return c.worked.Load() >= c.landed.Load() })
		stopWorking()
		worker.Wait()
	}
}

// expectWriter waits for a server to be the writer, and then for more work to be done.
func (c *cluster) expectWriter(server *service, stage string) {
	c.t.Helper()
	ledgertest.Eventually(c.t, stage, func() bool {
		_, metrics := server.get("/metrics", "")
		return bytes.Contains(metrics, []byte("\nledger_writer 1\n"))
	})
	enough := c.landed.Load() + 30
	ledgertest.Eventually(c.t, "runs with "+stage, func() bool { return c.worked.Load() >= enough })
	c.t.Logf("%s: %d publishes so far", stage, c.landed.Load())
}

func (s *service) replace(release programs) {
	s.t.Helper()
	s.stop()
	s.start(release)
}

// handOver stops the writer, and starts it again from a release once the standby has taken over.
func (c *cluster) handOver(writer, standby *service, release programs, stage string) {
	c.t.Helper()
	writer.stop()
	c.expectWriter(standby, "one server")
	writer.start(release)
	c.expectWriter(standby, stage)
}

// expectEachOnce checks the log and the feed against what was acknowledged.
func (c *cluster) expectEachOnce() {
	ctx, want := c.t.Context(), int(c.landed.Load())
	for _, artifact := range []string{"raw", "report"} {
		if got := len(must.Get(client.Collect(c.client.Partitions(ctx, artifact, client.Query{})))); got != want {
			c.t.Errorf("%s has %d partitions after %d publishes", artifact, got, want)
		}
	}
	runs := must.Get(client.Collect(c.client.Runs(ctx, client.RunFilter{}, client.Query{})))
	for _, run := range runs {
		if run.State != events.Succeeded || run.Attempt != 1 {
			c.t.Errorf("run %s is %s in attempt %d: %s", run.ID, run.State, run.Attempt, run.Error)
		}
	}
	if len(runs) != want {
		c.t.Errorf("%d publishes made %d runs", want, len(runs))
	}
	feed := must.Get(c.js.CreateConsumer(ctx, "LEDGER_FEED", jetstream.ConsumerConfig{FilterSubject: "ledger.feed.landed.raw"}))
	for n := range want {
		if entry, _ := nextEntry(c.t, feed); !bytes.Contains(entry, fmt.Appendf(nil, `"version":"%d"`, n)) {
			c.t.Fatalf("landing %d of the feed is %s", n, entry)
		}
	}
}

func TestRollingUpgrade(t *testing.T) {
	released, current, c := buildReleased(t), build(t, root), newCluster(t)
	c.a.start(released)
	c.b.start(released)
	c.projector.start(released)
	stopLoad := c.startLoad()
	c.expectWriter(c.a, "the released programs")

	c.projector.replace(current)
	c.b.replace(current)
	c.expectWriter(c.a, "a released writer beside the current programs")
	c.projector.replace(released)
	c.handOver(c.a, c.b, released, "a current writer beside the released programs")
	c.handOver(c.b, c.a, released, "the released programs again")
	c.b.replace(current)
	c.handOver(c.a, c.b, released, "a current writer again")

	stopLoad()
	c.expectEachOnce()
	// Servers are upgraded before clients, so the current ledgerctl need not work with the released server.
	run(t, released.command(nil, "ledgerctl", "audit", "verify", "--url", c.a.url()))
	run(t, released.command(nil, "ledgerctl", "audit", "verify", "--url", c.b.url()))
	run(t, current.command(nil, "ledgerctl", "audit", "verify", "--url", c.b.url()))

	// A writer whose host has other rules for a zone records them in format 2.
	// The released server is paused meanwhile, so that it does not become the writer.
	must.Do(c.a.process.Process.Signal(syscall.SIGSTOP))
	c.b.env = []string{"ZONEINFO=" + movedNewYork(t)}
	c.b.replace(current)
	must.Do(c.a.process.Process.Signal(syscall.SIGCONT))
	const tooNew = "it has format 2, and this program reads up to 1; upgrade it"
	c.a.expectToExit(tooNew)
	c.a.start(current)
	ledgertest.Eventually(t, "the released projector to refuse format 2", func() bool {
		status, body := c.projector.get("/readyz", "")
		return status == http.StatusServiceUnavailable && bytes.Contains(body, []byte(tooNew))
	})
	c.projector.replace(current)
	landed := must.Get(c.client.Publish(t.Context(), events.Publish{Artifact: "afterwards"})).Position
	feed := must.Get(c.js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{FilterSubject: "ledger.feed.landed.afterwards"}))
	if entry, position := nextEntry(t, feed); position != landed {
		t.Errorf("the landing at position %d is in the feed as %s", landed, entry)
	}
	c.expectEachOnce()
	run(t, current.command(nil, "ledgerctl", "audit", "verify", "--url", c.a.url()))
}

// movedNewYork returns a folder of zone data in which New York has Chicago's time.
func movedNewYork(t *testing.T) string {
	zones := must.Get(zip.OpenReader(filepath.Join(strings.TrimSpace(run(t, exec.Command("go", "env", "GOROOT"))), "lib/time/zoneinfo.zip")))
	defer func() { _ = zones.Close() }()
	dir := t.TempDir()
	must.Do(os.CopyFS(dir, fstest.MapFS{"America/New_York": {Data: must.Get(fs.ReadFile(zones, "America/Chicago"))}}))
	return dir
}

func (s *service) expectToExit(message string) {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(time.Minute):
		s.t.Fatalf("%s is still running", s.process)
	}
	if said := string(must.Get(os.ReadFile(s.log))); s.process.ProcessState.Success() || !strings.Contains(said, message) {
		s.t.Errorf("%s ended with %s, and did not say %q", s.process, s.process.ProcessState, message)
	}
}
