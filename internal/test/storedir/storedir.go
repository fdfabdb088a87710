// Package storedir gives tests a folder for a NATS server that runs in their own process.
package storedir

import (
	"os"
	"testing"
	"time"
)

// New is like [testing.T.TempDir], but tries again if the folder cannot be removed at once.
// The shutdown of NATS does not wait for all its goroutines, so one may still be making a file.
func New(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "partledger-store")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if err := os.RemoveAll(dir); err == nil {
				return
			} else if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	})
	return dir
}
