package events

// Limits on what a producer may send.
const (
	MaxRequestBytes  = 64 << 10
	MaxBatchBytes    = 512 << 10
	MaxBatchRequests = 1000
	MaxViewKeyBytes  = 2048
)

// Page sizes of every list.
const (
	DefaultLimit = 1000
	MaxLimit     = 10000
)

// MaxCommitBytes is where the writer starts another commit. It leaves room for
// headers under the 1 MiB that a NATS message holds by default.
const MaxCommitBytes = 960 << 10
