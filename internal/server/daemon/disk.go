package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const (
	diskCheck = 2 * time.Second
	// roomToStart is what must be free, so that the disk is not full again at once.
	roomToStart = 32 << 20
)

// watchDisk waits until a write of the embedded NATS has failed, and then until the disk has room.
func (d *Daemon) watchDisk(ctx context.Context) error {
	for retry.Sleep(ctx, diskCheck) == nil {
		if fault := d.broker.WriteFault(); fault != nil && d.awaitRoom(ctx) == nil {
			return fmt.Errorf("%w: the disk takes writes again after %v, and NATS has to reopen its streams", ErrStartAgain, fault)
		}
	}
	return nil
}

// awaitRoom returns once the data folder takes a large write, or ctx ends.
func (d *Daemon) awaitRoom(ctx context.Context) error {
	logging := rate.Sometimes{Interval: time.Minute}
	for {
		err := tryWrite(d.config.Data)
		if err == nil {
			return nil
		}
		logging.Do(func() {
			d.config.Logger.Error("waiting for room on the disk, to start again", "needed", events.FormatBytes(roomToStart), "cause", err)
		})
		if err := retry.Sleep(ctx, diskCheck); err != nil {
			return err
		}
	}
}

func tryWrite(dir string) error {
	file, err := os.Create(filepath.Join(dir, "room"))
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, roomToStart))
	// Two callers may share the file, so one of them may find it gone.
	return errors.Join(err, file.Sync(), file.Close(), os.RemoveAll(file.Name()))
}
