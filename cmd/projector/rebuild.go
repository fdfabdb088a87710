package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/projections"
)

// rebuild deletes a view and waits until it has been made again. It stands by
// as a projector meanwhile, and so does the work itself if no other is running.
func rebuild(ctx context.Context, nc *nats.Conn, o options, stdout io.Writer) error {
	log, projector, err := connect(ctx, nc, o.ledger, nil)
	if err != nil {
		return err
	}
	end, err := log.End(ctx)
	if err != nil {
		return err
	}
	if err := projector.Discard(ctx, o.rebuild, o.dropConsumers); errors.Is(err, projections.ErrConsumers) {
		return fmt.Errorf("%w; note where they stand, and add --drop-consumers", err)
	} else if err != nil {
		return err
	}
	name := o.rebuild.Name(o.ledger)
	_, _ = fmt.Fprintf(stdout, "deleted %s; replaying %d events\n", name, end.Position)

	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- projector.Run(ctx) }()
	err = projector.Await(ctx, o.rebuild, end.Position)
	cancel()
	if err := errors.Join(err, <-stopped); err != nil {
		return fmt.Errorf("%s is not whole yet; any running projector will finish it: %w", name, err)
	}
	_, err = fmt.Fprintf(stdout, "rebuilt %s up to position %d\n", name, end.Position)
	return err
}
