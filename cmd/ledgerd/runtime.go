package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	garbageAllowance = 192 << 20
	// Below this, collecting a large heap again and again would take more time than the work.
	minGCPercent = 20
	maxGCPercent = 400
	// NATS lets go of a cached block ten seconds after its last use.
	idleTick = 12 * time.Second
)

// tuneRuntime fits Go's runtime to a server that also runs NATS and Pebble.
func tuneRuntime() {
	// A compaction keeps its processor for milliseconds. With threads to spare
	// the kernel, which favours those that have slept, lets a request in sooner.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	paceGC()
	go releaseWhenIdle()
}

// releaseWhenIdle hands back what a burst of work left behind. An idle server
// allocates too little to start a collection.
func releaseWhenIdle() {
	cycles := []metrics.Sample{{Name: "/gc/cycles/automatic:gc-cycles"}}
	var last uint64
	idleTicks := 0
	for range time.Tick(idleTick) {
		metrics.Read(cycles)
		if now := cycles[0].Value.Uint64(); now != last {
			last, idleTicks = now, 0
		} else if idleTicks++; idleTicks <= 2 { // pooled buffers outlive one collection
			debug.FreeOSMemory()
		}
	}
}

// paceGC allows about the same amount of garbage whatever the heap's size. Most
// of a large heap is caches, which Go's default would double. A fixed limit is
// no answer, as the embedded NATS at times holds a whole bucket in memory.
// GOGC and GOMEMLIMIT, if set, are left to rule.
func paceGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * garbageAllowance / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minGCPercent), maxGCPercent)))
	// The next collection frees this, and so calls here again.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceGC() }, struct{}{})
}
