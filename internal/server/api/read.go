package api

import (
	"regexp"
	"strconv"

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

// lookupRoute is a route that finds one small thing as of any moment. It queues
// behind heavy reads only if that turns out to take a search.
func lookupRoute(pattern string, confine confinement, handle func(*reading) error, params ...string) Route {
	return viewRoute(pattern, confine, params, func(r *reading) error {
		return r.readLightly(r.ctx(), r.view, func(view index.View) error {
			r.view = view
			return handle(r)
		})
	})
}

// readRoute is a route for a heavy read: one whose work may grow with the ledger.
func readRoute(pattern string, confine confinement, handle func(*reading) error, params ...string) Route {
	return viewRoute(pattern, confine, params, func(r *reading) (err error) {
		if r.view, err = r.heavyView(r.ctx(), r.view); err != nil {
			return err
		}
		return handle(r)
	})
}

func viewRoute(pattern string, confine confinement, params []string, handle func(*reading) error) Route {
	return Route{Pattern: pattern, Role: events.RoleRead, Params: append(params, "as_of"), confine: confine, handle: func(c *call) error {
		r := &reading{call: c}
		if err := r.chooseView(); err != nil {
			return err
		}
		c.response.Header()["Ledger-Position"] = []string{strconv.FormatUint(r.view.Position(), 10)}
		return handle(r)
	}}
}

// listRoute is a route that reads a list in pages.
func listRoute(pattern string, confine confinement, fill func(*reading, *page) error, params ...string) Route {
	return readRoute(pattern, confine, func(r *reading) error { return r.sendPage(fill) }, append(params, "limit", "cursor")...)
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
	return lostPlus.ReplaceAllString(moment, "$1+$2")
}

var lostPlus = regexp.MustCompile(`(:[\d.]+) (\d\d:\d\d)$`)

// artifact is the one that the path names.
func (r *reading) artifact() (*index.Artifact, error) { return r.view.Artifact(r.path("name")) }
