//go:build slow && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
)

// alone is one ledgerd with its embedded NATS, as a newcomer runs it.
type alone struct {
	*process
	data, url string
	// acknowledged has the position of each version that produce was told of.
	acknowledged map[string]uint64
}

func newAlone(t *testing.T, data string) *alone {
	args := []string{"ledgerd", "--data", data, "--listen", fmt.Sprint("127.0.0.1:", brokertest.FreePort(t)), "--nats-listen", "127.0.0.1:0"}
	return &alone{process: newProcess(t, "ledgerd", args, nil), data: data, acknowledged: map[string]uint64{}}
}

func (a *alone) serve() *client.Client {
	_ = os.Remove(a.log)
	a.start()
	eventually(a.t, "ledgerd is ready", func() error {
		output, _ := os.ReadFile(a.log)
		if a.url = string(regexp.MustCompile(`http://[\d.]+:\d+`).Find(output)); a.url == "" {
			return errors.New(string(output))
		}
		return nil
	})
	return must(client.New(client.Config{URLs: []string{a.url}}))
}

// shell runs a script with ledgerctl pointed at the server.
func (a *alone) shell(script string) string {
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = a.t.TempDir(), []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "LEDGER_URL=" + a.url}
	output, err := command.CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// produce publishes from many clients until count more are acknowledged, and goes on until the crash has ended.
func (a *alone) produce(count int, description string, crash func()) {
	c := a.serve()
	ctx, stop := context.WithCancel(a.t.Context())
	var mutex sync.Mutex
	var producers sync.WaitGroup
	count += len(a.acknowledged)
	for cell := range 16 {
		producers.Go(func() {
			for ctx.Err() == nil {
				if verdict, err := c.Publish(ctx, events.Publish{Artifact: "a", Partitions: cellValues(cell), Description: description}); err == nil {
					mutex.Lock()
					a.acknowledged[verdict.Version] = verdict.Position
					mutex.Unlock()
				}
			}
		})
	}
	defer producers.Wait()
	defer stop()
	eventually(a.t, "the load is under way", func() error {
		mutex.Lock()
		defer mutex.Unlock()
		if len(a.acknowledged) < count {
			return fmt.Errorf("%d of %d acknowledged", len(a.acknowledged), count)
		}
		return nil
	})
	crash()
}

// expectWhole starts the server, and finds every acknowledged event once, in the log and in the views.
func (a *alone) expectWhole() {
	stored := map[string]uint64{}
	for version, err := range a.serve().Versions(a.t.Context(), "a", client.Query{}) {
		if err != nil || stored[version.ID] != 0 {
			a.t.Fatalf("%s is stored twice, or unreadable: %v", version.ID, err)
		}
		stored[version.ID] = version.Position
	}
	for id, position := range a.acknowledged {
		if stored[id] != position {
			a.t.Fatalf("%s was acknowledged at %d, and is at %d", id, position, stored[id])
		}
	}
	a.shell("ledgerctl audit verify")
	a.kill()
}

func TestOneProcessSurvivesKill9(t *testing.T) {
	a := newAlone(t, t.TempDir())
	for range 3 {
		a.produce(2000, "", a.kill)
	}
	a.expectWhole()
	if err := os.RemoveAll(filepath.Join(a.data, "index")); err != nil {
		t.Fatal(err)
	}
	a.expectWhole()
}

func TestTheREADMEsCommands(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the README uses curl")
	}
	a := newAlone(t, t.TempDir())
	a.serve()
	_, rest, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(root, "README.md")))), "go install ./cmd/ledgerctl\n")
	script, _, _ := strings.Cut(rest, "```")
	output := a.shell(strings.ReplaceAll(script, client.DefaultURL, a.url))
	for _, want := range []string{"landed", "\n2026-08-02\n", `"uri":"s3://lake/raw/a.parquet"`} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}
