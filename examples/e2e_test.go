//go:build e2e

package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

// TestNode needs `npm ci` to have run in the folder node.
func TestNode(t *testing.T) {
	const feed = `feed: partledger.declared
feed: partledger.landed 2026-08-01 us
feed: partledger.landed 2026-08-01 eu
feed: partledger.landed 2026-08-02 us
feed: partledger.landed 2026-08-02 eu
feed: partledger.landed 2026-08-03 us
feed: partledger.landed 2026-08-03 eu
feed: partledger.landed 2026-08-02 us
feed: partledger.deleted 2026-08-02 us
`
	for name, s := range map[string]*ledgertest.Server{"without tokens": ledgertest.Start(t), "with tokens": startWithTokens(t)} {
		if got := run(t, s, "node", "node/story.js"); got != latestThrice+feed {
			t.Errorf("%s, it printed:\n%s", name, got)
		}
		expectStory(t, s)
	}
}

// TestPipInstall needs pip, and a setuptools that builds wheels by itself (70.1 or later).
func TestPipInstall(t *testing.T) {
	sources, installed := t.TempDir(), t.TempDir()
	if err := os.CopyFS(sources, os.DirFS("../clients/python")); err != nil {
		t.Fatal(err)
	}
	s := ledgertest.Start(t)
	run(t, s, "python3", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", installed, sources)
	if _, err := os.Stat(filepath.Join(installed, "partledger", "py.typed")); err != nil {
		t.Error(err)
	}
	t.Setenv("PYTHONPATH", installed)
	run(t, s, "python3", "python/story.py")
	expectStory(t, s)
}
