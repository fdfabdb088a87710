package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// ErrStartAgain is what [Daemon.Failed] yields when closing it and starting another is the remedy.
var ErrStartAgain = errors.New("the disk takes writes again, and NATS has to reopen its streams")

const (
	diskCheck = 2 * time.Second
	// roomToStart is what must be free, so that the disk is not full again at once.
	roomToStart = 32 << 20
)

// watchDisk waits until a write of the embedded NATS has failed, and then until the disk has room.
func (d *Daemon) watchDisk(ctx context.Context) error {
	for ticks := time.Tick(diskCheck); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if d.broker.WriteFault() != nil && tryWrite(d.config.Data) == nil {
			return ErrStartAgain
		}
	}
}

func tryWrite(dir string) error {
	file, err := os.Create(filepath.Join(dir, "room"))
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, roomToStart))
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}
