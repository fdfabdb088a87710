package api

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

const (
	// MaxReadsAtOnce is how many paths one call of /v1/reads may name.
	MaxReadsAtOnce = 100
	// No further read is begun once an answer is this large or has taken this long.
	readsBytes = 256 << 10
	readsTime  = 100 * time.Millisecond
)

// pathAnswer is what one path would have been answered with by itself.
type pathAnswer struct {
	Code int            `json:"code"`
	Body jsontext.Value `json:"body"`
}

func (s *Server) readsRoutes() []Route {
	return []Route{{Pattern: "GET /v1/reads", Role: events.RoleRead, Params: []string{"path"}, confine: byHandler, handle: getReads}}
}

// getReads answers the first of several reads, and as many of the others as are
// quick. Each passes through its own route, and so is judged and limited as usual.
func getReads(c *call) error {
	paths := c.params["path"]
	if len(paths) < 1 || len(paths) > MaxReadsAtOnce {
		return events.Malformed("path: it is given %d times, which is not between 1 and the limit of %d", len(paths), MaxReadsAtOnce)
	}
	if err := c.checkAnswerRoom(); err != nil {
		return err
	}
	var answers events.Page[pathAnswer]
	began, size := time.Now(), 0
	for _, path := range paths {
		answer := heldAnswer{header: http.Header{}}
		if request, err := c.innerRead(path); err != nil {
			c.server.fail(&answer, c.request, err)
		} else {
			c.server.mux.ServeHTTP(&answer, request)
		}
		answers.Items = append(answers.Items, pathAnswer{answer.status, answer.Bytes()})
		if size += answer.Len(); size > readsBytes || time.Since(began) > readsTime {
			break
		}
		runtime.Gosched() // Separate calls would each give way to others too.
	}
	return c.reply(http.StatusOK, answers)
}

// innerRead is the caller's request for another path, which must be a read that waits for nothing.
func (c *call) innerRead(path string) (*http.Request, error) {
	address, err := url.ParseRequestURI(path)
	if err != nil {
		return nil, events.Malformed("path: %v", err)
	}
	// The connection stays the outer call's, so the end of this one does not mark it idle.
	request := c.request.WithContext(context.WithValue(c.ctx(), connectionKey{}, nil))
	request.URL = address
	// For a path that is not clean, the mux names the route that it would redirect to.
	handler, pattern := c.server.mux.Handler(request)
	_, isRoute := handler.(http.HandlerFunc)
	isBrief := slices.ContainsFunc(c.server.routes, func(r Route) bool { return r.Pattern == pattern && r.slots == nil })
	if !isRoute || !isBrief || !strings.HasPrefix(pattern, "GET /v1/") || pattern == c.request.Pattern {
		return nil, events.Malformed("path: %.200q is not a read that can share a call", path)
	}
	return request, nil
}

// heldAnswer keeps an answer in memory.
type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
