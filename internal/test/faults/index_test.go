//go:build slow && linux

package faults

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/partledger/partledger/events"
)

// loseIndex takes the index's folder from under the server, so that no flush can succeed.
func (a *alone) loseIndex() {
	if err := os.Rename(filepath.Join(a.data, "index"), filepath.Join(a.t.TempDir(), "index")); err != nil {
		a.t.Fatal(err)
	}
}

// expectExit waits for the server to end by itself, having named a cause without flooding its log.
func (a *alone) expectExit(cause string) {
	eventually(a.t, "ledgerd exits", func() error {
		if !a.died() {
			return errors.New("it still runs")
		}
		return nil
	})
	if output := string(must(os.ReadFile(a.log))); !strings.Contains(output, cause) || strings.Count(output, "no such file") > 10 {
		a.t.Errorf("ledgerd said: %.2000s", output)
	}
	a.kill()
}

func TestAnIndexThatCannotBeSavedHoldsNothingUp(t *testing.T) {
	a := newAlone(t, t.TempDir())
	a.produce(10, "", func() {
		a.loseIndex()
		a.signal(unix.SIGTERM)
		a.expectExit("save the index")
	})
	c := a.serve()
	a.loseIndex()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil {
			_, _ = c.Publish(ctx, events.Publish{Artifact: "large", Description: strings.Repeat("x", 60_000)})
		}
	}()
	a.expectExit("can hold no more in memory")
	stop()
	a.expectWhole()
}
