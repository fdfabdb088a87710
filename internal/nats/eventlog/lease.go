package eventlog

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
)

// A holder counts from before it sent its renewal, and a rival from after it
// first saw that renewal, each on its own monotonic clock. So the holder has
// let go before the rival may begin, whatever the time of day on either.
const (
	leaseRenewal  = 500 * time.Millisecond
	leaseTerm     = 2750 * time.Millisecond
	leaseTakeover = 3 * time.Second
	leasePoll     = 100 * time.Millisecond
	leaseTimeout  = time.Second
	// Once nobody has renewed for leaseStranded, another server is tried every leaseReconnect.
	leaseStranded  = 4 * time.Second
	leaseReconnect = 2 * time.Second
)

// Lease chooses one process for a role. Writes are fenced whoever holds it; it
// spares rivals from colliding, and lets the holder answer reads by itself.
//
// Call Acquire and Release from one goroutine; Held and Lost from any.
type Lease struct {
	log     *Log
	stream  jetstream.Stream
	subject string
	self    leaseRecord

	epoch time.Time
	// until is when the lease lapses, as time since epoch.
	until atomic.Int64

	mu   sync.Mutex
	lost chan struct{}
	stop context.CancelFunc
	// sequence is that of this process's latest record.
	sequence uint64
	// lastChange is when the record was last known to change.
	lastChange time.Time
}

// leaseRecord is the last message on a role's subject. It is empty once released.
type leaseRecord struct {
	Holder string `json:"holder,omitzero"`
	// Process tells a holder from its own successor.
	Process string `json:"process,omitzero"`
}

// Lease prepares to contend for a role. No two running processes may give the
// same holder; one that restarts under its old name need not wait.
func (l *Log) Lease(ctx context.Context, role, holder string) (*Lease, error) {
	stream, err := l.ensureLeases(ctx)
	if err != nil {
		return nil, err
	}
	lease := &Lease{
		log: l, stream: stream, subject: l.namespace.Subject("lease." + events.Token(role)),
		self: leaseRecord{Holder: holder, Process: events.NewID()}, epoch: time.Now(), lost: make(chan struct{}), stop: func() {},
	}
	close(lease.lost)
	return lease, nil
}

// LeaseStream names the stream that holds the leases.
func LeaseStream(namespace events.Namespace) string { return namespace.Store("LEASES") }

func (l *Log) ensureLeases(ctx context.Context) (jetstream.Stream, error) {
	return l.Companion(ctx, jetstream.StreamConfig{
		Name: LeaseStream(l.namespace), Description: "Who holds each of the ledger's roles.",
		Subjects: []string{l.namespace.Subject("lease.*")}, MaxMsgsPerSubject: 1,
		Storage: jetstream.FileStorage, Replicas: l.replicas, DenyDelete: true, DenyPurge: true,
	})
}

// Held reports whether nobody else can have the lease yet. It only reads the clock.
func (l *Lease) Held() bool { return l.remaining() > 0 }

func (l *Lease) remaining() time.Duration { return time.Duration(l.until.Load()) - time.Since(l.epoch) }

// Lost is closed when the term that the latest Acquire began is over.
func (l *Lease) Lost() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost
}

// Acquire waits for the lease, which then renews itself, whatever becomes of
// ctx, until it is lost or released.
func (l *Lease) Acquire(ctx context.Context) error {
	l.endTerm()
	l.lastChange = cmp.Or(l.lastChange, time.Now())
	seen := l.sequence
	since, existed := time.Now(), time.Now()
	for {
		record, sequence, err := l.read(ctx)
		if err == nil {
			if sequence != seen {
				seen, since, l.lastChange = sequence, time.Now(), time.Now()
			}
			free := record.Holder == "" || record.Holder == l.self.Holder || time.Since(since) >= leaseTakeover
			if free {
				if err = l.claim(ctx, sequence); err == nil {
					l.beginTerm()
					return nil
				}
			}
		}
		if err != nil && !IsConflict(err) {
			l.log.warnOfDelay(ctx, "waiting for NATS to grant the lease "+l.subject, err)
		}
		// A deleted stream is made again once every lease that it held has lapsed.
		if !errors.Is(err, jetstream.ErrStreamNotFound) {
			existed = time.Now()
		} else if time.Since(existed) >= leaseTakeover {
			_, _ = l.log.ensureLeases(ctx) // The next read tells.
		}
		l.reconnectIfStranded()
		if err := l.log.pause(ctx, leasePoll); err != nil {
			return err
		}
	}
}

