package api

import (
	"io"

	"github.com/partledger/partledger/events"
)

// upload is a request's body of any length, whose failure is the caller's and not the server's.
type upload struct{ io.ReadCloser }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		return n, events.Malformed("the body could not be read: %v", err)
	}
	return n, err
}

// download starts an answer of bytes, which no browser will take for a page.
func (c *call) download() io.Writer {
	header := c.response.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	return c.response
}

// logBroken notes a download that failed after its status was sent, unless the caller left.
func (c *call) logBroken(err error) {
	if err != nil && c.ctx().Err() == nil {
		c.server.Logger.Warn("a download broke off", "path", c.request.URL.Path, "cause", err)
	}
}
