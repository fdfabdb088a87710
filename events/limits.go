package events

import "strconv"

// FormatCount writes a limit for a message, as 100,000.
func FormatCount[N ~int | ~int64 | ~uint64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for end := len(text) - 3; end > 0 && text[end-1] != '-'; end -= 3 {
		text = text[:end] + "," + text[end:]
	}
	return text
}

// FormatBytes writes a size for a message, in the largest unit that divides it, as 64 KiB.
func FormatBytes[N ~int | ~int64 | ~uint64](n N) string {
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for ; n != 0 && n%1024 == 0 && len(units) > 1; units = units[1:] {
		n /= 1024
	}
	return FormatCount(n) + " " + units[0]
}

// Limits on what a producer may send.
const (
	MaxRequestBytes  = 64 << 10
	MaxBatchBytes    = 512 << 10
	MaxBatchRequests = 1000
	// MaxAtomicBytes bounds the events of an atomic batch, which are far larger than its requests where they hold runs.
	MaxAtomicBytes  = 4 << 20
	MaxViewKeyBytes = 2048
	// MaxDescriptionBytes and MaxOwnerBytes bound what is said of an artifact.
	MaxDescriptionBytes = 4 << 10
	MaxOwnerBytes       = 256
)

// Weight is what a batch counts for among those that a server holds at once.
// However short a request is, it takes room to judge and to answer.
func Weight(bytes, requests int) int { return max(bytes, 256*requests) }

// Limits on triggers, runs and backfills.
const (
	MaxTriggerInputs = 100
	MaxAttempts      = 1000
	MaxConcurrency   = 100_000
	MinLeaseSeconds  = 0.01
	// MaxWaitSeconds bounds a lease, a backoff and a delay: a week.
	MaxWaitSeconds = 7 * 86400
	// MaxHandoverSeconds bounds a handover's time-out: 30 days.
	MaxHandoverSeconds = 30 * 86400
	MaxJobURLBytes     = 2 << 10
	MaxRevisionBytes   = 255
	// MaxRunDepth bounds the runs of one partition of which each causes the next.
	MaxRunDepth = 100
	// MaxDelays bounds how long new causes keep a partition's run waiting, in multiples of its trigger's delay.
	MaxDelays = 10
	// MaxFanOut bounds the output partitions that read one input partition.
	MaxFanOut = 100_000
	// MaxBackfill bounds the partitions that a backfill, or a change of keys, looks at.
	MaxBackfill = 1_000_000
	// MaxRunPartitions and MaxRunKeyBytes bound one run, which each of its events holds whole.
	MaxRunPartitions = 10_000
	MaxRunKeyBytes   = 768 << 10
	// MaxRunErrorBytes is how much of a failed attempt's error is kept.
	MaxRunErrorBytes = 8 << 10
)

// Page sizes of every list.
const (
	DefaultLimit = 1000
	MaxLimit     = 10000
	// MaxPageBytes is where a page ends early, whatever its limit.
	MaxPageBytes = 8 << 20
)

// MaxCommitBytes is where the writer starts another commit. It leaves room for
// headers under the 1 MiB that a NATS message holds by default.
const MaxCommitBytes = 960 << 10
