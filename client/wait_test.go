package client_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func TestAWaitPassesOnWhenItBegan(t *testing.T) {
	const began = "2026-08-02T23:59:59.5Z"
	asked := make(chan string, 3)
	ledger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked <- r.URL.Query().Get("began"); len(asked) < cap(asked) {
			w.WriteHeader(http.StatusRequestTimeout)
		}
		_, _ = fmt.Fprintf(w, `{"detail":"it still lacks one","began":%q}`, began)
	}))
	defer ledger.Close()
	c := must.Get(client.New(client.Config{URLs: []string{ledger.URL}}))
	defer c.Close()
	must.Get(c.Wait(t.Context(), "raw", partition.Selection{"date": {Values: []string{"yesterday"}}}))
	if got := [...]string{<-asked, <-asked, <-asked}; got != [...]string{"", began, began} {
		t.Errorf("its requests said that it began at %q", got)
	}
}
