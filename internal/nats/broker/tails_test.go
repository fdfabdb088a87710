package broker

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/must"
)

func TestTheLastBlocksAreWrittenAgainUnchanged(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data [1]")
	folder := filepath.Join(dir, "jetstream", "$G", "streams", "S", "msgs")
	must.Do(os.MkdirAll(folder, 0o700))
	wantWritten := map[string]bool{"8.blk": false, "9.blk": true, "10.blk": true, "11.blk": true, "index.db": false}
	content := func(name string) []byte { return bytes.Repeat(fmt.Appendf(nil, "%8s", name), tailBytes/3/8) }
	long := time.Unix(1e9, 0)
	for name := range wantWritten {
		must.Do(os.WriteFile(filepath.Join(folder, name), content(name), 0o600))
		must.Do(os.Chtimes(filepath.Join(folder, name), long, long))
	}
	must.Do(secureTails(dir))
	for name, want := range wantWritten {
		path := filepath.Join(folder, name)
		if written := must.Get(os.Stat(path)).ModTime().After(long); written != want {
			t.Errorf("%s written again: %v", name, written)
		}
		if !bytes.Equal(must.Get(os.ReadFile(path)), content(name)) {
			t.Errorf("%s has changed", name)
		}
	}
}
