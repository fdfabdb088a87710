// Package store lists and reads the files below a location, which is a local
// folder or a prefix in an S3-compatible bucket.
package store

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

// Entry is a file, or a folder that exists in its own right.
type Entry struct {
	// Path is below the store's root, with slashes. A folder's ends in one.
	Path     string
	Size     int64
	Modified time.Time
	// ETag is empty for a local file.
	ETag string
}

// Store is the files below one location. It is safe for concurrent use.
type Store interface {
	// URI names the root as query engines take it: unescaped, with no slash at its end.
	URI() string
	// Walk visits, one at a time and in no fixed order, every entry whose path
	// begins with prefix. Visit may return [io/fs.SkipDir] for a folder whose
	// contents it does not need. Walk fails rather than leave an entry out.
	Walk(ctx context.Context, prefix string, visit func(Entry) error) error
	// Open reads a file. The error for one that is absent is [io/fs.ErrNotExist].
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// Parent is the store one folder up, or nil at the top.
	Parent() Store
	// Now is the time by the clock that dates the files.
	Now() time.Time
}

// Open returns the store at a local path, a file:// URI or an s3:// URI.
func Open(location string) (Store, error) {
	scheme, rest, isURI := strings.Cut(location, "://")
	switch {
	case !isURI:
		return openLocal(location)
	case scheme == "file":
		return openLocal(localPath(rest))
	case isS3(scheme):
		return openS3(rest)
	}
	return nil, fmt.Errorf("%s:// is not read, only local folders and s3://; reach the store through its S3 endpoint or a mount, or pipe a listing into 'ledgerctl import ARTIFACT -'", scheme)
}

// isS3 also takes the schemes by which Hadoop and Spark name a bucket.
func isS3(scheme string) bool { return scheme == "s3" || scheme == "s3a" || scheme == "s3n" }

// Below returns the path by which uri lies at or below root, however each
// spells its scheme. Neither end of the path has a slash.
func Below(root, uri string) (path string, found bool) {
	if path, found = strings.CutPrefix(uri, root); !found {
		path, found = strings.CutPrefix(canonical(uri), canonical(root))
	}
	if !found || path != "" && path[0] != '/' && !strings.HasSuffix(root, "/") {
		return "", false
	}
	return strings.Trim(path, "/"), true
}

func canonical(uri string) string {
	switch scheme, rest, _ := strings.Cut(uri, ":"); {
	case scheme == "file":
		return "/" + strings.TrimLeft(rest, "/")
	case isS3(scheme):
		return "s3:" + rest
	}
	return uri
}

// Read lends use the contents of a file, and names the file in any error.
func Read(ctx context.Context, s Store, path string, use func(io.Reader) error) error {
	file, err := s.Open(ctx, path)
	if err == nil {
		defer func() { _ = file.Close() }()
		err = use(file)
	}
	if err != nil {
		return fmt.Errorf("%s/%s: %w", s.URI(), path, err)
	}
	return nil
}
