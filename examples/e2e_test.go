//go:build e2e

package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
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

// TestPipInstall needs git, pip, and a setuptools that builds wheels by itself (70.1 or later).
func TestPipInstall(t *testing.T) {
	t.Setenv("PYTHONPATH", "")
	repository, wheels := t.TempDir(), t.TempDir()
	sources := filepath.Join(repository, "clients", "python")
	must.Do(os.CopyFS(sources, os.DirFS("../clients/python")))
	s := ledgertest.Start(t)
	run(t, s, "sh", "-c", `cd "$0" && git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test`, repository)
	run(t, s, "python3", "-m", "pip", "wheel", "--no-index", "--no-build-isolation", "--wheel-dir", wheels, sources)

	for _, source := range []string{
		must.Get(filepath.Glob(filepath.Join(wheels, "partledger-*.whl")))[0],
		"partledger @ git+file://" + repository + "#subdirectory=clients/python",
	} {
		s, environment := ledgertest.Start(t), t.TempDir()
		run(t, s, "python3", "-m", "venv", "--without-pip", environment)
		run(t, s, "python3", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--ignore-installed", "--prefix", environment, source)
		if len(must.Get(filepath.Glob(filepath.Join(environment, "lib/*/site-packages/partledger/py.typed")))) == 0 {
			t.Errorf("%s installs no py.typed", source)
		}
		run(t, s, filepath.Join(environment, "bin", "python"), "-I", "python/story.py")
		expectStory(t, s)
	}
}
