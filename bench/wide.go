package main

import (
	"fmt"
	"log"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// wide times each feature through each interface, on inputs of awkward shapes.
func wide() {
	s := startLedger("wide")
	defer s.stop(syscall.SIGTERM)
	declareLake(s)
	fillLake(s)
	if s.fresh {
		fillShapes(s)
	}
	for _, part := range []func(*server){timeHTTP, timeNATS, timeCLI, timePython, timeBulk} {
		awaitQuiet(10 * time.Second)
		part(s)
	}
	timeCluster()
}

func fillShapes(s *server) {
	log.Println("loading the other shapes")
	c := dial(s.url)
	defer c.close()
	fill := func(count int, request func(i int) string) {
		for first := 0; first < count; first += batchSize {
			c.post("/v1/events/batch", batchOf(min(batchSize, count-first), func(dst []byte, i int) []byte {
				return append(dst, request(first+i)...)
			}))
		}
	}
	fill(6, func(i int) string { return string(appendPublish(nil, "small", i/2, i%2)) })
	fill(10_000, func(i int) string { return string(appendPublish(nil, fmt.Sprintf("many-%05d", i), 0, 0)) })
	fill(100_000, func(i int) string {
		return fmt.Sprintf(`{"type":"publish","artifact":"deep","version":"v%d","partitions":{"region":"us"}}`, i)
	})
	fill(1<<16, func(i int) string {
		var keys []string
		for d := range 8 {
			keys = append(keys, fmt.Sprintf(`"k%d":"%c"`, d, 'a'+i>>(2*d)&3))
		}
		return `{"type":"publish","artifact":"eight","partitions":{` + strings.Join(keys, ",") + `}}`
	})
	// Later versions of the first hundred days, for a read of the past to pass over.
	fill(300_000, func(i int) string { return string(appendPublish(nil, "lake", i/side%100, i%side|1)) })
	s.post("/v1/events", `{"type":"declare","artifact":"totals","keys":{"date":{"kind":"day","start":%q,"end":%q,"due":"6h"}}}`, days[0], days[side])
	s.post("/v1/events", `{"type":"trigger.set","trigger":"totals","inputs":[{"artifact":"lake"}],"output":"totals"}`)
	s.catchUp()
}

// typical is the median time of calls made for about a second, after one to warm up.
func typical(call func()) string {
	call()
	var took []time.Duration
	for started := time.Now(); len(took) < 3 || time.Since(started) < time.Second; {
		before := time.Now()
		call()
		took = append(took, time.Since(before))
	}
	return brief(quantile(took, 0.5))
}

func timeRow(name string, call func()) {
	if wanted(name) {
		printRow(name, typical(call))
	}
}

var newerThanThePast = regexp.MustCompile(`eight|totals|/wait|status`)

func timeHTTP(s *server) {
	heading("Reads over HTTP", "GET /v1/…", "Median", "As of position 1,050,000")
	c := dial(s.url)
	defer c.close()
	const one = "p.date=2023-01-02&p.region=r0001"
	for _, path := range []string{
		"artifacts", "artifacts?prefix=many-0999", "artifacts/many-09999/latest", "artifacts/lake/schema",
		"artifacts/small/partitions", "artifacts/small/missing?to.date=2023-01-31", "artifacts/small/coverage",
		"artifacts/lake/latest?" + one, "artifacts/lake/latest", "artifacts/lake/latest?p.region=r0002", "artifacts/lake/latest?p.date=2024-01-01",
		"artifacts/lake/partitions", "artifacts/lake/partitions?order=desc", "artifacts/lake/partitions?p.region=r0001",
		"artifacts/lake/versions", "artifacts/lake/versions?" + one, "artifacts/lake/versions?p.region=r0002",
		"artifacts/lake/values/region", "artifacts/lake/values/date?p.region=r0002",
		"artifacts/lake/defined", "artifacts/lake/missing", "artifacts/lake/missing?p.region=r0010", "artifacts/lake/coverage", "artifacts/lake/stale",
		"artifacts/deep/latest?p.region=us", "artifacts/deep/partitions", "artifacts/deep/versions?p.region=us", "artifacts/deep/versions/v7",
		"artifacts/deep/versions/v7/lineage",
		"events", "events?order=desc", "events?artifact=lake&" + one, "events?type=delete", "events?actor=nobody",
		"artifacts/eight/partitions", "artifacts/eight/partitions?p.k7=d", "artifacts/eight/values/k7", "artifacts/eight/missing", "artifacts/eight/coverage",
		"artifacts/lake/wait?p.date=2023-01-02", "artifacts/lake/waived", "status",
		"artifacts/totals/late", "artifacts/totals/why?p.date=2023-01-11", "triggers/totals/explain?p.date=2023-01-11",
	} {
		if !wanted(path) {
			continue
		}
		past := ""
		if separator := map[bool]string{false: "?", true: "&"}[strings.Contains(path, "?")]; !newerThanThePast.MatchString(path) {
			past = typical(func() { c.get("/v1/" + path + separator + "as_of=1050000") })
		}
		printRow("`"+path+"`", typical(func() { c.get("/v1/" + path) }), past)
	}

	heading("Writes over HTTP", "One client", "Median")
	n := time.Now().UnixNano()
	post := func(format string) func() {
		return func() { n++; c.post("/v1/events", fmt.Appendf(nil, format, n)) }
	}
	timeRow("declare", post(`{"type":"declare","artifact":"new-%d","keys":{"date":"day","region":"string"}}`))
	timeRow("add a dynamic key", post(`{"type":"keys.add","set":"tenants","keys":["t%d"]}`))
	timeRow("publish with eight keys", post(`{"type":"publish","artifact":"eight","uri":"%d","partitions":{"k0":"a","k1":"b","k2":"c","k3":"d","k4":"a","k5":"b","k6":"c","k7":"d"}}`))
	timeRow("publish, then delete, on a partition with 100,000 versions", func() {
		post(`{"type":"publish","artifact":"deep","version":"x%d","partitions":{"region":"us"}}`)()
		c.post("/v1/events", fmt.Appendf(nil, `{"type":"delete","artifact":"deep","version":"x%d"}`, n))
	})
	timeRow("waive, then unwaive, a partition that a trigger waits for", func() {
		for _, kind := range []string{"waive", "unwaive"} {
			c.post("/v1/events", fmt.Appendf(nil, `{"type":%q,"artifact":"lake","partitions":{"date":"2023-01-11","region":"r0010"},"reason":"lost"}`, kind))
		}
	})
	timeRow("an atomic batch of 1,000 publishes", func() {
		c.post("/v1/events/batch?atomic=true", batchOf(batchSize, func(dst []byte, i int) []byte { return appendPublish(dst, "atomic", 0, i) }))
	})
	timeRow("the plan of an amendment that drops a region of `lake`", func() {
		c.post("/v1/events?dry_run=true", fmt.Appendf(nil,
			`{"type":"declare","amend":true,"artifact":"lake","keys":{"date":{"kind":"day","start":%q,"end":%q},"region":{"kind":"static","keys":["%s"]}}}`,
			days[0], days[side], strings.Join(regions[1:], `","`)))
	})
	timeRow("the plan of a backfill of 1,000 days, each with 1,000 inputs", func() { c.post("/v1/backfills?dry_run=true", []byte(`{"trigger":"totals"}`)) })
}
