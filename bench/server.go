package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// server is either side of the comparison.
type server struct {
	*process
	url, natsURL string
	// fresh is set when it holds no data yet.
	fresh bool
	// catchUp returns once all that a write must update has been.
	catchUp func()
}

// startLedger runs ledgerd with its default settings, but for the ports.
func startLedger(name string, args ...string) *server {
	dir := filepath.Join(workspace, name)
	_, absent := os.Stat(dir)
	args = append(args, "--data", dir, "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--log-level", "warn")
	p := start(exec.Command(binary("ledgerd"), args...))
	s := &server{process: p, url: p.announced("HTTP"), natsURL: p.announced("NATS"), fresh: absent != nil}
	s.catchUp = s.awaitViews
	return s
}

var viewPosition = regexp.MustCompile(`(?m)^ledger_(?:position|projector_position\{view="(?:latest|feed)"\}) (\S+)`)

func (s *server) awaitViews() {
	c := dial(s.url)
	defer c.close()
	awaitViews(c.get)
}

// awaitViews returns once the KV view and the feed have every event.
func awaitViews(get func(path string) []byte) {
	get("/v1/head") // a read waits for the index
	for ; ; time.Sleep(10 * time.Millisecond) {
		positions := map[float64]bool{}
		found := viewPosition.FindAllSubmatch(get("/metrics"), -1)
		for _, match := range found {
			positions[must(strconv.ParseFloat(string(match[1]), 64))] = true
		}
		if len(found) != 3 {
			panic(fmt.Sprint("expected three positions among the metrics, found ", len(found)))
		}
		if len(positions) == 1 {
			return
		}
	}
}

// post sends one request on a connection of its own.
func (s *server) post(path, format string, args ...any) []byte {
	c := dial(s.url)
	defer c.close()
	return c.post(path, fmt.Appendf(nil, format, args...))
}
