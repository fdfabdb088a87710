package api

import (
	"strconv"
	"strings"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// reading is a call that shows the ledger at one moment.
type reading struct {
	*call
	view index.View
	// after is where a list's previous page ended.
	after []byte
}

// readRoute is a route that reads one thing, as of any moment.
func readRoute(pattern string, handle func(*reading) error, params ...string) Route {
	light := isLight(pattern)
	return Route{pattern, Read, append(params, "as_of"), func(c *call) error {
		r := &reading{call: c}
		if err := r.chooseView(); err != nil {
			return err
		}
		if !light {
			if err := c.awaitTurn(); err != nil {
				return err
			}
		}
		c.response.Header()["Ledger-Position"] = []string{strconv.FormatUint(r.view.Position(), 10)}
		return handle(r)
	}}
}

// listRoute is a route that reads a list in pages.
func listRoute(pattern string, fill func(*reading, *page) error, params ...string) Route {
	return readRoute(pattern, func(r *reading) error { return r.sendPage(fill) }, append(params, "limit", "cursor")...)
}

func (r *reading) chooseView() (err error) {
	if r.view, err = r.server.Ledger.Read(r.ctx()); err != nil {
		return err
	}
	if cursor := r.params.Get("cursor"); cursor != "" {
		r.view, r.after, err = decodeCursor(r.list(), cursor, r.view)
		return err
	}
	if r.params.Has("as_of") {
		r.view, err = asOf(r.view, r.params.Get("as_of"))
	}
	return err
}

// asOf rewinds a view to a position or a time.
func asOf(view index.View, moment string) (index.View, error) {
	if position, err := strconv.ParseUint(moment, 10, 64); err == nil {
		return view.AsOfPosition(position)
	}
	t, err := events.ParseTime(restorePlus(moment))
	if err != nil {
		return view, events.Malformed("as_of: %v, nor a position", err)
	}
	return view.AsOfTime(t)
}

// restorePlus undoes what an unescaped "+02:00" suffers in a query string.
func restorePlus(moment string) string {
	if strings.Contains(moment, "T") {
		return strings.Replace(moment, " ", "+", 1)
	}
	return moment
}

// artifact is the one that the path names.
func (r *reading) artifact() (*index.Artifact, error) { return r.view.Artifact(r.path("name")) }
