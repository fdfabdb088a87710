// Package eventlog keeps a ledger's commits in a JetStream stream: fenced
// appends, verified reads, and the leases that choose who writes.
//
// Each message is one commit, so a Head's Commits is a stream sequence. The
// hash chain is trusted above anything that NATS reports.
package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const (
	// attemptTimeout is how long one request to NATS may take before it is sent again.
	attemptTimeout = 2 * time.Second
	retryPause     = 50 * time.Millisecond
	warnInterval   = 10 * time.Second
)

// Config chooses a ledger's log.
type Config struct {
	// Namespace defaults to [events.DefaultNamespace].
	Namespace events.Namespace
	// Replicas is how many copies a new log gets. The default is 3 where the
	// cluster can hold them, else 1. An existing log keeps its own number.
	Replicas int
	// Existing refuses to create the log, for programs that only read it.
	Existing bool
	// WriteFault, if set, tells of a write that failed in one of some streams, which NATS tells no client.
	WriteFault func(streams ...string) error
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Log is one ledger's stream of commits. It is safe for concurrent use.
type Log struct {
	nc        *nats.Conn
	js        jetstream.JetStream
	namespace events.Namespace
	name      string
	subject   string
	replicas  int
	clustered bool
	logger    *slog.Logger
	// writeFault may be nil.
	writeFault func(streams ...string) error
	// stream only reads messages: asking it for information is not safe for concurrent use.
	stream jetstream.Stream
	// failing is why the latest append did not land, until one does.
	failing atomic.Pointer[failure]
	// full, diskFault and halted are the causes of [Log.Refusal].
	full              atomic.Pointer[failure]
	diskFault, halted atomic.Pointer[error]
	suspicion         chan struct{}
	// listeners is the set of followers' queues.
	listeners    sync.Map
	damagedReads atomic.Uint64
	// warned is when a delay was last logged.
	warned atomic.Pointer[time.Time]
}

type failure struct {
	err error
	at  time.Time
}

// Open creates the log, or checks the one that exists. It refuses a log whose
// settings could discard events.
func Open(ctx context.Context, nc *nats.Conn, config Config) (*Log, error) {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(attemptTimeout))
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(config.Namespace, events.DefaultNamespace)
	l := &Log{
		nc: nc, js: js, namespace: namespace, name: namespace.Store("EVENTS"), subject: namespace.Subject("log"),
		logger: cmp.Or(config.Logger, slog.Default()), writeFault: config.WriteFault, suspicion: make(chan struct{}, 1),
	}
	// A connection that is down names no cluster, which must not pass for a lone server.
	for l.clustered = nc.ConnectedClusterName() != ""; !l.clustered && !nc.IsConnected(); l.clustered = nc.ConnectedClusterName() != "" {
		l.warnOfDelay(ctx, "waiting for a connection to NATS", nc.LastError())
		if err := l.pause(ctx, retryPause); err != nil {
			return nil, err
		}
	}
	if err := checkServer(nc); err != nil {
		return nil, err
	}
	if l.stream, err = l.ensure(ctx, l.settings(config.Replicas), !config.Existing); err != nil {
		return nil, err
	}
	settings := l.stream.CachedInfo().Config
	l.replicas = settings.Replicas
	return l, l.checkSettings(settings)
}

// Replicas is how many copies of the log NATS keeps.
func (l *Log) Replicas() int { return l.replicas }

// End returns the head of the last commit, as the log's leader has it. Only
// following the log shows that the chain leads there.
func (l *Log) End(ctx context.Context) (events.Head, error) {
	info, err := l.info(ctx)
	if err != nil || info.State.LastSeq == 0 {
		return events.Head{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	last, err := l.stream.GetMsg(ctx, info.State.LastSeq)
	if err != nil {
		return events.Head{}, fmt.Errorf("read the last commit of %s: %w", l.name, err)
	}
	return events.HeadOf(last.Sequence, last.Data)
}

// Check returns why an append could not succeed now, or should not be made.
func (l *Log) Check(ctx context.Context) error {
	if err := cmp.Or(l.checkDisk(), l.Refusal()); err != nil {
		return err
	}
	info, err := l.info(ctx)
	if err != nil {
		return err
	}
	if err := l.checkSettings(info.Config); err != nil {
		return err
	}
	if lost := info.State.LastSeq - info.State.Msgs; lost > 0 && l.replicas == 1 {
		return fmt.Errorf("stream %s has lost %d of its %d commits", l.name, lost, info.State.LastSeq)
	}
	// An unready server gets no more writes to prove itself with, so a failure lapses.
	if failed := l.failing.Load(); failed != nil && time.Since(failed.at) < 10*time.Second {
		return failed.err
	}
	return l.probe(ctx)
}

// info asks the stream's leader for its state.
func (l *Log) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, l.name)
	if err != nil {
		return nil, fmt.Errorf("read stream %s: %w", l.name, err)
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && !hasQuorum(info) {
		return nil, fmt.Errorf("stream %s: %w", l.name, errNoLeader)
	}
	return info, nil
}

// hasQuorum tells a real leader from one that was cut off, which goes on
// answering with an old state. Replicas wait 4 s before electing another, so
// a leader that has heard from most of them since is still the only one.
func hasQuorum(info *jetstream.StreamInfo) bool {
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return false
	}
	votes := 1
	for _, peer := range info.Cluster.Replicas {
		if inTouch(peer) {
			votes++
		}
	}
	return votes > info.Config.Replicas/2
}

func inTouch(peer *jetstream.PeerInfo) bool {
	return !peer.Offline && peer.Active > 0 && peer.Active < 3*time.Second
}

// reach returns the stream's last sequence, waiting out passing failures. A
// stream that ends before head, or is gone, is an [events.ErrChain].
func (l *Log) reach(ctx context.Context, head events.Head) (uint64, error) {
	// A cluster that is starting or changing leaders may say either for a moment.
	grace := time.Duration(0)
	if l.clustered {
		grace = 15 * time.Second
	}
	var doubted time.Time
	for {
		info, err := l.info(ctx)
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			err = fmt.Errorf("%w: stream %s has been deleted", events.ErrChain, l.name)
		case err != nil:
			doubted = time.Time{}
		case info.State.LastSeq < head.Commits:
			err = fmt.Errorf("%w: stream %s ends at commit %d, but commit %d (position %d) has been read from it; it has lost events, or is another ledger's",
				events.ErrChain, l.name, info.State.LastSeq, head.Commits, head.Position)
		default:
			return info.State.LastSeq, nil
		}
		if errors.Is(err, events.ErrChain) {
			if doubted = cmp.Or(doubted, time.Now()); time.Since(doubted) >= grace {
				return 0, err
			}
		}
		l.warnOfDelay(ctx, "waiting for the log's leader", err)
		if stop := l.pause(ctx, retryPause); stop != nil {
			return 0, fmt.Errorf("%w (%v)", stop, err)
		}
	}
}

// pause waits before another attempt, or says why there should be none.
func (l *Log) pause(ctx context.Context, wait time.Duration) error {
	if l.nc.IsClosed() {
		return nats.ErrConnectionClosed
	}
	return retry.Sleep(ctx, wait)
}

// warnOfDelay logs why the ledger's work is held up, at most once in warnInterval.
func (l *Log) warnOfDelay(ctx context.Context, message string, cause error) {
	last, now := l.warned.Load(), time.Now()
	if ctx.Err() == nil && (last == nil || now.Sub(*last) >= warnInterval) && l.warned.CompareAndSwap(last, &now) {
		l.logger.Warn(message, "stream", l.name, "cause", cause)
	}
}
