package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
)

var (
	// relativeLink leaves out URLs, which have a colon.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(must.Get(filepath.Glob("../../../docs/*.md")), "../../../README.md", "../../../CHANGELOG.md") {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), link[1])
			} else if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", filepath.Base(page), anchor, filepath.Base(target))
			}
		}
	}
}

// prose returns a page without its fenced blocks.
func prose(page string) string {
	return fencedBlock.ReplaceAllString(string(must.Get(os.ReadFile(page))), "")
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}
