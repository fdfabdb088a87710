package brokertest

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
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
