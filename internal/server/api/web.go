package api

import "github.com/partledger/partledger/internal/server/web"

// webRoutes serves the web UI. Its files hold no data, so they need no token.
func webRoutes() []Route {
	return []Route{
		{Pattern: "GET /{$}", handle: func(c *call) error { return web.Serve(c.response, c.request, web.Page) }},
		{Pattern: "GET /assets/{file...}", handle: func(c *call) error {
			return web.Serve(c.response, c.request, "assets/"+c.path("file"))
		}},
	}
}
