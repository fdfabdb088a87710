// Package web holds the web UI: one page and its assets.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
)

// Page is the name of the UI's one page. Every other file is under assets/.
const Page = "index.html"

//go:embed index.html assets
var files embed.FS

// policy lets the page load and call its own server only. Trusted types make
// the browser refuse to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not depend on the host's MIME table, which may call a module plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".txt":  "text/plain; charset=utf-8",
	".svg":  "image/svg+xml",
}

// editionFolder is where the page looks for its assets. It is named after their content,
// so a browser may keep them for good, and an upgrade never mixes old modules with new.
var editionFolder = sync.OnceValue(func() string {
	sum := sha256.New()
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name)
		_, err := fmt.Fprintf(sum, "%s %d %s", name, len(content), content)
		return err
	})
	return fmt.Sprintf("assets/@%x/", sum.Sum(nil)[:8])
})

// anyEdition also matches the folder of another release, whose page a load balancer may have served.
var anyEdition = regexp.MustCompile(`^assets/@\w+/`)

// Serve answers with one file of the UI, or returns a 404 problem.
func Serve(w http.ResponseWriter, r *http.Request, name string) error {
	caching := "no-cache"
	if strings.HasPrefix(name, editionFolder()) {
		caching = "max-age=31536000, immutable"
	}
	name = anyEdition.ReplaceAllString(name, "assets/")
	content, err := files.ReadFile(name)
	if err != nil {
		return events.Unknown("the web UI has no file %q", name)
	}
	switch name {
	case script:
		if content, err = bundledScript(); err != nil {
			return err
		}
	case Page:
		content = bytes.ReplaceAll(content, []byte(`"assets/`), []byte(`"`+editionFolder()))
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", caching)
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
