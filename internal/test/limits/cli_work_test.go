//go:build slow && linux

package limits_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

// oneRun makes a trigger with one run of one attempt, has work do it, and returns the run.
func (c terminal) oneRun(trigger string, work func(*client.Client)) events.Run {
	ledger := must.Get(client.New(client.Config{URLs: []string{"http://" + c.http}}))
	defer ledger.Close()
	c.post(c.t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{}}`, trigger))
	c.post(c.t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"inputs":[{"artifact":%[1]q}],"attempts":1,"lease_seconds":600}`, trigger))
	c.post(c.t, fmt.Sprintf(`{"type":"publish","artifact":%q}`, trigger))
	work(ledger)
	return must.Get(client.Collect(ledger.Runs(c.t.Context(), client.RunFilter{Trigger: trigger}, client.Query{})))[0]
}

func TestWebhookPosts(t *testing.T) {
	t.Parallel()
	const limit = 10
	c := newTerminal(t)
	for _, needed := range append(pastLimit(limit), limit) {
		t.Run(fmt.Sprint(needed), func(t *testing.T) {
			t.Parallel()
			c := terminal{t: t, server: c.server}
			var posts atomic.Int64
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if posts.Add(1) < int64(needed) {
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(http.StatusTooManyRequests)
				}
			}))
			defer receiver.Close()
			trigger := fmt.Sprint("t", needed)
			run := c.oneRun(trigger, func(*client.Client) { c.succeeds("", "work", trigger, "--max-runs", "1", "--webhook", receiver.URL) })
			failed := run.State == events.Failed && strings.Contains(run.Error, "limit of 10 posts")
			if posts.Load() != limit || failed != (needed > limit) || !failed && run.State != events.Succeeded {
				t.Errorf("after %d posts the run is %s: %s", posts.Load(), run.State, run.Error)
			}
		})
	}
}

func TestReportedErrors(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	const stderrLimit, errorLimit = 3000, events.MaxRunErrorBytes
	for _, size := range append(pastLimit(stderrLimit), stderrLimit) {
		trigger, text := fmt.Sprint("stderr", size), digits(size)
		run := c.oneRun(trigger, func(*client.Client) {
			c.succeeds("", "work", trigger, "--max-runs", "1", "--", "sh", "-c", `cat "$0" >&2; exit 3`, c.saved(strings.NewReader(text)))
		})
		if run.Error != "exit status 3: "+text[size-stderrLimit:] {
			t.Errorf("of %d bytes of stderr, the run keeps %d: %.100s", size, len(run.Error), run.Error)
		}
	}
	for _, size := range append(pastLimit(errorLimit), errorLimit) {
		trigger, text := fmt.Sprint("error", size), digits(size)
		run := c.oneRun(trigger, func(ledger *client.Client) {
			must.Do(ledger.Finish(t.Context(), must.Get(ledger.Claim(t.Context(), trigger, 5*time.Minute)), errors.New(text)))
		})
		if len(run.Error) != errorLimit || run.Error[:1000] != text[:1000] || !strings.HasSuffix(run.Error, text[size-7168:]) || (run.Error == text) != (size == errorLimit) {
			t.Errorf("of an error of %d bytes, the run keeps %d: %.100s", size, len(run.Error), run.Error)
		}
	}
}

// digits is a text in which no long stretch repeats.
func digits(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprint(&text, i)
	}
	return text.String()[:size]
}
