package main

import (
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// scale measures two ledgers in turns. Both have the million partitions, and
// republishes have given one of them many more versions.
func scale() {
	young, s := startLedger("scale-young"), startLedger("scale")
	for _, s := range []*server{young, s} {
		declareLake(s)
		fillLake(s)
	}
	grow(s)
	awaitQuiet(5 * time.Minute)

	heading(fmt.Sprintf("From 1 to %d million versions", *versions/1e6), "Per second", "At 1 million", "After", "Change", "After p50 / p99")
	for _, l := range []load{latest(1), latest(64), pageOf1000, regionsYear, missing, publishes("republishes", 64, appendRepublish)} {
		if wanted(l.name) {
			results := l.measure(young, s)
			small, large := results[0], results[1]
			printRow(l.name, perSecond(small.rate), perSecond(large.rate), fmt.Sprintf("%+.0f%%", 100*(large.rate/small.rate-1)), large.latency())
		}
	}
	young.stop(syscall.SIGTERM)
	check(os.RemoveAll(filepath.Join(workspace, "scale-young")))
	if wanted("restarts") {
		s = timeRestarts(s)
	}
	s.stop(syscall.SIGTERM)
}

// timeRestarts returns the server that it started last.
func timeRestarts(s *server) *server {
	events := position(s)
	heading(fmt.Sprintf("At %s versions", perSecond(float64(events))), "What", "Figure")
	restart := func(signal syscall.Signal, meanwhile func()) time.Duration {
		s.stop(signal)
		meanwhile()
		started := time.Now()
		s = startLedger("scale")
		c := dial(s.url)
		defer c.close()
		c.get("/readyz")
		return time.Since(started)
	}
	dir := filepath.Join(workspace, "scale")
	printRow("ready after a restart", brief(restart(syscall.SIGTERM, func() {
		printRow("disk for each version", fmt.Sprint(diskBytes(dir)/int64(events), " bytes"))
	})))
	latest(64).run(s, nextSeed())
	printRow("resident, serving reads", fmt.Sprint(s.resident("VmRSS"), " MiB"))
	publishes("republishes", 64, appendRepublish).measure(s)
	printRow("resident at its peak, during random republishes", fmt.Sprint(s.resident("VmHWM"), " MiB"))
	printRow("ready after kill -9", brief(restart(syscall.SIGKILL, func() {})))
	if wanted("rebuild") {
		rebuild := restart(syscall.SIGTERM, func() { check(os.RemoveAll(filepath.Join(dir, "index"))) })
		printRow("index rebuilt from the log", perSecond(float64(events)/rebuild.Seconds())+" events/s")
	}
	return s
}

// grow republishes at random. Past ten million versions it saves time by going in key order, as backfills do, until the last million.
func grow(s *server) {
	log.Println("republishing up to", *versions, "versions")
	c, random := dial(s.url), rand.New(rand.NewPCG(nextSeed(), 0))
	defer c.close()
	for have := position(s); have < *versions; have += batchSize {
		c.post("/v1/events/batch", batchOf(batchSize, func(dst []byte, region int) []byte {
			if day := have / side % side; have > 10e6 && have < *versions-1e6 && !isGap(day, region) {
				return appendPublish(dst, "lake", day, region)
			}
			return appendRepublish(dst, c, random)
		}))
	}
	s.catchUp()
}

func position(s *server) int {
	c := dial(s.url)
	defer c.close()
	var head struct {
		Position int `json:"position"`
	}
	check(json.Unmarshal(c.get("/v1/head"), &head))
	return head.Position
}

func diskBytes(dir string) (total int64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			total += must(entry.Info()).Size()
		}
		return err
	}))
	return total
}
