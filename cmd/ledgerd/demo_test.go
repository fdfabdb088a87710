//go:build slow

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

func TestDemoLeavesNothingBehind(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stdout := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		exit <- run(ctx, []string{"--demo", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0"}, stdout, t.Output())
		_ = stdout.Close()
	}()
	said := map[string]string{}
	for lines := bufio.NewScanner(output); said["Open"] == "" && lines.Scan(); {
		if word, rest, ok := strings.Cut(strings.TrimSpace(lines.Text()), " "); ok {
			said[word] = strings.TrimSpace(rest)
		}
	}
	c, err := client.New(client.Config{URLs: []string{said["HTTP"]}})
	if err != nil || said["HTTP"] == "" {
		t.Fatalf("ledgerd said %v: %v", said, err)
	}
	ledgertest.Eventually(t, "the example's first artifact", func() bool {
		_, err := c.Schema(ctx, "clicks_hourly", client.Query{})
		return err == nil
	})
	c.Close()
	stop()
	if code := <-exit; code != 0 {
		t.Errorf("exit %d", code)
	}
	if _, err := os.Stat(said["data"]); said["data"] == "" || !os.IsNotExist(err) {
		t.Errorf("the folder %q is still there: %v", said["data"], err)
	}
}

func TestDemoRefusesARealLedger(t *testing.T) {
	t.Setenv("LEDGER_DATA", t.TempDir())
	var stderr strings.Builder
	if code := run(t.Context(), []string{"--demo"}, io.Discard, &stderr); code != 2 || !strings.Contains(stderr.String(), "unset $LEDGER_DATA") {
		t.Errorf("exit %d: %s", code, &stderr)
	}
}
