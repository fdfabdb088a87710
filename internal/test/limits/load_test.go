//go:build slow && linux

package limits_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/server/gate"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

var overload = flag.Int("overload", 5, "how many times over to try each limit on load; 100 takes two minutes more")

func expectBusy(t *testing.T, c connection, named string) {
	t.Helper()
	response, answer := c.answer()
	if response.StatusCode != 429 && response.StatusCode != 503 || response.Header.Get("Retry-After") == "" || !strings.Contains(answer, named) {
		t.Fatalf("past the limit of %s: %d %.200s", named, response.StatusCode, answer)
	}
}

// hold opens n connections that each send a request and are then left alone, until the test ends.
func hold(t *testing.T, s server, n int, request string) []connection {
	held := make([]connection, n)
	for i := range held {
		held[i] = dial(t, s.http).send(request)
	}
	return held
}

// awaitStatus repeats a request until the server answers it with a status.
func awaitStatus(t *testing.T, s server, request string, want int) {
	t.Helper()
	ledgertest.Eventually(t, fmt.Sprint("the status ", want), func() bool {
		c := dial(t, s.http)
		defer func() { _ = c.Close() }()
		return c.send(request).begun().StatusCode == want
	})
}

func testSlots(t *testing.T, s server) {
	s.post(t, `{"type":"trigger.set","trigger":"idle","inputs":[{"artifact":"idle"}]}`)
	file := "/v1/files/sha256:" + events.Hash([]byte("x"))
	for _, c := range []struct {
		named string
		limit int
		// holder takes a slot and keeps it. The probe answers free while there is one.
		holder, probe string
		free          int
	}{
		{"watchers", api.MaxWatchers, head("GET /v1/watch", 0), head("GET /v1/watch?after=x", 0), 400},
		{"claims", api.MaxWaitingClaims, head("POST /v1/triggers/idle/claim?wait=5m", 0), head("POST /v1/triggers/idle/claim?wait=x", 0), 400},
		{"transfers", api.MaxTransfers, head("POST /v1/restore/load", 1, "Expect: 100-continue"), head("GET "+file, 0), 404},
	} {
		t.Run(c.named, func(t *testing.T) {
			// Of one more than there are slots, exactly one is refused.
			refused := make(chan struct{}, c.limit+1)
			for _, holder := range hold(t, s, c.limit+1, c.holder) {
				go func() {
					if response, err := http.ReadResponse(holder.Reader, nil); err == nil && response.StatusCode == http.StatusTooManyRequests {
						refused <- struct{}{}
					}
				}()
			}
			<-refused
			flood := dial(t, s.http).send(strings.Repeat(c.probe, (*overload-1)*c.limit))
			for range (*overload - 1) * c.limit {
				expectBusy(t, flood, c.named)
			}
			s.expectServing(t)
			if len(refused) > 0 {
				t.Errorf("%d within the limit were refused", len(refused))
			}
		})
		awaitStatus(t, s, c.probe, c.free)
	}
}

func testSlowSenders(t *testing.T, s server) {
	// The server asks for a body only once it has made room for it.
	request := head("POST /v1/events/batch", events.MaxBatchBytes, "Expect: 100-continue")
	const fit = api.MaxBodyBytes / events.MaxBatchBytes
	t.Run("held", func(t *testing.T) {
		for _, sender := range hold(t, s, fit, request) {
			if status := sender.begun().StatusCode; status != http.StatusContinue {
				t.Fatalf("within the limit: %d", status)
			}
			sender.send(strings.Repeat(" ", events.MaxBatchBytes-1))
		}
		for range (*overload - 1) * fit {
			c := dial(t, s.http).send(request)
			expectBusy(t, c, "32 MiB")
			_ = c.Close()
		}
		// A batch of many short requests is not small: its answer is long.
		expectBusy(t, dial(t, s.http).send(whole("POST /v1/events/batch", strings.Repeat("{}\n", events.MaxBatchRequests))), "32 MiB")
		awaitStatus(t, s, whole("POST /v1/events", `{"type":"publish","artifact":"small"}`), http.StatusCreated)
	})
	awaitStatus(t, s, request, http.StatusContinue)
}

