package eventlog

import (
	"context"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

// The target of a restore is kept beside the leases, where it outlasts every
// server and where a write to it can be guarded by a lease.
func (l *Lease) restoreSubject() string { return l.log.namespace.Subject("lease.restore-target") }

// RestoreTarget returns where the restore under way will end, or the zero head.
func (l *Lease) RestoreTarget(ctx context.Context) (target events.Head, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	msg, err := l.stream.GetLastMsgForSubject(ctx, l.restoreSubject())
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return target, nil
	}
	if err != nil {
		return target, err
	}
	return target, json.Unmarshal(msg.Data, &target)
}

// SetRestoreTarget begins a restore or, with the zero head, ends it. It takes
// effect only while no other process has taken the lease, so whoever takes it
// next and then reads the target sees the last one.
func (l *Lease) SetRestoreTarget(ctx context.Context, target events.Head) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	data, err := json.Marshal(target)
	if err != nil {
		return err
	}
	for {
		record, sequence, err := l.read(ctx)
		if err != nil {
			return err
		}
		if record != l.self {
			return errors.New("the lease was lost")
		}
		_, err = PublishOnce(ctx, l.log.nc, &nats.Msg{Subject: l.restoreSubject(), Data: data, Header: nats.Header{
			jetstream.ExpectedLastSubjSeqHeader:     {strconv.FormatUint(sequence, 10)},
			jetstream.ExpectedLastSubjSeqSubjHeader: {l.subject},
		}})
		// A conflict is usually this process's own renewal.
		if !IsConflict(err) {
			return err
		}
	}
}
