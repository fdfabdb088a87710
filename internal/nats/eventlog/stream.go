package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrNoLog means that the log does not exist, and [Config.Existing] forbade making it.
var ErrNoLog = errors.New("there is no such ledger; start ledgerd first, or check --ledger")

var errNoJetStream = errors.New("JetStream is not enabled")

// Versions of nats-server.
const (
	// OldestVersion is the first with atomic batches.
	OldestVersion = "2.12.0"
	// AdvisedVersion is the first that syncs a stream's folder when it begins a new block.
	AdvisedVersion = "2.15.4"
)

// VersionBefore compares versions such as 2.12.0 by their numbers. A version that it cannot read is not before any.
func VersionBefore(a, b string) bool {
	var x, y [3]int
	_, errA := fmt.Sscanf(a, "%d.%d.%d", &x[0], &x[1], &x[2])
	_, errB := fmt.Sscanf(b, "%d.%d.%d", &y[0], &y[1], &y[2])
	return errA == nil && errB == nil && slices.Compare(x[:], y[:]) < 0
}

// JetStream's error codes, where the client library has no name for them.
const (
	codeAccountFull       jetstream.ErrorCode = 10002
	codeNoPeers           jetstream.ErrorCode = 10005
	codeUnavailable       jetstream.ErrorCode = 10008
	codeServerFull        jetstream.ErrorCode = 10023
	codeWrongLastSequence jetstream.ErrorCode = 10071
	codeStoreFailed       jetstream.ErrorCode = 10077
	codeMaxBytesRequired  jetstream.ErrorCode = 10113
	codeOffline           jetstream.ErrorCode = 10118
	codeSequenceInFlight  jetstream.ErrorCode = 10164
	codeBatchIncomplete   jetstream.ErrorCode = 10176
)

// LeastDuplicateWindow is for streams whose messages carry no id. Each time NATS
// starts it reads the whole window again, which by default is two minutes of writes.
const LeastDuplicateWindow = 100 * time.Millisecond

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// IsConflict reports whether a write was refused because another came first.
func IsConflict(err error) bool { return hasCode(err, codeWrongLastSequence, codeSequenceInFlight) }

func isFull(err error) bool { return hasCode(err, codeServerFull, codeAccountFull, codeStoreFailed) }

// CreateStream creates one of the ledger's streams, and explains a refusal that only an operator can lift.
func CreateStream(ctx context.Context, js jetstream.JetStream, settings jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.CreateStream(ctx, settings)
	if hasCode(err, codeMaxBytesRequired) {
		err = fmt.Errorf("this NATS account has max_bytes_required, and a ledger's streams have no max_bytes because they keep everything; "+
			"turn that setting off, and limit the account with max_file instead: %w", err)
	}
	return stream, err
}

// checkServer refuses a NATS server that cannot hold a ledger.
func checkServer(nc *nats.Conn) error {
	if running := nc.ConnectedServerVersion(); VersionBefore(running, OldestVersion) {
		return fmt.Errorf("NATS is version %s, which has no atomic batches; the oldest that works is %s, and %s or later is advised", running, OldestVersion, AdvisedVersion)
	}
	if nc.MaxPayload() < 1<<20 {
		return fmt.Errorf("NATS takes messages of up to %d bytes, and a commit needs 1 MiB; raise max_payload", nc.MaxPayload())
	}
	return nil
}

func (l *Log) settings(replicas int) jetstream.StreamConfig {
	settings := jetstream.StreamConfig{
		Name: l.name, Description: "The ledger's commits. Only ledgerd writes here.", Subjects: []string{l.subject},
		Storage: jetstream.FileStorage, Replicas: replicas,
		Discard: jetstream.DiscardNew, DenyDelete: true, DenyPurge: true, AllowAtomicPublish: true, Duplicates: LeastDuplicateWindow,
	}
	// A replica that restarts truncates its last block while NATS compresses it,
	// and then appends to what was compressed, which ruins the block.
	if replicas == 1 || replicas == 0 && !l.clustered {
		settings.Compression = jetstream.S2Compression
	}
	return settings
}

// checkSettings refuses settings under which an acknowledged commit could be
// lost. Denying deletes and purges does not stop anyone from editing the rest.
func (l *Log) checkSettings(c jetstream.StreamConfig) error {
	var faults []string
	for fault, found := range map[string]bool{
		"storage is not file":                         c.Storage != jetstream.FileStorage,
		"retention is not limits":                     c.Retention != jetstream.LimitsPolicy,
		"max_age is set":                              c.MaxAge > 0,
		"max_msgs or max_bytes discards old messages": (c.MaxMsgs > 0 || c.MaxBytes > 0) && c.Discard != jetstream.DiscardNew,
		"max_msgs_per_subject is set":                 c.MaxMsgsPerSubject > 0,
		"max_msg_size is under 1 MiB":                 c.MaxMsgSize > 0 && c.MaxMsgSize < 1<<20,
		"deny_delete or deny_purge is off":            !c.DenyDelete || !c.DenyPurge,
		"allow_rollup_hdrs or allow_msg_ttl is on":    c.AllowRollup || c.AllowMsgTTL,
		"persist_mode is async":                       c.PersistMode == jetstream.AsyncPersistMode,
		"compression is on, which damages replicas":   c.Replicas > 1 && c.Compression != jetstream.NoCompression,
		"allow_atomic is off":                         !c.AllowAtomicPublish,
		"it is sealed, or no_ack is on":               c.Sealed || c.NoAck,
		"it has sources or is a mirror":               len(c.Sources) > 0 || c.Mirror != nil,
		"its subjects are not just " + l.subject:      !slices.Equal(c.Subjects, []string{l.subject}),
	} {
		if found {
			faults = append(faults, fault)
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return fmt.Errorf("stream %s is not safe for a ledger: %s; correct it with `nats stream edit %s`", l.name, strings.Join(faults, ", "), l.name)
}

// Companion opens a stream that is kept beside the log, creating it if need be.
func (l *Log) Companion(ctx context.Context, settings jetstream.StreamConfig) (jetstream.Stream, error) {
	return l.ensure(ctx, settings, true)
}

// ensure opens a stream, creating it if it may.
func (l *Log) ensure(ctx context.Context, settings jetstream.StreamConfig, create bool) (stream jetstream.Stream, err error) {
	chosen, lacksPeers := settings.Replicas == 0, 0
	if chosen && l.clustered {
		settings.Replicas = 3
	}
	err = l.Outlast(ctx, "open "+settings.Name, func(ctx context.Context) (err error) {
		// The third server may be just about to join.
		if stream, err = l.openOrCreate(ctx, settings, create); hasCode(err, codeNoPeers) {
			if lacksPeers++; chosen && lacksPeers == 40 {
				l.logger.Warn("the cluster cannot hold three replicas, so there will be one", "stream", settings.Name)
				settings.Replicas = 1
			}
		}
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound) && !create:
			return fmt.Errorf("stream %s: %w", settings.Name, ErrNoLog)
		case !l.clustered && errors.Is(err, jetstream.ErrJetStreamNotEnabled):
			return fmt.Errorf("open stream %s: %w; start NATS with --jetstream", settings.Name, errNoJetStream)
		case err != nil:
			return fmt.Errorf("open stream %s: %w", settings.Name, err)
		}
		return nil
	})
	return stream, err
}

func (l *Log) openOrCreate(ctx context.Context, settings jetstream.StreamConfig, create bool) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*attemptTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, settings.Name)
	if create && errors.Is(err, jetstream.ErrStreamNotFound) {
		return CreateStream(ctx, l.js, settings)
	}
	return stream, err
}
