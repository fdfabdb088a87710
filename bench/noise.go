package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// noise is a load that looks hostile and is legal. It goes on until the holders' context ends.
type noise struct {
	name    string
	prepare func(admin *holder)
	apply   func(admin, reader *holder)
}

var noises = []noise{
	{"nothing", nil, func(_, _ *holder) {}},
	{"landings under an overlap of 50,000 hours", prepareOverlap, landNewestHour},
	{"100 keys.remove on a gathered set of 200,000", prepareDevices, removeDevices},
	{"500 cancels and retries of a run with 148,800 inputs", prepareRollup, cancelAndRetry},
	{"chains of 1,000 triggers, set downstream first", nil, setChains},
	{"1,000 latest with hang-ups, on 200,000 deleted versions", prepareDeleted, askLatestAndLeave},
	{"1,000 idle watchers", nil, func(_, reader *holder) { reader.hold(1000, reader.head("/v1/watch?artifact=quiet")) }},
	{"4,096 idle connections without a token", nil, func(_, reader *holder) { reader.hold(4096, "GET /healthz HTTP/1.1\r\nHost: bench\r\n\r\n") }},
	{"1,000 durable consumers of quiet artifacts", nil, func(_, reader *holder) { reader.makeConsumers(feedStream, 1000, "ledger.feed.landed.quiet%d") }},
	{"40 pull consumers that stop reading", prepareLake, func(_, reader *holder) { reader.pullEverything(logStream, 40) }},
	{"1,000 consumers of the log, as batches land", nil, besideBatches(func(_, reader *holder) { reader.pullEverything(logStream, 1000) })},
	{"1,000 consumers of the feed, as batches land", nil, besideBatches(func(_, reader *holder) { reader.pullEverything(feedStream, 1000) })},
	{"a million subscriptions", nil, subscribeEndlessly},
	{"a backfill of 200,000 partitions", prepareBackfill, func(admin, _ *holder) { admin.try("POST", "/v1/backfills", `{"trigger":"wide"}`) }},
	{"32 downloads of the whole log", prepareLake, func(_, reader *holder) { reader.readAgain(32, "/v1/audit/log") }},
	{"32 downloads of the KV view", prepareLake, func(_, reader *holder) { reader.readAgain(32, "/v1/audit/views/latest") }},
	{"32 writers of full batches", nil, writeBatches},
	{"32 writers of full batches that each make a run", prepareCopy, writeBatches},
	{"1,000 writers", nil, func(admin, _ *holder) {
		admin.crowd(1000, func(client, n int) { admin.try("POST", "/v1/events", publishLake(n%side*side+client)) })
	}},
	{"1,000 workers of one trigger, as batches land", prepareCopy, besideBatches(func(admin, _ *holder) { admin.crowd(1000, admin.workCopy) })},
	{"1,000 watchers, as batches land", nil, besideBatches(func(_, reader *holder) { reader.readAgain(1000, "/v1/watch?artifact=lake") })},
	{"1,000 waits, as batches land", prepareCopy, besideBatches(func(_, reader *holder) {
		reader.crowd(1000, func(client, _ int) {
			reader.do("GET", "/v1/artifacts/lake/wait?timeout=60s&p.region="+regions[client], "")
		})
	})},
	{"publishes over NATS that wait for no answer", nil, func(admin, _ *holder) {
		admin.speakNATS(side*side, func(i int) string {
			return fmt.Sprintf("PUB ledger.events.admin %d\r\n%s\r\n", len(publishLake(i)), publishLake(i))
		})
	}},
	{"32 dry runs of full batches", prepareLake, func(admin, _ *holder) {
		batch := lines(0, batchSize, func(i int) string { return publishLake(lakeVersions + i) })
		admin.crowd(32, func(_, _ int) { admin.try("POST", "/v1/events/batch?dry_run=true", batch) })
	}},
	{"32 writers of 5,000 keys each", nil, func(admin, _ *holder) {
		admin.crowd(32, func(client, n int) {
			admin.try("POST", "/v1/events", fmt.Sprintf(`{"type":"keys.add","set":"s%d-%d","keys":%s}`, client, n, quoted(strings.Fields(lines(0, 5000, device)))))
		})
	}},
	{"64 readers of the status and metrics of 10,000 artifacts", prepareMany, func(_, reader *holder) { reader.readAgain(64, "/v1/status", "/metrics") }},
	{"32 uploads of 64 MiB", nil, uploadFiles},
	{"1,000 clients of latest", prepareLake, func(_, reader *holder) { reader.readAgain(1000, latestOfOne) }},
	{"200 clients of 100 reads in one call", prepareLake, func(_, reader *holder) {
		reader.readAgain(200, "/v1/reads?"+url.Values{"path": slices.Repeat([]string{latestOfOne}, 100)}.Encode())
	}},
	{"64 readers of coverage and full pages", prepareLake, func(_, reader *holder) {
		reader.readAgain(64, "/v1/artifacts/lake/coverage", "/v1/artifacts/lake/partitions?limit=10000")
	}},
}

