package pace_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/partledger/partledger/internal/pace"
)

// work stands for so many steps of 100 µs, on the test's fake clock.
func work(ctx context.Context, steps int) error {
	for range steps {
		time.Sleep(100 * time.Microsecond)
		if err := pace.Pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

func TestReadsDivideTheShareEqually(t *testing.T) {
	for _, c := range []struct{ share, reads, seconds int }{{1, 1, 1}, {2, 2, 1}, {1, 7, 7}, {2, 8, 4}} {
		synctest.Test(t, func(t *testing.T) {
			share, began := pace.NewShare(c.share), time.Now()
			var reads sync.WaitGroup
			for range c.reads {
				reads.Go(func() {
					err := work(share.Join(t.Context()), 10_000)
					if took, want := time.Since(began), time.Duration(c.seconds)*time.Second; err != nil || took > want || took < want*98/100 {
						t.Errorf("%+v: a second of work took %v: %v", c, took, err)
					}
				})
			}
			reads.Wait()
		})
	}
}

func TestShortReadsPassLongOnesWhichEndWithTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := pace.NewShare(1)
		ctx, leave := context.WithCancel(t.Context())
		var long sync.WaitGroup
		for range 7 {
			long.Go(func() {
				if err := work(share.Join(ctx), 1e9); !errors.Is(err, context.Canceled) {
					t.Errorf("a long read ended with %v", err)
				}
			})
		}
		time.Sleep(time.Second)
		began := time.Now()
		if err := errors.Join(work(share.Join(ctx), 9), work(ctx, 91)); err != nil || time.Since(began) != 10*time.Millisecond {
			t.Errorf("a short read and work outside the share took %v: %v", time.Since(began), err)
		}
		leave()
		long.Wait()
	})
}
