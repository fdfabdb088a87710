//go:build slow

package files_test

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/internal/test/must"
)

// This is slow because a listing waits a second for a description that has been replaced.
func TestAnUploadSurvivesAReclaimBesideIt(t *testing.T) {
	f := start(t)
	for round := range 40 {
		content := fmt.Sprint("round ", round)
		file := f.upload(content)
		cutoff := time.Now()
		var reclaim errgroup.Group
		reclaim.Go(func() error {
			_, err := f.Files.Reclaim(t.Context(), files.Reclaim{Read: f.Ledger.Read, UploadedBefore: cutoff})
			return err
		})
		f.upload(content)
		if must.Do(reclaim.Wait()); !f.has(file) {
			t.Fatalf("round %d lost its file", round)
		}
	}
}
