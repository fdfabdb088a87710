// Package rapidseed, once imported, makes property tests try the same cases on
// every run. -rapid.seed or $RAPID_SEED chooses other cases; 0 is a fresh seed.
package rapidseed

import (
	"cmp"
	"flag"
	"os"

	_ "pgregory.net/rapid" // registers the flags

	"github.com/partledger/partledger/internal/test/must"
)

func init() {
	must.Do(flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")))
	// A failure prints its seed, so it need not leave a file in the tree.
	must.Do(flag.Set("rapid.nofailfile", "true"))
}
