package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/partledger/partledger/internal/server/daemon"
)

// salvage writes a backup of a data folder to a new file. It keeps one that
// ends early because commits are lost, and reports the loss as its error.
func salvage(ctx context.Context, config daemon.Config, path string, stdout io.Writer) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("--salvage: %w", err)
	}
	head, loss := daemon.Salvage(ctx, config, file)
	if err := errors.Join(file.Sync(), file.Close()); err != nil || head.Commits == 0 {
		return errors.Join(fmt.Errorf("--salvage: nothing was saved from %s", config.Data), loss, err, os.Remove(path))
	}
	_, _ = fmt.Fprintf(stdout, "%s holds the events up to position %d, without stored files\n", path, head.Position)
	return loss
}
