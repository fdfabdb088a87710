package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// OpenBackup streams a backup of everything after a head. Give the zero head for a full
// backup, or the head of an earlier backup for an incremental one. The caller must verify the
// stream to know that it is whole.
func (c *Client) OpenBackup(ctx context.Context, after events.Head) (io.ReadCloser, error) {
	query := url.Values{"after": {strconv.FormatUint(after.Position, 10)}, "hash": {after.Hash}}
	return c.open(ctx, call{path: route("backup"), query: query})
}

// OpenLog streams the whole log, as a backup without stored files.
func (c *Client) OpenLog(ctx context.Context) (io.ReadCloser, error) {
	return c.open(ctx, call{path: route("audit", "log")})
}

// OpenView streams the KV view "latest" or "schemas".
func (c *Client) OpenView(ctx context.Context, view string) (io.ReadCloser, error) {
	return c.open(ctx, call{path: route("audit", "views", view)})
}

// RestoreStatus returns where the log ends, and the target of any restore under way.
func (c *Client) RestoreStatus(ctx context.Context) (events.Restore, error) {
	return fetch[events.Restore](ctx, c, call{path: route("restore")})
}

// BeginRestore closes the ledger to everything but [Client.LoadBackup], if its
// log still ends at restore.Head.
func (c *Client) BeginRestore(ctx context.Context, restore events.Restore) error {
	body, err := json.Marshal(restore)
	if err != nil {
		return err
	}
	_, _, err = c.read(ctx, call{method: http.MethodPost, path: route("restore", "begin"), body: body})
	return err
}

// LoadBackup sends one backup of a restore. The ledger skips the commits that it already has.
func (c *Client) LoadBackup(ctx context.Context, backup io.ReaderAt, size int64) (events.Restore, error) {
	return fetchWithoutTimeout[events.Restore](ctx, c, call{method: http.MethodPost, path: route("restore", "load"), upload: reopen(backup, size), uploadSize: size})
}

// EndRestore opens the ledger again. Unless told to abandon the restore, it
// fails while the log is short of the target.
func (c *Client) EndRestore(ctx context.Context, abandon bool) (events.Restore, error) {
	query := url.Values{"abandon": {strconv.FormatBool(abandon)}}
	return fetch[events.Restore](ctx, c, call{method: http.MethodPost, path: route("restore", "end"), query: query})
}
