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

// scale measures one ledger at a million versions, and again after random
// republishes have given its million partitions many more.
func scale() {
	s := startLedger("scale")
	declareLake(s)
	fillLake(s)
	loads := []load{latest(1), pageOf1000, regionsYear, missing, publishes("republishes", 64, appendRepublish)}
	var small []result
	for _, l := range loads {
		small = append(small, l.measure(s)[0])
	}
	grow(s)
	awaitQuiet(5 * time.Minute)

	heading(fmt.Sprintf("From 1 to %d million versions", *versions/1e6), "Per second", "Before", "After", "Change", "Before p50 / p99", "After p50 / p99")
	for i, l := range loads {
		large := l.measure(s)[0]
		printRow(l.name, perSecond(small[i].rate), perSecond(large.rate), fmt.Sprintf("%+.0f%%", 100*(large.rate/small[i].rate-1)),
			small[i].latency(), large.latency())
	}

	events := position(s)
	heading(fmt.Sprintf("At %s versions", perSecond(float64(events))), "What", "Figure")
	printRow("resident, at its peak", fmt.Sprint(s.resident("VmHWM"), " MiB"))
	time.Sleep(40 * time.Second)
	printRow("resident, 40 s after the load", fmt.Sprint(s.resident("VmRSS"), " MiB"))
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
	printRow("resident, serving reads after the restart", fmt.Sprint(s.resident("VmRSS"), " MiB"))
	publishes("republishes", 64, appendRepublish).run(s, nextSeed())
	printRow("ready after kill -9", brief(restart(syscall.SIGKILL, func() {})))
	rebuild := restart(syscall.SIGTERM, func() { check(os.RemoveAll(filepath.Join(dir, "index"))) })
	printRow("index rebuilt from the log", perSecond(float64(events)/rebuild.Seconds())+" events/s")
	s.stop(syscall.SIGTERM)
}

func grow(s *server) {
	log.Println("republishing up to", *versions, "versions")
	c, random, republish := dial(s.url), rand.New(rand.NewPCG(nextSeed(), 0)), batches("", appendRepublish)
	defer c.close()
	for have := position(s); have < *versions; have += batchSize {
		republish.call(c, random)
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
