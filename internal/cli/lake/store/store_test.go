package store

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/s3test"
)

func list(ctx context.Context, location, prefix string) (paths []string, err error) {
	s, err := Open(location)
	if err == nil {
		err = s.Walk(ctx, prefix, func(entry Entry) error { paths = append(paths, entry.Path); return nil })
	}
	slices.Sort(paths)
	return paths, err
}

func TestLocalLinks(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	must.Do(os.WriteFile(filepath.Join(elsewhere, "f"), nil, 0o644))
	must.Do(os.Symlink(elsewhere, filepath.Join(root, "k=a")))
	must.Do(os.Symlink(elsewhere, filepath.Join(root, "latest")))
	if got, err := list(t.Context(), "file://"+root, ""); err != nil || !slices.Equal(got, []string{"k=a/", "k=a/f", "latest"}) {
		t.Errorf("got %q, %v", got, err)
	}
	// A partition on a lost mount is not a partition that is gone.
	must.Do(os.RemoveAll(elsewhere))
	if _, err := list(t.Context(), root, ""); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestCancelledListingFails(t *testing.T) {
	server := s3test.Start(t)
	for _, key := range strings.Fields("a b c d e f g") {
		server.Put(key, "", 0)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := must.Get(Open("s3://lake")).Walk(ctx, "", func(Entry) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestStoresClock(t *testing.T) {
	s3test.Start(t).Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Date", time.Now().Add(-10*time.Hour).UTC().Format(http.TimeFormat))
		next.ServeHTTP(w, r)
	})
	s := must.Get(Open("s3://lake"))
	if must.Do(s.Walk(t.Context(), "", nil)); time.Since(s.Now()).Round(time.Hour) != 10*time.Hour {
		t.Errorf("got %s", s.Now())
	}
}

func TestAWSSettings(t *testing.T) {
	server := s3test.Start(t)
	signedBy := make(chan string, 1)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		signedBy <- r.Header.Get("Authorization")
		next.ServeHTTP(w, r)
	})
	for variable, content := range map[string]string{
		"AWS_CONFIG_FILE":             "[profile etl]\nregion = eu-west-3\n[profile assumed]\nrole_arn = arn\n[profile half]\naws_access_key_id = id\n",
		"AWS_SHARED_CREDENTIALS_FILE": "[etl]\nAWS_ACCESS_KEY_ID = from-file\naws_secret_access_key = secret\n",
	} {
		t.Setenv(variable, filepath.Join(t.TempDir(), "file"))
		must.Do(os.WriteFile(os.Getenv(variable), []byte(content), 0o600))
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_PROFILE", "etl")
	must.Get(list(t.Context(), "s3a://lake/t/", ""))
	if header := <-signedBy; !strings.Contains(header, "Credential=from-file/") || !strings.Contains(header, "/eu-west-3/") {
		t.Errorf("got %s", header)
	}
	t.Setenv("AWS_REGION", "us-east-1")
	for profile, named := range map[string]string{"assumed": "role_arn is not read", "half": "aws_secret_access_key", "absent": "has the profile absent"} {
		t.Setenv("AWS_PROFILE", profile)
		if _, err := list(t.Context(), "s3://lake", ""); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("%s: got %v", profile, err)
		}
	}
	t.Setenv("AWS_PROFILE", "")
	if must.Get(list(t.Context(), "s3://lake", "")); <-signedBy != "" {
		t.Error("a request without credentials was signed")
	}
}

func TestEndpointInAProfile(t *testing.T) {
	for _, content := range []string{
		"[profile p]\ns3 =\n  endpoint_url = here\n",
		"[profile p]\nservices = own\n[services own]\ns3 =\n  endpoint_url = here\n",
	} {
		s3test.Isolate(t, "http://127.0.0.1:1", "", "")
		t.Setenv("AWS_PROFILE", "p")
		t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
		must.Do(os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte(content), 0o600))
		if got := must.Get(readProfile()); got["s3.endpoint_url"] != "here" {
			t.Errorf("%q: got %v", content, got)
		}
	}
}
