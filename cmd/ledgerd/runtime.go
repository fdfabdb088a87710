package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/partledger/partledger/internal/program/gcpace"
)

const (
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
	gcpace.Start()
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
