package brokertest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
)

// Damage flips a bit of the stored message that holds text, as a failing disk
// might. The server must be stopped, and the message in a block that it has
// not compressed yet. Damage reports whether it found one.
func Damage(t testing.TB, dir, stream, text string) bool {
	t.Helper()
	blocks, _ := filepath.Glob(filepath.Join(dir, "jetstream", "*", "streams", stream, "msgs", "*.blk"))
	for _, block := range blocks {
		data, err := os.ReadFile(block)
		if err != nil {
			t.Fatal(err)
		}
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			data[at] ^= 1
			if err := os.WriteFile(block, data, 0o600); err != nil {
				t.Fatal(err)
			}
			return true
		}
	}
	return false
}

// FlippedBit is the bit of a byte that [FlipBit] changes.
const FlippedBit = 0x10

// FlipBit flips one bit of a file in place, at this share of its length. A server may have the file open.
func FlipBit(t testing.TB, path string, share float64) {
	t.Helper()
	content := must.Get(os.ReadFile(path))
	at := int(share * float64(len(content)))
	file := must.Get(os.OpenFile(path, os.O_WRONLY, 0))
	_, err := file.WriteAt([]byte{content[at] ^ FlippedBit}, int64(at))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		t.Fatal(err)
	}
}
