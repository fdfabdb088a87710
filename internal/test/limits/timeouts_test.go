//go:build slow && linux

package limits_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

// stall leaves connections standing at each stage of a call, for ever if the
// server lets them. The function that it returns waits until it has dropped them all.
func stall(t *testing.T, s server) (expectDropped func()) {
	publishLarge(t, s)
	silent := func(c connection) error {
		_, err := io.Copy(io.Discard, c.Reader)
		return err
	}
	// It reads nothing, and so learns of the close only by writing.
	trickle := func(c connection) (err error) {
		for ; err == nil; time.Sleep(100 * time.Millisecond) {
			_, err = io.WriteString(c.Conn, " ")
		}
		return err
	}
	begin := func(request string) connection {
		c := dial(t, s.http)
		must.Get(io.WriteString(c.Conn, request))
		return c
	}
	unread := func(target string) connection {
		c := stalledReader(t, s, head(target, 0))
		if status := c.begun().StatusCode; status != http.StatusOK {
			t.Fatalf("%s: %d", target, status)
		}
		return c
	}
	stalls := []struct {
		what  string
		conn  connection
		await func(connection) error
	}{
		{"nothing sent", dial(t, s.http), silent},
		{"nothing sent to NATS", dial(t, s.nats), silent},
		{"headers that trickle", begin("GET /healthz HTTP/1.1\r\nA: "), trickle},
		{"a body that trickles", begin(head("POST /v1/events", events.MaxRequestBytes)), trickle},
		{"an upload that stops", begin(head("PUT /v1/files/sha256:"+events.Hash(nil), 1<<20) + "x"), silent},
		{"a page that is not read", unread("GET /v1/artifacts/large/versions"), trickle},
		{"a watch that is not read", unread("GET /v1/watch?after=0"), trickle},
	}
	kept := make(chan string, len(stalls))
	for _, stalled := range stalls {
		go func() {
			if errors.Is(stalled.await(stalled.conn), os.ErrDeadlineExceeded) {
				kept <- stalled.what
			} else {
				kept <- ""
			}
		}()
	}
	return func() {
		for range stalls {
			if what := <-kept; what != "" {
				t.Errorf("%s: the connection was never closed", what)
			}
		}
		s.expectServing(t)
	}
}
