package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"syscall"
)

type appendRequest func([]byte, *client, *rand.Rand) []byte

func publishes(kind string, clients int, request appendRequest) load {
	return load{fmt.Sprintf("%s, %s", kind, countClients(clients)), clients, 1, true, func(c *client, random *rand.Rand) {
		var body [256]byte
		c.post("/v1/events", request(body[:0], c, random))
	}}
}

func batches(kind string, request appendRequest) load {
	return load{kind + " in batches of 1,000", 1, batchSize, true, func(c *client, random *rand.Rand) {
		c.post("/v1/events/batch", batchOf(batchSize, func(dst []byte, _ int) []byte { return request(dst, c, random) }))
	}}
}

func latest(clients int) load {
	return load{"latest of one partition, " + countClients(clients), clients, 1, false, func(c *client, random *rand.Rand) {
		day, region := landedPartition(random)
		c.get("/v1/artifacts/lake/latest?p.date=" + days[day] + "&p.region=" + regions[region])
	}}
}

// listing checks that an answer has as many items as it should.
func listing(name string, items int, path func(*rand.Rand) string) load {
	return load{name, 1, 1, false, func(c *client, random *rand.Rand) {
		answer := c.get("/v1/artifacts/lake/" + path(random))
		if random.IntN(16) > 0 && len(answer) > 100*items {
			return
		}
		if got := bytes.Count(answer, []byte(`"window"`)); got != items {
			panic(fmt.Sprintf("%s: %d items, not %d", name, got, items))
		}
	}}
}

func countClients(n int) string {
	if n == 1 {
		return "1 client"
	}
	return fmt.Sprint(n, " clients")
}

var (
	pageOf1000 = listing("a page of 1,000", 1000, func(random *rand.Rand) string {
		return "partitions?from.date=" + days[random.IntN(side-1)]
	})
	regionsYear = listing("one region's year", 365, func(random *rand.Rand) string {
		first, region := random.IntN(side-365), random.IntN(side)|1 // gaps are in even regions
		return "partitions?p.region=" + regions[region] + "&from.date=" + days[first] + "&to.date=" + days[first+364]
	})
	missing = listing("missing over the million", side/gapEvery, func(*rand.Rand) string {
		return "missing?from.date=" + days[0] + "&to.date=" + days[side-1]
	})
)

func compare() {
	ours := startLedger("compare")
	defer ours.stop(syscall.SIGTERM)
	theirs, stop := startBaseline()
	defer stop()
	declareLake(ours)
	fillLake(ours)
	fillLake(theirs)
	theirs.post("/vacuum", "")

	heading("Beside PostgreSQL", "Per second", "partledger", "PostgreSQL", "Ratio", "partledger p50 / p99", "PostgreSQL p50 / p99")
	for _, l := range []load{
		latest(1), latest(64), pageOf1000, regionsYear, missing,
		publishes("new partitions", 64, appendNew), publishes("republishes", 64, appendRepublish),
		publishes("new partitions", 8, appendNew), publishes("republishes", 8, appendRepublish),
		publishes("new partitions", 1, appendNew), publishes("republishes", 1, appendRepublish),
		batches("new partitions", appendNew), batches("republishes", appendRepublish),
	} {
		if !wanted(l.name) {
			continue
		}
		results := l.measure(ours, theirs)
		a, b := results[0], results[1]
		printRow(l.name, perSecond(a.rate), perSecond(b.rate), fmt.Sprintf("%.2f", a.rate/b.rate), a.latency(), b.latency())
		if l.items > 1 {
			printRow("the same, to the acknowledgement", perSecond(a.acknowledged), perSecond(b.rate), fmt.Sprintf("%.2f", a.acknowledged/b.rate), "", "")
		}
	}
	if wanted("landing to worker") {
		landingToWorker(ours)
	}
}
