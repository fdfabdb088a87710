//go:build unix

package api_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/api"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

// held is a connection of its own, which stays open until the test ends.
type held struct {
	net.Conn
	*bufio.Reader
}

func open(t *testing.T, s *ledgertest.Server, line, secret string, headers ...string) held {
	conn := orPanic(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
	t.Cleanup(func() { _ = conn.Close() })
	orPanic(0, conn.SetDeadline(time.Now().Add(time.Minute)))
	orPanic(fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s\r\n", line, secret, strings.Join(append(headers, ""), "\r\n")))
	return held{conn, bufio.NewReaderSize(conn, 512)}
}

func (h held) response() *http.Response { return orPanic(http.ReadResponse(h.Reader, nil)) }

func TestIdleConnectionsShutNobodyOut(t *testing.T) {
	var files syscall.Rlimit
	if orPanic(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Cur < 3*api.MaxConnections {
		t.Skip("needs a higher limit on open files")
	}
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	watcher, idle := open(t, s, "GET /v1/watch", adminSecret).response(), open(t, s, "GET /v1/head", adminSecret)
	orPanic(io.ReadAll(idle.response().Body))
	first := open(t, s, "GET /healthz", "")
	first.response()
	for i := range api.MaxConnections + 10 {
		if status := open(t, s, "GET /healthz", "").response().StatusCode; status != http.StatusOK {
			t.Fatalf("health check %d got %d", i, status)
		}
	}
	if _, err := io.Copy(io.Discard, first.Reader); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the oldest connection without a token is still open")
	}
	s.Post(`{"type":"publish","artifact":"a"}`)
	if line := orPanic(bufio.NewReader(watcher.Body).ReadString('\n')); line != "id: 1\n" {
		t.Errorf("the watcher got %q", line)
	}
	orPanic(fmt.Fprint(idle.Conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	if idle.response().StatusCode != http.StatusOK {
		t.Error("a token's one idle connection was not kept")
	}
}

func TestTokensShareEachLimit(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	greedy, other := addToken(s, "greedy", events.RoleWrite), addToken(s, "other", events.RoleWrite)
	const expect = "Expect: 100-continue" // The server asks for a body only once it has made room for it.
	for _, c := range []struct {
		line    string
		headers []string
		limit   int
		evicts  bool
	}{
		{"GET /v1/watch", nil, api.MaxWatchers, true},
		{"POST /v1/events/batch", []string{expect, fmt.Sprint("Content-Length: ", events.MaxBatchBytes)}, api.MaxBodyBytes / events.MaxBatchBytes, false},
		{"PUT /v1/files/" + storedDigest, []string{expect, "Content-Length: 7"}, api.MaxTransfers, false},
	} {
		t.Run(c.line, func(t *testing.T) {
			fill := func(secret string) (taken int) {
				for open(t, s, c.line, secret, c.headers...).response().StatusCode != http.StatusTooManyRequests {
					taken++
				}
				return taken
			}
			first, second, admin := fill(greedy), fill(other), fill(adminSecret)
			if first < c.limit*8/10 || second == 0 || admin == 0 || c.evicts && second < c.limit*45/100 {
				t.Errorf("of %d, the first token got %d, the second %d and an admin %d", c.limit, first, second, admin)
			}
		})
	}
}

func TestClosingEndsCallsThatWouldNeverEnd(t *testing.T) {
	s := ledgertest.Start(t)
	s.Post(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"a"}]}`)
	calls := []held{
		open(t, s, "POST /v1/triggers/t/claim?wait=10m", ""), open(t, s, "GET /v1/watch", ""),
		open(t, s, "PUT /v1/files/"+storedDigest, "", "Expect: 100-continue", "Content-Length: 7"),
	}
	calls[1].response()
	calls[2].response()
	// The upload keeps moving, so no time-out but that of closing can end it.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	slow := open(t, s, "PUT /v1/files/"+storedDigest, "", "Expect: 100-continue", "Content-Length: 1000000000")
	slow.response()
	go func() {
		for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
			_, _ = slow.Write([]byte("x"))
		}
	}()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for i, call := range append(calls, slow) {
		if _, err := io.Copy(io.Discard, call.Reader); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("call %d outlived the server", i)
		}
	}
}

// NATS closes a connection on which 64 MiB wait, and the writer's lease would go with it.
func TestFewDownloadsOfTheLogRunAtOnce(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	reader := addToken(s, "reader", events.RoleRead)
	// The log must be more than a socket holds, so that a download that is not read stays under way.
	for range 30 {
		s.Do("POST", "/v1/events/batch", strings.Repeat(`{"type":"publish","artifact":"a","description":"`+strings.Repeat("x ", 30_000)+`"}`, 8))
	}
	started := 0
	for range api.MaxTransfers {
		if open(t, s, "GET /v1/audit/log", reader).response().StatusCode == http.StatusOK {
			started++
		}
	}
	if status := open(t, s, "GET /v1/backup", adminSecret).response().StatusCode; started == 0 || started >= api.MaxLogReads || status != http.StatusOK {
		t.Errorf("%d downloads started, and an admin's backup then got %d", started, status)
	}
}
