package projections

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

const (
	// largeBatch is tried first; a server that refuses it gets standardBatch, its default limit.
	largeBatch    = 10_000
	standardBatch = 1000
	// sharedLag is how far a view may be behind the furthest one and still share its reading of the log.
	sharedLag = 50_000
)

// Log is the ledger's commits.
type Log interface {
	// Follow passes apply each commit after from, in order, until ctx ends or either fails.
	Follow(ctx context.Context, from events.Head, apply func([]*events.Commit) error) error
	// End returns the head of the last commit.
	End(ctx context.Context) (events.Head, error)
	// Replicas is how many copies the log has. A new view gets as many.
	Replicas() int
}

// Lease chooses the active projector. It saves work; the views are safe without it.
type Lease interface {
	// Acquire waits until the lease is held.
	Acquire(ctx context.Context) error
	// Lost is closed once the lease is no longer held.
	Lost() <-chan struct{}
	// Release gives the lease up.
	Release()
}

// Config connects a projector to its ledger.
type Config struct {
	// Conn is best a connection of its own, where no append waits behind a batch.
	Conn *nats.Conn
	// Namespace defaults to [events.DefaultNamespace].
	Namespace events.Namespace
	Log       Log
	Lease     Lease
	// Registerer, if set, gets the projector's metrics.
	Registerer prometheus.Registerer
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Projector keeps the views while it holds the lease, and otherwise stands by.
type Projector struct {
	config     Config
	js         jetstream.JetStream
	batchLimit int
	// stopGrace is how long a stopping projector waits for the answer to a batch that it has sent.
	stopGrace time.Duration

	active    atomic.Bool
	positions map[View]*atomic.Uint64
	restarts  atomic.Uint64
	// stuck is why the views are not being kept.
	stuck atomic.Pointer[error]
}

// New makes a projector, which does nothing until it is run.
func New(config Config) (*Projector, error) {
	js, err := jetstream.New(config.Conn, jetstream.WithDefaultTimeout(2*requestTimeout))
	if err != nil {
		return nil, err
	}
	config.Namespace = cmp.Or(config.Namespace, events.DefaultNamespace)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	p := &Projector{config: config, js: js, batchLimit: largeBatch, stopGrace: 2 * time.Second, positions: map[View]*atomic.Uint64{}}
	for _, view := range Views {
		p.positions[view] = new(atomic.Uint64)
	}
	if config.Registerer != nil {
		return p, config.Registerer.Register(collector{p})
	}
	return p, nil
}

// Position is the last event that this projector knows the view to show.
func (p *Projector) Position(view View) uint64 { return p.positions[view].Load() }

// Check returns why the views are not being kept. A standby has no fault.
func (p *Projector) Check() error {
	if err := p.stuck.Load(); err != nil {
		return *err
	}
	return nil
}

// CreateViews makes the views that do not exist, so that clients can open
// them before the projector has begun.
func (p *Projector) CreateViews(ctx context.Context) error {
	_, err := p.open(ctx)
	return err
}

// Run keeps the views until ctx ends, and then returns nil. It outlasts every
// failure but a closed connection; [Projector.Check] tells of those that persist.
func (p *Projector) Run(ctx context.Context) error {
	defer p.config.Lease.Release()
	for {
		if err := p.config.Lease.Acquire(ctx); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		p.config.Logger.Debug("the projector is active")
		p.serveTerm(ctx)
	}
}

// serveTerm starts again from the stored checkpoints after each failure,
// until the lease is lost.
func (p *Projector) serveTerm(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lost := p.config.Lease.Lost()
	go func() {
		select {
		case <-lost:
			cancel()
		case <-ctx.Done():
		}
	}()
	p.active.Store(true)
	defer p.active.Store(false)
	defer p.stuck.Store(nil)

	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	for wait := shortest; ctx.Err() == nil; wait = min(2*wait, longest) {
		// A fault has passed once the views have been kept for a while without one.
		recovered := time.AfterFunc(3*idleCheck, func() { p.stuck.Store(nil) })
		err := p.keepViews(ctx)
		if !recovered.Stop() {
			wait = shortest
		}
		if ctx.Err() != nil {
			return
		}
		p.report(err, wait > 8*shortest)
		_ = retry.Sleep(ctx, wait) // The loop's condition sees the end of ctx.
	}
}

func (p *Projector) report(err error, persists bool) {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == codeBatchTooLarge {
		p.batchLimit = max(min(standardBatch, p.batchLimit/2), 2*maxChanges)
		return
	}
	p.restarts.Add(1)
	if errors.Is(err, events.ErrChain) {
		err, persists = fmt.Errorf("%w; if the log is sound and a view is not, run `projector rebuild VIEW`", err), true
	}
	if !persists {
		p.config.Logger.Warn("the projector resumes from its checkpoints", "error", err)
	} else if before := p.stuck.Swap(&err); before == nil || (*before).Error() != err.Error() {
		p.config.Logger.Error("the projector cannot keep the views", "error", err)
	}
}

func (p *Projector) open(ctx context.Context) ([]*store, error) {
	stores := make([]*store, len(Views))
	for i, view := range Views {
		var err error
		if stores[i], err = p.openStore(ctx, view); err != nil {
			return nil, err
		}
	}
	return stores, nil
}

// keepViews runs until something fails. A view that is being rebuilt reads
// the log by itself, so that it holds no other up.
func (p *Projector) keepViews(ctx context.Context) error {
	stores, err := p.open(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(stores, func(a, b *store) int { return cmp.Compare(a.saved.After.Commits, b.saved.After.Commits) })
	furthest := stores[len(stores)-1].saved
	var behind, current []*keeper
	for _, store := range stores {
		keeper := newKeeper(store, p.batchLimit, p.positions[store.view])
		if store.saved.Position+sharedLag < furthest.Position {
			behind = append(behind, keeper)
		} else {
			current = append(current, keeper)
		}
	}
	if err := p.checkOrigin(ctx, stores); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, keepers := range [][]*keeper{behind, current} {
		if len(keepers) == 0 {
			continue
		}
		from := keepers[0].store.saved.After
		group.Go(func() error { return p.follow(ctx, from, keepers) })
		for _, keeper := range keepers {
			group.Go(func() error { return keeper.run(ctx) })
		}
	}
	return group.Wait()
}

// checkOrigin refuses views that were made from another log, or a longer one.
func (p *Projector) checkOrigin(ctx context.Context, stores []*store) error {
	end, err := p.config.Log.End(ctx)
	if err != nil {
		return err
	}
	for _, s := range stores {
		if ledger := s.saved.After.Ledger; s.saved.Position > end.Position || ledger != "" && ledger != end.Ledger {
			return fmt.Errorf("%w: %s shows position %d of ledger %q, but the log ends at position %d of ledger %q",
				events.ErrChain, s.view.Name(s.namespace), s.saved.Position, ledger, end.Position, end.Ledger)
		}
	}
	return nil
}

func (p *Projector) follow(ctx context.Context, from events.Head, keepers []*keeper) error {
	return p.config.Log.Follow(ctx, from, func(commits []*events.Commit) error {
		for _, keeper := range keepers {
			select {
			case keeper.commits <- commits:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
}
