package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// CreateToken makes an access token, and returns it with its secret. The first token must be
// an admin's; once it exists, every request needs a token.
func (c *Client) CreateToken(ctx context.Context, token events.AccessToken) (events.AccessToken, error) {
	if token.Secret == "" {
		token.Secret = events.NewSecret()
	}
	body, err := json.Marshal(token)
	if err != nil {
		return token, err
	}
	request := call{method: http.MethodPost, path: route("tokens"), body: body}
	if c.token == "" {
		// If the first token is made but the answer is lost, the retry must authenticate with that token.
		request.header = http.Header{"Authorization": {"Bearer " + token.Secret}}
	}
	return fetch[events.AccessToken](ctx, c, request)
}

// Tokens lists the access tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[events.AccessToken, error] {
	return list[events.AccessToken](ctx, c, route("tokens"), nil)
}

// RevokeToken ends a token on every server, and closes its watches and NATS connections.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, _, err := c.read(ctx, call{method: http.MethodDelete, path: route("tokens", name)})
	return err
}