// reconnectIfStranded leaves a server that may be cut off from its peers. Such a
// server answers pings, so the connection would stay with it for good.
func (l *Lease) reconnectIfStranded() {
	nc := l.log.nc
	if time.Since(l.lastChange) > leaseStranded && nc.IsConnected() && len(nc.Servers()) > 1 {
		l.lastChange = time.Now().Add(leaseReconnect - leaseStranded)
		_ = nc.ForceReconnect() // It fails only on a closed connection.
	}
}

// Release gives the lease up, so that a rival need not wait for it to lapse.
func (l *Lease) Release() {
	l.endTerm()
	if l.sequence == 0 {
		return
	}
	// If this fails the lease lapses, a little later.
	ctx := context.Background()
	if record, sequence, err := l.read(ctx); err == nil && record == l.self {
		_, _ = l.write(ctx, leaseRecord{}, sequence)
	}
	l.sequence = 0
}

func (l *Lease) beginTerm() {
	ctx, stop := context.WithCancel(context.Background())
	lost := make(chan struct{})
	l.mu.Lock()
	l.lost, l.stop = lost, stop
	l.mu.Unlock()
	go func() {
		l.renew(ctx)
		l.until.Store(0)
		close(lost)
	}()
}

func (l *Lease) endTerm() {
	l.stop()
	<-l.Lost()
}

// renew returns when the lease has lapsed or been taken, or ctx ends.
func (l *Lease) renew(ctx context.Context) {
	for wait := leaseRenewal; l.log.pause(ctx, wait) == nil; {
		// Even after a long stall, a renewal that lands proves that nobody took over.
		err := l.claim(ctx, l.sequence)
		if IsConflict(err) {
			// A renewal that timed out may have landed.
			record, sequence, readErr := l.read(ctx)
			if readErr == nil && record != l.self {
				return
			}
			if readErr == nil {
				err = l.claim(ctx, sequence)
			}
		}
		if wait = leaseRenewal; err != nil {
			wait = retryPause
		}
		if !l.Held() {
			return
		}
	}
}

// claim replaces the record at the given sequence with this process's own.
func (l *Lease) claim(ctx context.Context, replaces uint64) error {
	sent := time.Since(l.epoch)
	sequence, err := l.write(ctx, l.self, replaces)
	if err == nil {
		l.sequence = sequence
		l.until.Store(int64(sent + leaseTerm))
	}
	if err == nil || isFull(err) {
		l.lastChange = time.Now()
	}
	if isFull(err) {
		return l.log.noteFull(err)
	}
	return err
}

func (l *Lease) write(ctx context.Context, record leaseRecord, replaces uint64) (uint64, error) {
	// A holder that cannot append would only begin one term after another.
	if fault := l.log.diskFault.Load(); fault != nil {
		return 0, *fault
	}
	ctx, cancel := l.log.writeContext(ctx, leaseTimeout)
	defer cancel()
	data, err := json.Marshal(record)
	if err != nil {
		return 0, err
	}
	return PublishOnce(ctx, l.log.nc, &nats.Msg{Subject: l.subject, Data: data, Header: nats.Header{
		jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(replaces, 10)},
	}})
}

// read may return an old record, which then fails to be replaced.
func (l *Lease) read(ctx context.Context) (record leaseRecord, sequence uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	msg, err := l.stream.GetLastMsgForSubject(ctx, l.subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return record, 0, nil
	}
	if err != nil {
		return record, 0, err
	}
	if json.Unmarshal(msg.Data, &record) != nil {
		record.Holder = "unreadable"
	}
	return record, msg.Sequence, nil
}
