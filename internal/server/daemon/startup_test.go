package daemon

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowStartSaysWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := newStartup()
		s.await("the index")
		go s.report(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
		get := func(path string) *httptest.ResponseRecorder {
			response := httptest.NewRecorder()
			s.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
			return response
		}
		if got := get("/readyz"); got.Code != http.StatusServiceUnavailable || !strings.Contains(got.Body.String(), "waits for the index") {
			t.Errorf("/readyz: %d %s", got.Code, got.Body)
		}
		if got := get("/healthz"); got.Code != http.StatusOK {
			t.Errorf("/healthz: %d", got.Code)
		}
		if synctest.Wait(); !strings.Contains(log.String(), `waiting_for="the index"`) {
			t.Errorf("the log says %q", &log)
		}
		s.finish(http.NotFoundHandler())
		if got := get("/readyz"); got.Code != http.StatusNotFound {
			t.Errorf("after the start, the API did not answer: %d", got.Code)
		}
	})
}

func TestARequestWaitsForAQuickStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStartup()
		go s.report(t.Context(), slog.New(slog.DiscardHandler))
		time.AfterFunc(quietStart/2, func() { s.finish(http.NotFoundHandler()) })
		response := httptest.NewRecorder()
		if s.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil)); response.Code != http.StatusNotFound {
			t.Errorf("the API did not answer: %d", response.Code)
		}
	})
}
