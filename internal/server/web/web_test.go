package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"testing"

	"github.com/partledger/partledger/events"
)

var references = regexp.MustCompile(`(?m)^import .*?'(.+)';$|(?:src|href)="([^#$"][^"]*)"|url\((.*?)\)`)

func TestEveryFileIsServedAndNeedsOnlyItsSiblings(t *testing.T) {
	checked := 0
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		answer := httptest.NewRecorder()
		if err := Serve(answer, httptest.NewRequest(http.MethodGet, "/", nil), name); err != nil {
			return err
		}
		if header := answer.Header(); header.Get("Content-Type") == "" || header.Get("Content-Security-Policy") == "" {
			t.Errorf("%s is served with %v", name, header)
		}
		for _, match := range references.FindAllStringSubmatch(answer.Body.String(), -1) {
			checked++
			if err := Serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), path.Join(path.Dir(name), match[1]+match[2]+match[3])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d references: %v", checked, err)
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	for _, want := range []int{http.StatusOK, http.StatusNotModified} {
		answer := httptest.NewRecorder()
		if err := Serve(answer, request, Page); err != nil || answer.Code != want {
			t.Fatalf("status %d, want %d: %v", answer.Code, want, err)
		}
		request.Header.Set("If-None-Match", answer.Header().Get("ETag"))
	}
}

func TestOnlyThisReleasesAssetsMayBeKept(t *testing.T) {
	serve := func(name string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		if err := Serve(answer, httptest.NewRequest(http.MethodGet, "/", nil), name); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	script := regexp.MustCompile(`src="(assets/.*app\.js)"`).FindStringSubmatch(serve(Page).Body.String())[1]
	for name, kept := range map[string]bool{script: true, Page: false, "assets/app.js": false, "assets/@0123/app.js": false} {
		if caching := serve(name).Header().Get("Cache-Control"); (caching != "no-cache") != kept {
			t.Errorf("%s: %s", name, caching)
		}
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, name := range []string{"assets", "assets/", "assets/nothing.js", "assets/../web.go"} {
		err := Serve(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), name)
		if events.StatusOf(err) != http.StatusNotFound {
			t.Errorf("%s: %v, want a 404", name, err)
		}
	}
}
