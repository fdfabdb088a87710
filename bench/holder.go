package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// holder calls with one token. Unlike a client, it outlives refusals and a server that stops.
type holder struct {
	*server
	ctx    context.Context
	secret string
	http   *http.Client
}

func newHolder(ctx context.Context, s *server, name string) *holder {
	return &holder{s, ctx, secretOf(name), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
}

func secretOf(name string) string { return "the-secret-of-" + name }

func succeeded(status int) bool { return status/100 == 2 }

// do returns the status 0 for a call that got no answer.
func (u *holder) do(method, path, body string) (status int, answer []byte) {
	request := must(http.NewRequestWithContext(u.ctx, method, u.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+u.secret)
	response, err := u.http.Do(request)
	if err != nil {
		return 0, nil
	}
	defer func() { _ = response.Body.Close() }()
	const kept = 1 << 20 // More than any answer that is looked at.
	answer, err = io.ReadAll(io.LimitReader(response.Body, kept))
	if _, rest := io.Copy(io.Discard, response.Body); err != nil || rest != nil {
		return 0, nil
	}
	return response.StatusCode, answer
}

// try lets a busy or stopping server refuse a call. Any other refusal means that the load is not what it claims to be.
func (u *holder) try(method, path, body string) (answer []byte, done bool) {
	status, answer := u.do(method, path, body)
	if status == 0 || status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		return answer, false
	}
	if !succeeded(status) || method == "POST" && (strings.Contains(string(answer), `"rejected"`) || strings.Contains(string(answer), `"flagged":true`)) {
		panic(fmt.Sprintf("%s %s: %d %.500s", method, path, status, answer))
	}
	return answer, true
}

func (u *holder) mustPost(path, format string, args ...any) {
	if answer, done := u.try("POST", path, fmt.Sprintf(format, args...)); !done {
		panic(fmt.Sprintf("POST %s: %s", path, answer))
	}
}

func lines(first, end int, request func(i int) string) string {
	var batch strings.Builder
	for i := first; i < end; i++ {
		batch.WriteString(request(i) + "\n")
	}
	return batch.String()
}

// fill sends count requests in batches.
func (u *holder) fill(count int, request func(i int) string) {
	for first := 0; first < count; first += batchSize {
		u.mustPost("/v1/events/batch", "%s", lines(first, min(first+batchSize, count), request))
	}
}

// repeat makes one round of a load after another, with a pause between them, until the load ends or a round reports false.
func (u *holder) repeat(pause time.Duration, round func(n int) bool) {
	for n := 0; u.ctx.Err() == nil && round(n); n++ {
		time.Sleep(pause)
	}
}

// sendBatch reports whether the server took the batch.
func (u *holder) sendBatch(count int, request func(i int) string) bool {
	_, done := u.try("POST", "/v1/events/batch", lines(0, count, request))
	return done
}

// awaitRun returns the id of a trigger's first run.
func (u *holder) awaitRun(trigger string) string {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var page struct {
			Items []struct {
				ID string `json:"id"`
			} `json:"items"`
		}
		if answer, done := u.try("GET", "/v1/runs?trigger="+trigger, ""); done && json.Unmarshal(answer, &page) == nil && len(page.Items) > 0 {
			return page.Items[0].ID
		}
	}
	panic("no run of " + trigger)
}

// crowd has many clients each make one call after another, which it tells its own number and that of the call.
func (u *holder) crowd(clients int, call func(client, n int)) {
	var calling sync.WaitGroup
	for client := range clients {
		calling.Go(func() { u.repeat(10*time.Millisecond, func(n int) bool { call(client, n); return true }) })
	}
	calling.Wait()
}

// readAgain has many clients each read one of the paths again and again.
func (u *holder) readAgain(clients int, paths ...string) {
	u.crowd(clients, func(client, _ int) { u.try("GET", paths[client%len(paths)], "") })
}

func (u *holder) head(path string) string {
	return fmt.Sprintf("GET %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n\r\n", path, u.secret)
}

// connect opens a connection that closes when the load ends. It is nil once the server has stopped.
func (u *holder) connect(url string) net.Conn {
	_, address, _ := strings.Cut(url, "://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil
	}
	context.AfterFunc(u.ctx, func() { _ = conn.Close() })
	return conn
}

// hold sends a request on each of many connections, and leaves them open and unread until the load ends.
func (u *holder) hold(count int, request string) {
	for range count {
		if conn := u.connect(u.url); conn != nil {
			_, _ = io.WriteString(conn, request)
		}
	}
	<-u.ctx.Done()
}
