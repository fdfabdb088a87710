package eventlog

import (
	"context"
	"fmt"
	"time"
)

const (
	// diskPoll is how long a write waits for its answer before the disk is looked at.
	diskPoll = 100 * time.Millisecond
	// fullFor is how long NATS's word that it is full stands. Whoever wants the lease hears it again sooner.
	fullFor = time.Second
)

// Refusal returns why an append is known to be pointless now, or nil. It asks nobody, so it costs nothing.
func (l *Log) Refusal() error {
	if fault := l.diskFault.Load(); fault != nil {
		return *fault
	}
	if full := l.full.Load(); full != nil && time.Since(full.at) < fullFor {
		return full.err
	}
	if cause := l.halted.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Halt has [Log.Refusal] and [Log.Check] return cause from now on.
func (l *Log) Halt(cause error) { l.halted.CompareAndSwap(nil, &cause) }

// Suspicion receives a value after a reader has failed to follow a copy of the log.
func (l *Log) Suspicion() <-chan struct{} { return l.suspicion }

func (l *Log) noteDamagedRead() {
	l.damagedReads.Add(1)
	select {
	case l.suspicion <- struct{}{}:
	default:
	}
}

// noteFull remembers that NATS has refused a write for lack of room, and returns an [ErrFull].
func (l *Log) noteFull(refusal error) error {
	err := fmt.Errorf("%w: %v", ErrFull, refusal)
	l.full.Store(&failure{err, time.Now()})
	return err
}

// checkDisk returns an [ErrFull] if the embedded NATS has failed to write the
// log or the leases. That lasts until it restarts.
func (l *Log) checkDisk() error {
	if l.writeFault != nil && l.diskFault.Load() == nil {
		if cause := l.writeFault(l.name, LeaseStream(l.namespace)); cause != nil {
			err := fmt.Errorf("%w: %v", ErrFull, cause)
			l.diskFault.Store(&err)
		}
	}
	if fault := l.diskFault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// writeContext bounds the wait for the answer to a write. It also ends when
// that write is found to have failed on disk, since NATS then never answers.
func (l *Log) writeContext(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	if l.writeFault == nil {
		return ctx, cancel
	}
	watch := time.AfterFunc(diskPoll, func() {
		for l.checkDisk() == nil && l.pause(ctx, diskPoll) == nil {
		}
		cancel()
	})
	return ctx, func() { watch.Stop(); cancel() }
}
