// Package broker provides NATS: a server embedded in this process, or a
// connection to outside ones.
package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

const serverName = "ledgerd"

// Config describes the embedded server.
type Config struct {
	// Dir holds the streams. The store has no lock of its own, and two servers
	// on one folder lose writes: the caller must lock it.
	Dir string
	// Listen is host:port, where anyone may do anything; port 0 takes any free
	// one. Without it, other processes get in only through the gate.
	Listen string
	// MaxStoreBytes is where writes start to be refused. The default is 75% of the free disk.
	MaxStoreBytes int64
	// Logger gets the server's warnings and errors, and its notices at debug
	// level. The default discards them.
	Logger *slog.Logger
	// Damaged, if set, is called just before the server cuts a damaged block of a stream short.
	Damaged func(stream string, cause error)
}

// Broker is an embedded NATS server with JetStream. It syncs every write to
// disk before acknowledging it.
type Broker struct {
	server  *server.Server
	folders *folderSyncer
}

// Start returns once the server has recovered its streams and accepts clients.
func Start(config Config) (*Broker, error) {
	broker, err := startServer(config)
	if err != nil {
		return nil, err
	}
	// Only the server's own recovery shows which block of each stream is the last.
	if blocks := compressedLastBlocks(config.Dir); len(blocks) > 0 {
		broker.Close()
		for stream, block := range blocks {
			if err := stream.Decompress(block); err != nil {
				return nil, fmt.Errorf("prepare %s for writing: %w", stream.Path(block), err)
			}
		}
		if broker, err = startServer(config); err != nil {
			return nil, err
		}
	}
	if err := broker.folders.syncAll(); err != nil {
		broker.Close()
		return nil, fmt.Errorf("sync the folders of NATS: %w", err)
	}
	return broker, nil
}

func startServer(config Config) (*Broker, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	if err := secureTails(config.Dir); err != nil {
		return nil, fmt.Errorf("put the last writes to NATS on disk: %w", err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := newServerLog(config)
	s.SetLogger(log, false, false)
	s.Start()
	broker := &Broker{server: s, folders: &folderSyncer{root: filepath.Clean(config.Dir), syncFolder: streamfile.SyncFolder}}
	for !s.ReadyForConnections(50 * time.Millisecond) {
		if err := log.failure(); err != nil {
			broker.Close()
			if _, ok := errors.AsType[*net.OpError](err); ok {
				return nil, fmt.Errorf("NATS cannot listen on %s: %w; choose another address with --nats-listen, or use a running server with --nats URL", config.Listen, err)
			}
			return nil, fmt.Errorf("start NATS in %s: %w", config.Dir, err)
		}
	}
	return broker, nil
}

func (c Config) options() (*server.Options, error) {
	options := &server.Options{
		ServerName: serverName, DontListen: c.Listen == "", NoSigs: true,
		JetStream: true, StoreDir: c.Dir, SyncAlways: true, JetStreamMaxStore: c.MaxStoreBytes,
		JetStreamLimits: server.JSLimitOpts{
			// Larger batches let a busy projector spread their fixed cost.
			MaxBatchSize: 10_000,
			// The gate stops clients far below this, so the ledger's own consumers always fit.
			DefaultMaxConsumers: 10_000,
		},
	}
	if options.DontListen {
		return options, nil
	}
	host, portText, err := net.SplitHostPort(c.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("--nats-listen %q is not host:port, such as 127.0.0.1:4222", c.Listen)
	}
	if options.Host, options.Port = host, int(port); port == 0 {
		options.Port = server.RANDOM_PORT
	}
	return options, nil
}

// URL is where other processes reach the server.
func (b *Broker) URL() string { return b.server.ClientURL() }

// Connect makes a connection that bypasses the network. Its replies come to
// subjects that no token may subscribe to.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(append(resilient(), nats.InProcessServer(b), nats.CustomInboxPrefix("_LEDGERD")), options...)...)
}

// InProcessConn implements [nats.InProcessConnProvider]. The gate's clients come this way too.
func (b *Broker) InProcessConn() (net.Conn, error) {
	conn, err := b.server.InProcessConn()
	return &syncedConn{Conn: conn, syncer: b.folders}, err
}

// WriteFault returns the failed write, as to a full disk, of one of these
// streams or, with none named, of any. NATS gives such a stream's publishers no
// answer at all, and takes nothing more into it until it restarts.
func (b *Broker) WriteFault(streams ...string) error {
	if failure := b.folders.failure.Load(); failure != nil {
		return *failure
	}
	for _, fault := range b.server.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if _, cause, failed := strings.Cut(fault.Error, "write error: "); failed && (streams == nil || slices.Contains(streams, fault.Stream)) {
			return errors.New(cause)
		}
	}
	return nil
}

// Close stops the server, and returns once its streams are closed.
func (b *Broker) Close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}
