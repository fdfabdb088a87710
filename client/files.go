package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/partledger/partledger/events"
)

// Upload stores size bytes in the ledger. It reads them once for their digest, and again for
// each try. Publish the result's URI and Digest within an hour, or [Client.ReclaimFiles] may
// remove the file.
func (c *Client) Upload(ctx context.Context, content io.ReaderAt, size int64) (events.File, error) {
	if size > events.MaxFileBytes {
		return events.File{}, events.TooLarge("the file is past the limit of %d GiB; keep it elsewhere and publish its uri", events.MaxFileBytes>>30)
	}
	file, err := events.DescribeFile(io.NewSectionReader(content, 0, size))
	if err != nil {
		return file, err
	}
	return fetchWithoutTimeout[events.File](ctx, c, call{
		method: http.MethodPut, path: route("files", file.Digest), upload: reopen(content, file.Size), uploadSize: file.Size,
	})
}

func reopen(content io.ReaderAt, size int64) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(content, 0, size)), nil }
}

// fetchWithoutTimeout is fetch with no limit on the time that a try may take.
func fetchWithoutTimeout[T any](ctx context.Context, c *Client, request call) (T, error) {
	request.timeout = 100 * 365 * 24 * time.Hour
	return fetch[T](ctx, c, request)
}

// Download writes a stored file to w, and fails if the bytes do not match the digest. After an
// error, discard what was written.
func (c *Client) Download(ctx context.Context, digest string, w io.Writer) (events.File, error) {
	content, err := c.open(ctx, call{path: route("files", digest)})
	if err != nil {
		return events.File{}, err
	}
	defer func() { _ = content.Close() }()
	size, err := io.Copy(w, events.CheckedReader(content, digest))
	if err != nil {
		return events.File{}, fmt.Errorf("download failed after %d bytes: %w", size, err)
	}
	return events.File{Digest: digest, Size: size}, nil
}

// open returns the body of a long answer.
func (c *Client) open(ctx context.Context, request call) (io.ReadCloser, error) {
	response, err := c.stream(ctx, request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// ReclaimFiles removes the stored files that no undeleted version uses. It keeps those
// uploaded within olderThan, which is an hour if zero.
func (c *Client) ReclaimFiles(ctx context.Context, olderThan time.Duration, onlyCount bool) (events.Reclaimed, error) {
	query := url.Values{}
	if onlyCount {
		query = dryRun()
	}
	if olderThan != 0 {
		query.Set("older_than", olderThan.String())
	}
	return fetchWithoutTimeout[events.Reclaimed](ctx, c, call{method: http.MethodPost, path: route("files", "reclaim"), query: query})
}
