package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/partledger/partledger/internal/retry"
)

// listTries is how often in a row a listing may break off. The S3 library
// repeats a throttled or refused request by itself, but not an answer cut short.
const listTries = 3

type bucket struct {
	client    *minio.Client
	transport *s3Transport
	name      string
	// prefix is empty, or ends in a slash.
	prefix string
}

func openS3(bucketAndPrefix string) (Store, error) {
	name, prefix, _ := strings.Cut(bucketAndPrefix, "/")
	if name == "" || strings.Contains(name, "@") {
		return nil, errors.New("an S3 location is s3://BUCKET/PREFIX; credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if prefix = strings.TrimRight(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	client, transport, err := newS3Client()
	return &bucket{client, transport, name, prefix}, err
}

func (b *bucket) URI() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

func (b *bucket) Now() time.Time { return time.Now().Add(time.Duration(b.transport.skew.Load())) }

func (b *bucket) Parent() Store {
	if b.prefix == "" {
		return nil
	}
	parent := *b
	parent.prefix, _ = path.Split(strings.TrimSuffix(b.prefix, "/"))
	return &parent
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, explain(err)
	}
	return body, nil
}

func (b *bucket) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true, FetchOwner: new(false)}
	backoff := retry.Backoff{Min: 100 * time.Millisecond, Max: time.Second}
	for tries := 1; ; tries++ {
		var broken error
		for object := range b.client.ListObjectsIter(ctx, b.name, options) {
			if broken = object.Err; broken != nil {
				break
			}
			name, within := strings.CutPrefix(object.Key, b.prefix)
			if options.StartAfter, tries = object.Key, 1; !within || name == "" {
				continue
			}
			if err := visit(Entry{name, object.Size, object.LastModified, object.ETag}); err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		// The library ends a cancelled listing as it does a whole one.
		if broken == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if tries == listTries || !isCutShort(broken) {
			return fmt.Errorf("list %s: %w", b.URI(), explain(broken))
		}
		if err := retry.Sleep(ctx, backoff.Next()); err != nil {
			return err
		}
	}
}

// isCutShort reports whether a request failed while its answer was being read.
// A refusal has a code, and a failure to connect has its URL.
func isCutShort(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	return !unanswered && minio.ToErrorResponse(err).Code == "" && !errors.Is(err, errCredentials)
}

func explain(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w: %s (%s); check AWS_ACCESS_KEY_ID or AWS_PROFILE, which need s3:ListBucket here, and s3:GetObject for a table's log",
			fs.ErrPermission, strings.TrimSuffix(response.Message, "."), response.Code)
	case response.Code != "":
		return fmt.Errorf("%w (%s)", err, response.Code)
	}
	return err
}

// stallTimeout is how long an answer may send nothing before it counts as broken.
const stallTimeout = time.Minute

// s3Transport learns the server's clock, and catches the faults that the S3 library does not.
type s3Transport struct {
	http.RoundTripper
	// skew is how far the server's clock is ahead, where that is more than the Date header's precision.
	skew atomic.Int64
}

func (t *s3Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	isListing := response.StatusCode == http.StatusOK && request.URL.Query().Has("list-type")
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && isListing {
		t.skew.Store(int64(cmp.Or(max(time.Until(date), 0), min(date.Add(time.Second).Sub(sent), 0))))
	}
	body := &watchedBody{ReadCloser: response.Body}
	// The library would read a proxy's web page as the last page of a listing.
	if isListing && strings.Contains(response.Header.Get("Content-Type"), "html") {
		body.fault = errors.New("the answer is a web page, not a listing; check AWS_ENDPOINT_URL and any proxy")
	}
	response.Body = body
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	fault error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.fault != nil {
		return 0, b.fault
	}
	timer := time.AfterFunc(stallTimeout, func() { _ = b.Close() })
	n, err := b.ReadCloser.Read(p)
	if !timer.Stop() && err != nil {
		err = fmt.Errorf("the store sent nothing for %s", stallTimeout)
	}
	return n, err
}
