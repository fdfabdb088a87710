// Package gcpace keeps a large heap from doubling between collections.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A collection costs as much as there are pointers to follow, and the embedded NATS has
	// several for each partition. So more of them earn more garbage, while the heap has room for it.
	garbagePerScannedByte   = 3
	leastGarbage, roomyHeap = 192 << 20, 800 << 20
	// Below this, collecting a large heap again and again would take more time than the work.
	minGCPercent = 20
	maxGCPercent = 400
)

// Start allows about the same amount of garbage whatever the heap's size. Most
// of a large heap is caches or checked input, which Go's default would double. A
// fixed limit is no answer, as the embedded NATS at times holds a whole bucket in
// memory. GOGC and GOMEMLIMIT, if set, are left to rule.
func Start() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(live)
	room := roomyHeap - min(live[0].Value.Uint64(), roomyHeap)
	allowance := max(min(garbagePerScannedByte*live[1].Value.Uint64(), room), leastGarbage)
	percent := 100 * allowance / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minGCPercent), maxGCPercent)))
	// The next collection frees this object, and its cleanup calls Start again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { Start() }, struct{}{})
}
