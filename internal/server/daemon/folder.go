package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/partledger/partledger/events"
)

// lockFolder creates and locks the data folder. Two servers on one NATS store
// would lose writes, and NATS does not lock it.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data folder: %w; choose another with --data", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w; choose another with --data", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is locked by another ledgerd; stop that one, or choose another folder with --data", dir)
	}
	return lock, nil
}

// serverName names this server to its rivals for a lease. It stays the same
// across restarts, so that a server need not wait out its own old lease; the
// host and path keep a copied folder from passing for the original.
func serverName(dir string) (string, error) {
	path := filepath.Join(dir, "server-id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(events.NewID())
		err = os.WriteFile(path, id, 0o600)
	}
	host, noHost := os.Hostname()
	absolute, noPath := filepath.Abs(dir)
	return host + "-" + events.Hash(append(id, absolute...))[:12], errors.Join(err, noHost, noPath)
}