// stalledReader sends a request, and takes little of the answer.
func stalledReader(t *testing.T, s server, request string) connection {
	c := dial(t, s.http)
	must.Do(c.Conn.(*net.TCPConn).SetReadBuffer(4096))
	return c.send(request)
}

// publishLarge gives the artifact "large" more than a page's size of versions.
func publishLarge(t *testing.T, s server) {
	s.postMany(t, 150, func(int) string { return `{"type":"publish","artifact":"large","description":"` + text(60_000) + `"}` })
}

func testSlowReaders(t *testing.T, s server) {
	publishLarge(t, s)
	page := head("GET /v1/artifacts/large/versions", 0)
	// Kept whole, these pages alone would be a hundred times the limit.
	var readers []connection
	for range *overload * api.MaxAnswerBytes / events.MaxPageBytes {
		readers = append(readers, stalledReader(t, s, page))
	}
	for range 200 {
		readers = append(readers, stalledReader(t, s, head("GET /v1/watch?artifact=large&after=0", 0)))
	}
	wholePages := 0
	for _, reader := range readers {
		response := reader.begun()
		if response.StatusCode != http.StatusOK && response.Header.Get("Retry-After") == "" {
			t.Fatalf("a slow reader got %s", response.Status)
		}
		if response.ContentLength > events.MaxPageBytes {
			wholePages++
		}
	}
	if wholePages == 0 || wholePages > 100 {
		t.Errorf("%d pages were whole; want the first to be, and later ones shorter", wholePages)
	}
	s.expectServing(t)
	for _, reader := range readers {
		_ = reader.Close()
	}
	awaitStatus(t, s, page, http.StatusOK)
}

// knock makes n connections, one after another, and each must be told refusal and closed.
func knock(t *testing.T, address string, n int, refusal string) {
	t.Helper()
	crowd(t, 4, n, func(int, int) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		// Without lingering, so many connections do not use up the ports.
		defer func() { _, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close() }()
		if said, err := io.ReadAll(conn); !strings.Contains(string(said), refusal) {
			return fmt.Errorf("past the limit, a connection was told %.200q: %v", said, err)
		}
		return nil
	})
}

func testConnections(t *testing.T, s server) {
	var files syscall.Rlimit
	if must.Do(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Cur < 2*api.MaxConnections {
		t.Skip("needs a higher limit on open files")
	}
	health := head("GET /healthz", 0)
	t.Run("HTTP", func(t *testing.T) {
		first := hold(t, s, api.MaxConnections, health)[0]
		// Each newcomer is served, and takes the place of the connection that has been idle longest.
		crowd(t, 4, 9*api.MaxConnections, func(int, int) error {
			conn, err := net.Dial("tcp", s.http)
			if err != nil {
				return err
			}
			defer func() { _, _ = conn.(*net.TCPConn).SetLinger(0), conn.Close() }()
			_, _ = io.WriteString(conn, health)
			_, err = http.ReadResponse(bufio.NewReader(conn), nil)
			return err
		})
		if _, err := io.Copy(io.Discard, first.Reader); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the oldest idle connection was not closed")
		}
		s.expectServing(t)
	})
	awaitStatus(t, s, health, http.StatusOK)
	t.Run("NATS", func(t *testing.T) {
		for n := range gate.MaxClients {
			// A client counts once it has been let in. Until then it makes way for a newcomer.
			client := dial(t, s.nats).send(`CONNECT {"verbose":false}` + "\r\nPING\r\n")
			if said := must.Get(client.ReadString('\n')) + must.Get(client.ReadString('\n')); !strings.HasSuffix(said, "PONG\r\n") {
				t.Fatalf("client %d was told %.60s", n+1, said)
			}
		}
		knock(t, s.nats, (*overload-1)*gate.MaxClients, "maximum connections exceeded")
		s.expectServing(t)
	})
}
