package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/files"
)

// An upload is spared for this long, so that its publish can follow.
const (
	defaultReclaimAge = time.Hour
	minReclaimAge     = time.Minute
)

// FileReader passes use a stored file's content, or returns [fs.ErrNotExist].
type FileReader func(ctx context.Context, digest string, use func(events.File, io.Reader) error) error

func (s *Server) fileRoutes() []Route {
	return []Route{
		{Pattern: "PUT /v1/files/{digest}", Role: events.RoleWrite, confine: unconfined, slots: s.quotas.transfers, needsNATS: true, handle: putFile},
		{Pattern: "GET /v1/files/{digest}", Role: events.RoleRead, confine: byFile, slots: s.quotas.transfers, handle: getFile},
		{Pattern: "POST /v1/files/reclaim", Role: events.RoleAdmin, Params: []string{"older_than", "dry_run"}, slots: s.quotas.transfers, needsNATS: true, handle: reclaimFiles},
	}
}

// storedFile answers an upload.
type storedFile struct {
	events.File
	URI string `json:"uri"`
}

func putFile(c *call) error {
	digest := c.path("digest")
	if err := events.CheckDigest(digest); err != nil {
		return err
	}
	tooLarge := events.TooLarge("the file is past the limit of %s; keep it elsewhere and publish its uri", events.FormatBytes(int64(events.MaxFileBytes)))
	if c.request.ContentLength > events.MaxFileBytes {
		return tooLarge
	}
	described := files.Upload{Digest: digest, Size: c.request.ContentLength, Owner: c.caller.Name}
	file, err := c.server.Files.Put(c.ctx(), described, http.MaxBytesReader(c.response, upload{c.request.Body}, events.MaxFileBytes))
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return tooLarge
	}
	if _, other := errors.AsType[*events.DigestError](err); other {
		return events.Malformed("%v, so nothing was stored; did the file change during the upload?", err)
	}
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, storedFile{file, file.URI()})
}

func getFile(c *call) error {
	digest := c.path("digest")
	if err := events.CheckDigest(digest); err != nil {
		return err
	}
	err := c.server.ReadFile(c.ctx(), digest, func(file events.File, content io.Reader) error {
		c.response.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
		if c.request.Method != http.MethodHead {
			// The status has gone, so only the length or the digest can tell the caller.
			_, err := io.Copy(c.download(), content)
			c.logBroken(err)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return events.Unknown("file %s is not stored: it has been reclaimed, or was never uploaded", digest)
	}
	return err
}

func reclaimFiles(c *call) error {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return err
	}
	age := defaultReclaimAge
	if text := c.params.Get("older_than"); text != "" {
		if age, err = time.ParseDuration(text); err != nil || age < minReclaimAge {
			return events.Malformed("older_than: %q is not a duration of 1m or more; a newer file's publish may be on its way", text)
		}
	}
	result, err := c.server.Files.Reclaim(c.ctx(), files.Reclaim{Read: c.server.Ledger.Read, UploadedBefore: time.Now().Add(-age), DryRun: dryRun})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, result)
}