func quoted(texts []string) []byte { return must(json.Marshal(texts)) }

const fiveYears = 5 * 365 * 24

var firstHour = time.Now().UTC().Truncate(time.Hour).Add(-fiveYears * time.Hour)

func publishHour(i int) string {
	return fmt.Sprintf(`{"type":"publish","artifact":"hours","partitions":{"hour":%q}}`, firstHour.Add(time.Duration(i)*time.Hour).Format(time.RFC3339))
}

func prepareOverlap(admin *holder) {
	for _, artifact := range []string{"hours", "trailing"} {
		admin.mustPost("/v1/events", `{"type":"declare","artifact":%q,"keys":{"hour":{"kind":"hour","start":%q}}}`, artifact, firstHour.Format(time.RFC3339))
	}
	admin.fill(fiveYears-1, publishHour)
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"trailing","output":"trailing","inputs":[{"artifact":"hours","mapping":{"kind":"overlap","from":-50000,"to":0}}]}`)
}

func landNewestHour(admin, _ *holder) {
	admin.repeat(time.Second, func(int) bool { return admin.sendBatch(1, func(int) string { return publishHour(fiveYears - 1) }) })
}

const devices = 200_000

func device(i int) string { return fmt.Sprintf("d%06d", i) }

// prepareDevices lands a day for all devices but the last, so the day is never ready and is always worth a look.
func prepareDevices(admin *holder) {
	for first := 0; first < devices; first += 5000 {
		admin.mustPost("/v1/events", `{"type":"keys.add","set":"devices","keys":%s}`, quoted(strings.Fields(lines(first, first+5000, device))))
	}
	admin.mustPost("/v1/events", `{"type":"declare","artifact":"readings","keys":{"date":"day","device":{"kind":"dynamic","set":"devices"}}}`)
	admin.mustPost("/v1/events", `{"type":"declare","artifact":"totals","keys":{"date":"day"}}`)
	admin.fill(devices-1, func(i int) string {
		return fmt.Sprintf(`{"type":"publish","artifact":"readings","partitions":{"date":%q,"device":%q}}`, days[0], device(i))
	})
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"totals","output":"totals","inputs":[{"artifact":"readings"}]}`)
}

func removeDevices(admin, _ *holder) {
	admin.repeat(time.Second, func(n int) bool {
		return admin.sendBatch(100, func(i int) string {
			return fmt.Sprintf(`{"type":"keys.remove","set":"devices","keys":[%q]}`, device(100*n+i))
		})
	})
}

