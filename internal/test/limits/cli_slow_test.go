//go:build slow && linux

package limits_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
)

func TestWebhookThatNeverAnswers(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer receiver.Close()
	run := c.oneRun("silent", func(*client.Client) { c.succeeds("", "work", "silent", "--max-runs", "1", "--webhook", receiver.URL) })
	if run.State != events.Failed || !strings.Contains(run.Error, "limit of a minute") {
		t.Errorf("the run is %s: %s", run.State, run.Error)
	}
}
