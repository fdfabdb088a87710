//go:build unix

package manual_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/manual"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ledgerctl": func() { os.Exit(cli.Main()) }})
}

func TestChangingAPipeline(t *testing.T) {
	manual.Run(t, "../../../docs/changing.md", ledgertest.Start(t))
}