func prepareRollup(admin *holder) {
	const sites, hours = 200, 31 * 24
	admin.mustPost("/v1/events", `{"type":"declare","artifact":"hourly","keys":{"time":"hour","region":{"kind":"static","keys":%s}}}`, quoted(regions[:sites]))
	admin.mustPost("/v1/events", `{"type":"declare","artifact":"monthly","keys":{"time":"month"}}`)
	publish := func(i int) string {
		hour := time.Date(2023, 1, 1, i/sites, 0, 0, 0, time.UTC).Format(time.RFC3339)
		return fmt.Sprintf(`{"type":"publish","artifact":"hourly","version":"v%d","partitions":{"time":%q,"region":%q}}`, i, hour, regions[i%sites])
	}
	admin.fill(sites*hours-1, publish)
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"monthly","output":"monthly","inputs":[{"artifact":"hourly"}]}`)
	admin.fill(2, func(i int) string { return publish(sites*hours - 1 + i) })
	admin.awaitRun("monthly")
	admin.mustPost("/v1/events", `{"type":"delete","artifact":"hourly","version":"v%d"}`, sites*hours)
}

func cancelAndRetry(admin, _ *holder) {
	run := admin.awaitRun("monthly")
	admin.repeat(time.Second, func(int) bool {
		return admin.sendBatch(500, func(i int) string {
			return fmt.Sprintf(`{"type":%q,"run":%q}`, [...]string{"run.cancel", "run.retry"}[i%2], run)
		})
	})
}

func setChains(admin, _ *holder) {
	const length = 1000
	admin.repeat(time.Second, func(n int) bool {
		declare := func(i int) string {
			return fmt.Sprintf(`{"type":"declare","artifact":"c%d-%d","keys":{"date":"day"}}`, n, i)
		}
		link := func(i int) string {
			return fmt.Sprintf(`{"type":"trigger.set","trigger":"c%d-%d","output":"c%[1]d-%[2]d","inputs":[{"artifact":"c%[1]d-%[3]d"}]}`, n, length-i, length-i-1)
		}
		return admin.sendBatch(length, declare) && admin.sendBatch(1, func(int) string { return declare(length) }) && admin.sendBatch(length, link)
	})
}

const lakeVersions = 200_000

func publishLake(i int) string {
	return fmt.Sprintf(`{"type":"publish","artifact":"lake","version":"v%d","partitions":{"date":%q,"region":%q}}`, i, days[i/side], regions[i%side])
}

func prepareLake(admin *holder) { admin.fill(lakeVersions, publishLake) }

func prepareDeleted(admin *holder) {
	prepareLake(admin)
	admin.fill(lakeVersions-10, func(i int) string { return fmt.Sprintf(`{"type":"delete","artifact":"lake","version":"v%d"}`, i+10) })
}

func askLatestAndLeave(_, reader *holder) {
	reader.repeat(time.Second, func(int) bool {
		round := *reader
		var leave context.CancelFunc
		round.ctx, leave = context.WithTimeout(reader.ctx, 200*time.Millisecond)
		defer leave()
		round.hold(1000, reader.head("/v1/artifacts/lake/latest"))
		return true
	})
}

func prepareMany(admin *holder) {
	admin.fill(10_000, func(i int) string {
		return fmt.Sprintf(`{"type":"declare","artifact":"many%d","keys":{"date":{"kind":"day","start":%q,"due":"6h"}}}`, i, days[0])
	})
}

func prepareBackfill(admin *holder) {
	admin.mustPost("/v1/events", `{"type":"declare","artifact":"wide","keys":{"date":{"kind":"day","start":%q,"end":%q},"region":{"kind":"static","keys":%s}}}`,
		days[0], days[side], quoted(regions[:200]))
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"wide","output":"wide","inputs":[]}`)
}

const latestOfOne = "/v1/artifacts/lake/latest?p.date=2023-01-02&p.region=r0001"

func writeBatches(admin, _ *holder) {
	const clients = 32
	admin.crowd(clients, func(client, n int) {
		admin.sendBatch(batchSize, func(i int) string { return publishLake(((n*clients+client)*batchSize + i) % (side * side)) })
	})
}

func uploadFiles(admin, _ *holder) {
	content := strings.Repeat("x", 64<<20)
	// The server stores all of a file before it can find that the digest is wrong.
	admin.crowd(32, func(client, n int) { admin.do("PUT", fmt.Sprintf("/v1/files/sha256:%032x%032x", client, n), content) })
}

// besideBatches gives a load a second's start, and then lands five full batches a second.
func besideBatches(load func(admin, reader *holder)) func(admin, reader *holder) {
	return func(admin, reader *holder) {
		var loading sync.WaitGroup
		defer loading.Wait()
		loading.Go(func() { load(admin, reader) })
		time.Sleep(time.Second)
		admin.repeat(200*time.Millisecond, func(n int) bool {
			return admin.sendBatch(batchSize, func(i int) string { return publishLake(n*batchSize + i) })
		})
	}
}

func prepareCopy(admin *holder) {
	for _, artifact := range []string{"lake", "copy"} {
		admin.mustPost("/v1/events", `{"type":"declare","artifact":%q,"keys":{"date":{"kind":"day","start":%q,"end":%q},"region":{"kind":"static","keys":%s}}}`,
			artifact, days[0], days[side], quoted(regions[:side]))
	}
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"copy","output":"copy","inputs":[{"artifact":"lake"}],"concurrency":1000}`)
}

func (u *holder) workCopy(_, _ int) {
	var run struct {
		ID string `json:"id"`
	}
	if answer, done := u.try("POST", "/v1/triggers/copy/claim?wait=30s", ""); done && json.Unmarshal(answer, &run) == nil {
		u.try("POST", "/v1/runs/"+run.ID+"/finish", `{"attempt":1,"ok":true}`)
	}
}
