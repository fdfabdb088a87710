//go:build linux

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
)

// alone is one ledgerd with its embedded NATS, as a newcomer runs it.
type alone struct {
	*process
	data, url string
}

func newAlone(t *testing.T) *alone {
	if testing.Short() {
		t.Skip("builds and starts the programs")
	}
	data := t.TempDir()
	args := []string{"ledgerd", "--data", data, "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0"}
	return &alone{process: newProcess(t, "ledgerd", args, nil), data: data}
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

func TestOneProcessSurvivesKill9(t *testing.T) {
	a := newAlone(t)
	var mutex sync.Mutex
	acknowledged := map[string]uint64{}
	for round := 1; round <= 3; round++ {
		c := a.serve()
		ctx, stop := context.WithCancel(t.Context())
		var producers sync.WaitGroup
		for cell := range 16 {
			producers.Go(func() {
				for ctx.Err() == nil {
					if verdict, err := c.Publish(ctx, events.Publish{Artifact: "a", Partitions: cellValues(cell)}); err == nil {
						mutex.Lock()
						acknowledged[verdict.Version] = verdict.Position
						mutex.Unlock()
					}
				}
			})
		}
		eventually(t, "the load is under way", func() error {
			mutex.Lock()
			defer mutex.Unlock()
			if len(acknowledged) < 2000*round {
				return fmt.Errorf("%d acknowledged", len(acknowledged))
			}
			return nil
		})
		a.kill()
		stop()
		producers.Wait()
	}

	for _, lost := range []string{"nothing", "index"} {
		if err := os.RemoveAll(filepath.Join(a.data, lost)); err != nil {
			t.Fatal(err)
		}
		stored := map[string]uint64{}
		for _, version := range must(client.Collect(a.serve().Versions(t.Context(), "a", client.Query{}))) {
			if stored[version.ID] != 0 {
				t.Fatalf("%s is stored twice", version.ID)
			}
			stored[version.ID] = version.Position
		}
		for id, position := range acknowledged {
			if stored[id] != position {
				t.Fatalf("with %s lost: %s was acknowledged at %d, and is at %d", lost, id, position, stored[id])
			}
		}
		a.shell("ledgerctl audit verify")
		a.kill()
	}
}

func TestTheREADMEsCommands(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the README uses curl")
	}
	a := newAlone(t)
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
