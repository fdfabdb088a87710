//go:build slow && linux

// Package limits_test holds the real programs, under a memory cap, to their stated limits.
package limits_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

// memoryCapKiB is enforced by the kernel: a server that needs more dies.
const memoryCapKiB = 1 << 20

// programs is the folder of the built ledgerd and ledgerctl.
var programs string

func TestMain(m *testing.M) {
	programs = must.Get(os.MkdirTemp("", "partledger-limits"))
	defer func() { _ = os.RemoveAll(programs) }()
	build := exec.Command("go", "build", "-ldflags=-s", "-o", programs, "../../../cmd/ledgerd", "../../../cmd/ledgerctl")
	// As in a release; the stacks of C threads would count towards the cap.
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must.Do(build.Run())
	m.Run()
}

// capped is a program of ours under the memory cap.
func capped(program string, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && exec "$@"`, memoryCapKiB)
	command := exec.Command("sh", append([]string{"-c", script, "sh", filepath.Join(programs, program)}, args...)...)
	command.Env = []string{"GOMAXPROCS=4"}
	return command
}

func ledgerd(t *testing.T, flags ...string) *exec.Cmd {
	return capped("ledgerd", append(flags, "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--log-level", "warn")...)
}

type server struct{ http, nats string }

// startCapped starts a ledgerd, with an embedded NATS unless the flags name another.
func startCapped(t *testing.T, flags ...string) server {
	command := ledgerd(t, flags...)
	command.Stderr = t.Output()
	lines := bufio.NewScanner(must.Get(command.StdoutPipe()))
	must.Do(command.Start())
	t.Cleanup(func() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		t.Logf("memory: %s", regexp.MustCompile(`Vm(HWM|Data):.*`).FindAll(status, -1))
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	var s server
	for s.nats == "" && lines.Scan() {
		if _, address, found := strings.Cut(lines.Text(), "http://"); found {
			s.http = address
		}
		_, s.nats, _ = strings.Cut(lines.Text(), "nats://")
	}
	if s.nats == "" {
		t.Fatal("ledgerd did not start")
	}
	return s
}

// connection is a bare socket, so that a test decides how much is sent and read.
type connection struct {
	net.Conn
	*bufio.Reader
}

func dial(t *testing.T, address string) connection {
	conn := must.Get(net.Dial("tcp", address))
	t.Cleanup(func() { _ = conn.Close() })
	must.Do(conn.SetDeadline(time.Now().Add(5 * time.Minute)))
	return connection{conn, bufio.NewReaderSize(conn, 512)}
}

// head is a request up to its body.
func head(target string, length int, headers ...string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n", target, length, strings.Join(append(headers, ""), "\r\n"))
}

func whole(target, body string) string { return head(target, len(body)) + body }

// send does not wait, since a refusal may come before the server has read it all.
func (c connection) send(text string) connection {
	go func() { _, _ = io.WriteString(c.Conn, text) }()
	return c
}

// begun reads an answer up to its body.
func (c connection) begun() *http.Response { return must.Get(http.ReadResponse(c.Reader, nil)) }

// ask is send and answer for any goroutine, and a request that the server reads whole.
func (c connection) ask(request string) (*http.Response, string, error) {
	if _, err := io.WriteString(c.Conn, request); err != nil {
		return nil, "", err
	}
	response, err := http.ReadResponse(c.Reader, nil)
	if err != nil {
		return nil, "", err
	}
	body, err := io.ReadAll(response.Body)
	return response, string(body), err
}

func (c connection) answer() (*http.Response, string) {
	response := c.begun()
	body, _ := io.ReadAll(response.Body) // a refusal may be cut short by the close that follows it
	return response, string(body)
}

func (s server) do(t *testing.T, request string) (int, string) {
	c := dial(t, s.http)
	defer func() { _ = c.Close() }()
	response, body := c.send(request).answer()
	return response.StatusCode, body
}

func (s server) post(t *testing.T, request string) {
	t.Helper()
	if status, answer := s.do(t, whole("POST /v1/events", request)); status != http.StatusCreated {
		t.Fatalf("%.200s: %d %s", request, status, answer)
	}
}

// get decodes the answer to a request that must succeed, and returns its size too.
func get[T any](t *testing.T, s server, target string) (value T, size int) {
	t.Helper()
	status, answer := s.do(t, head(target, 0))
	if status != http.StatusOK {
		t.Fatalf("%.200s: %d %.300s", target, status, answer)
	}
	must.Do(json.Unmarshal([]byte(answer), &value))
	return value, len(answer)
}

// postMany sends n requests, in batches as large as may be, and each must take effect.
func (s server) postMany(t *testing.T, n int, request func(i int) string) {
	t.Helper()
	for i := 0; i < n; {
		var batch strings.Builder
		for first := i; i < n && i-first < events.MaxBatchRequests && batch.Len() < events.MaxBatchBytes-events.MaxRequestBytes; i++ {
			batch.WriteString(request(i) + "\n")
		}
		if status, answer := s.do(t, whole("POST /v1/events/batch", batch.String())); status != http.StatusOK || strings.Contains(answer, `"rejected"`) {
			t.Fatalf("%.200s: %d %.300s", &batch, status, answer)
		}
	}
}

// crowd does something n times in all, from several goroutines, and stops the test at a failure.
func crowd(t *testing.T, goroutines, n int, do func(goroutine, i int) error) {
	t.Helper()
	var next atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	for goroutine := range goroutines {
		group.Go(func() (err error) {
			for i := next.Add(1); i <= int64(n) && err == nil && ctx.Err() == nil; i = next.Add(1) {
				err = do(goroutine, int(i-1))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// expectServing fails if a small write or read is held up.
func (s server) expectServing(t *testing.T) {
	t.Helper()
	s.post(t, `{"type":"publish","artifact":"small"}`)
	if status, answer := s.do(t, head("GET /v1/artifacts/small/partitions", 0)); status != http.StatusOK {
		t.Fatalf("a small read: %d %s", status, answer)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	// The time-outs pass while the other parts run.
	defer stall(t, startCapped(t))()
	for _, part := range []struct {
		name string
		test func(*testing.T, server)
	}{
		{"sizes", testSizes}, {"sizes over NATS", testNATSSizes}, {"slots", testSlots}, {"slow senders", testSlowSenders},
		{"slow readers", testSlowReaders}, {"connections", testConnections},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, s) })
	}
}
