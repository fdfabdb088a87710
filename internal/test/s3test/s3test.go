// Package s3test runs an S3 server inside a test, and keeps the test's process away from any other.
package s3test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/partledger/partledger/internal/test/must"
)

// Bucket is the server's one bucket.
const Bucket = "lake"

// Isolate drops the AWS settings of the machine, and makes endpoint the only place that an S3 client will go.
func Isolate(t testing.TB, endpoint, keyID, secret string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that the test's end restores it
			must.Do(os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": secret, "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

// Interceptor answers a request in the server's place, or passes it on to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server holds its objects in memory. Its listings have three objects to a page, so that every test pages.
type Server struct {
	URL         string
	backend     *s3mem.Backend
	clock       *clock
	interceptor atomic.Pointer[Interceptor]
}

// Start runs a server, and points the AWS variables at it.
func Start(t testing.TB) *Server {
	s := &Server{clock: new(clock)}
	s.backend = s3mem.New(s3mem.WithTimeSource(s.clock))
	must.Do(s.backend.CreateBucket(Bucket))
	fake := gofakes3.New(s.backend).Server()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Query().Get("prefix")+"x") == ".x" {
			http.Error(w, "MinIO refuses a prefix that ends in a bare dot", http.StatusBadRequest)
			return
		}
		if r.URL.Query().Has("list-type") {
			r.URL.RawQuery += "&max-keys=3"
		}
		if intercept := s.interceptor.Load(); intercept != nil && *intercept != nil {
			(*intercept)(w, r, fake)
		} else {
			fake.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // it complains of each download that a client abandons
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL
	Isolate(t, s.URL, "test", "test")
	return s
}

// Intercept sends the requests through a function from now on, or with nil no longer.
func (s *Server) Intercept(interceptor Interceptor) { s.interceptor.Store(&interceptor) }

// Put stores an object that was last modified some time ago.
func (s *Server) Put(key, content string, age time.Duration) {
	s.clock.lag.Store(int64(age))
	headers := map[string]string{"Last-Modified": s.clock.Now().UTC().Format(http.TimeFormat)}
	must.Get(s.backend.PutObject(Bucket, key, headers, strings.NewReader(content), int64(len(content)), nil))
}

// Remove deletes the objects whose keys begin with prefix.
func (s *Server) Remove(prefix string) {
	for _, object := range must.Get(s.backend.ListBucket(Bucket, &gofakes3.Prefix{HasPrefix: true, Prefix: prefix}, gofakes3.ListBucketPage{})).Contents {
		must.Get(s.backend.DeleteObject(Bucket, object.Key))
	}
}

type clock struct{ lag atomic.Int64 }

func (c *clock) Now() time.Time                  { return time.Now().Add(-time.Duration(c.lag.Load())) }
func (c *clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
