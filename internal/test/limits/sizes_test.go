//go:build slow && linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/access"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// joined is n copies of a format that takes each one's number, with commas.
func joined(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func text(n int) string { return strings.Repeat("x", n) }

func padded(request string, size int) string { return request + strings.Repeat(" ", size-len(request)) }

func chunked(target, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", target, len(body), body)
}

func testSizes(t *testing.T, s server) {
	const publish, one, batch = `{"type":"publish","artifact":"a"}`, "POST /v1/events?dry_run=true", "POST /v1/events/batch?dry_run=true"
	judged := func(format string, args ...any) string { return whole(one, fmt.Sprintf(format, args...)) }
	triggerWith := func(setting string, n any) string {
		return judged(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"days"}],%q:%v}`, setting, n)
	}
	mapped := func(input, mapping string, args ...any) string {
		return judged(`{"type":"trigger.set","trigger":"t","output":"report","inputs":[{"artifact":%q,"mapping":%s}]}`, input, fmt.Sprintf(mapping, args...))
	}
	repeated := func(n int, item string) string { return strings.Repeat(item+",", n-1) + item }
	interval := func(seconds any) string {
		return judged(`{"type":"declare","artifact":"a","keys":{"t":{"kind":"interval","seconds":%v,"start":"2000-01-01"}}}`, seconds)
	}
	secret := func(n int) string {
		return whole("POST /v1/tokens", fmt.Sprintf(`{"name":"a","role":"read","secret":%q}`, text(n)))
	}
	s.post(t, `{"type":"declare","artifact":"days","keys":{"date":"day"}}`)
	s.post(t, `{"type":"declare","artifact":"report","keys":{"date":"day"}}`)
	s.post(t, `{"type":"publish","artifact":"days","partitions":{"date":"2026-08-02"},"version":"v"}`)
	s.post(t, `{"type":"declare","artifact":"tick","keys":{}}`)
	declareSeconds(t, s)
	for _, c := range []struct {
		what    string
		limit   int
		status  int
		named   string
		request func(n int) string
		// costly marks a limit whose largest allowed request is not tried.
		costly bool
	}{
		{"request", events.MaxRequestBytes, 413, "64 KiB", func(n int) string { return whole(one, padded(publish, n)) }, false},
		{"request in chunks", events.MaxRequestBytes, 413, "64 KiB", func(n int) string { return chunked(one, padded(publish, n)) }, false},
		{"batch bytes", events.MaxBatchBytes, 413, "512 KiB", func(n int) string { return whole(batch, padded(publish, n)) }, false},
		{"batch in chunks", events.MaxBatchBytes, 413, "512 KiB", func(n int) string { return chunked(batch, padded(publish, n)) }, false},
		{"batch requests", events.MaxBatchRequests, 413, "1,000", func(n int) string { return whole(batch, strings.Repeat("{}\n", n)) }, false},
		{"name", partition.MaxNameLength, 400, "255", func(n int) string { return judged(`{"type":"publish","artifact":%q}`, text(n)) }, false},
		{"version", partition.MaxNameLength, 400, "255", func(n int) string { return judged(`{"type":"publish","artifact":"a","version":%q}`, text(n)) }, false},
		{"set name", partition.MaxNameLength, 400, "255", func(n int) string { return judged(`{"type":"keys.add","set":%q,"keys":["a"]}`, text(n)) }, false},
		{"trigger name", partition.MaxNameLength, 400, "255", func(n int) string {
			return judged(`{"type":"trigger.set","trigger":%q,"inputs":[{"artifact":"days"}]}`, text(n))
		}, false},
		{"id", partition.MaxNameLength, 400, "255", func(n int) string { return judged(`{"type":"keys.add","set":"a","keys":["a"],"id":%q}`, text(n)) }, false},
		{"key name", partition.MaxKeyNameLength, 400, "64", func(n int) string {
			return judged(`{"type":"declare","artifact":"a","keys":{%q:"day"}}`, text(n))
		}, false},
		{"encoded key", events.MaxViewKeyBytes, 400, "2,048", func(n int) string {
			return judged(`{"type":"publish","artifact":"a","partitions":{"k":%q}}`, text(n-len("a.")))
		}, false},
		{"key of a set", events.MaxViewKeyBytes, 400, "2048", func(n int) string { return judged(`{"type":"keys.add","set":"a","keys":[%q]}`, text(n)) }, false},
		{"time keys", 64, 400, "64", func(n int) string {
			return judged(`{"type":"declare","artifact":"a","keys":{%s}}`, joined(n, `"k%d":"day"`))
		}, false},
		{"format", partition.MaxFormatLength, 400, "128", func(n int) string {
			return judged(`{"type":"declare","artifact":"a","keys":{"d":{"kind":"day","format":"%%Y%%m%%d%s"}}}`, text(n-len("%Y%m%d")))
		}, false},
		{"offset", partition.MaxOffset, 400, "1000000", func(n int) string {
			return mapped("days", `{"kind":"time_window","offset":%d}`, n)
		}, false},
		{"offset back", partition.MaxOffset, 400, "1000000", func(n int) string { return mapped("days", `{"kind":"time_window","offset":%d}`, -n) }, false},
		{"from", partition.MaxOffset, 400, "1000000", func(n int) string { return mapped("days", `{"kind":"overlap","from":%d,"to":0}`, -n) }, true},
		{"to", partition.MaxOffset, 400, "1000000", func(n int) string { return mapped("days", `{"kind":"overlap","from":0,"to":%d}`, n) }, true},
		{"specific", partition.MaxBroadRefs, 400, "100 entries", func(n int) string {
			return mapped("days", `{"kind":"specific","keys":[%s]}`, repeated(n, `{}`))
		}, false},
		{"for_keys", partition.MaxBroadRefs, 400, "100 entries", func(n int) string {
			return mapped("tick", `{"kind":"for_keys","selectors":[%s]}`, repeated(n, `{"range":{"from":"2026-08-01","to":"2026-08-02"}}`))
		}, false},
		{"interval", partition.MaxIntervalSeconds, 400, "100 years", func(n int) string { return interval(n) }, false},
		{"inputs", events.MaxTriggerInputs, 400, fmt.Sprint(events.MaxTriggerInputs), func(n int) string {
			return judged(`{"type":"trigger.set","trigger":"t","output":"report","inputs":[%s]}`, joined(n, `{"artifact":"a%d"}`))
		}, true},
		{"attempts", events.MaxAttempts, 400, "1000", func(n int) string { return triggerWith("attempts", n) }, false},
		{"concurrency", events.MaxConcurrency, 400, "100000", func(n int) string { return triggerWith("concurrency", n) }, false},
		{"lease", events.MaxWaitSeconds, 400, "604800", func(n int) string { return triggerWith("lease_seconds", n) }, false},
		{"backoff", events.MaxWaitSeconds, 400, "604800", func(n int) string { return triggerWith("backoff_seconds", n) }, false},
		{"fan-out", 100_000, 400, "100,000", func(n int) string {
			return judged(`{"type":"trigger.set","trigger":"t","output":"fan%d","inputs":[{"artifact":"tick"}]}`, declareFan(t, s, n))
		}, false},
		{"backfill", 1_000_000, 413, "1,000,000", planSeconds, false},
		{"backfill concurrency", events.MaxConcurrency, 400, "100000", func(n int) string {
			return whole("POST /v1/backfills?dry_run=true", fmt.Sprintf(`{"trigger":"seconds","where":{"t":{"to":%q}},"concurrency":%d}`, second(0), n))
		}, false},
		{"run partitions", events.MaxRunPartitions, 413, "10,000 partitions", func(n int) string {
			return whole("POST /v1/backfills?dry_run=true", fmt.Sprintf(`{"trigger":"seconds","where":{"t":{"to":%q}},"strategy":"single_run"}`, second(n-1)))
		}, false},
		{"page", events.MaxLimit, 400, "10,000", func(n int) string { return head(fmt.Sprint("GET /v1/artifacts?limit=", n), 0) }, false},
		{"coverage", 100_000, 400, "100,000", func(n int) string { return head(fmt.Sprint("GET /v1/artifacts/days/coverage?rows=1&columns=", n), 0) }, false},
		{"lineage", 1000, 400, "1,000", func(n int) string { return head(fmt.Sprint("GET /v1/artifacts/days/versions/v/lineage?depth=", n), 0) }, false},
		{"claim", 600, 400, "10m", func(n int) string { return head(fmt.Sprintf("POST /v1/triggers/seconds/claim?wait=%ds", n), 0) }, true},
		{"file", events.MaxFileBytes, 413, "GiB", func(n int) string { return head("PUT /v1/files/sha256:"+events.Hash(nil), n) }, true},
		{"prefixes", access.MaxPrefixes, 400, "32", func(n int) string {
			return whole("POST /v1/tokens", fmt.Sprintf(`{"name":"a","role":"read","prefixes":[%s]}`, joined(n, `"p%d"`)))
		}, true},
		{"token name", 64, 400, "1 to 64", func(n int) string {
			return whole("POST /v1/tokens", fmt.Sprintf(`{"name":%q,"role":"read"}`, text(n)))
		}, true},
		{"secret", 256, 400, "16 to 256", secret, true},
		{"request line", 64 << 10, 431, "Too Large", func(n int) string {
			return head("GET /healthz?"+text(n-len(head("GET /healthz?", 0))), 0)
		}, true},
		{"headers", 64 << 10, 431, "Too Large", func(n int) string {
			return head("GET /healthz", 0, "A: "+text(n-len(head("GET /healthz", 0, "A: "))))
		}, false},
	} {
		if !c.costly {
			if status, answer := s.do(t, c.request(c.limit)); status >= http.StatusBadRequest {
				t.Errorf("%s at its limit: %d %.200s", c.what, status, answer)
			}
		}
		for _, size := range []int{c.limit + 1, c.limit * 100} {
			status, answer := s.do(t, c.request(size))
			refused := status == c.status && strings.Contains(answer, c.named)
			// A hundred times over may be past the size of any request too.
			oversized := size > c.limit+1 && status == http.StatusRequestEntityTooLarge && strings.Contains(answer, "64 KiB")
			if !refused && !oversized || len(answer) > 2048 {
				t.Errorf("%s of %d: %d %.300s", c.what, size, status, answer)
			}
		}
	}
	// These limits are floors: just under each, and a hundredth of it.
	for named, requests := range map[string][]string{
		"0.01":          {triggerWith("lease_seconds", 0.009), triggerWith("lease_seconds", 0.0001)},
		"0.001":         {triggerWith("backoff_seconds", 0.0009), triggerWith("backoff_seconds", 0.00001)},
		"microseconds":  {interval(0.0000009), interval(0.00000001), interval(1.0000005)},
		"16 to 256":     {secret(15), secret(1)},
		"name is empty": {judged(`{"type":"publish","artifact":""}`), judged(`{"type":"declare","artifact":"a","keys":{"":"day"}}`)},
		"1 to 64":       {whole("POST /v1/tokens", `{"name":"","role":"read"}`)},
		"10,000":        {head("GET /v1/artifacts?limit=0", 0)},
		"1m":            {head("POST /v1/files/reclaim?older_than=59s", 0), head("POST /v1/files/reclaim?older_than=600ms", 0)},
	} {
		for _, request := range requests {
			if status, answer := s.do(t, request); status != http.StatusBadRequest || !strings.Contains(answer, named) {
				t.Errorf("under %s: %d %.300s", named, status, answer)
			}
		}
	}
	s.expectServing(t)
}

// declareSeconds makes an artifact of twenty years' seconds, and a trigger of that name to backfill it.
func declareSeconds(t *testing.T, s server) {
	s.post(t, `{"type":"declare","artifact":"seconds","keys":{"t":{"kind":"interval","seconds":1,"start":"2000-01-01","end":"2020-01-01"}}}`)
	s.post(t, `{"type":"trigger.set","trigger":"seconds","output":"seconds","inputs":[]}`)
}

// planSeconds is a dry run of a backfill of n of them.
func planSeconds(n int) string {
	return whole("POST /v1/backfills?dry_run=true", fmt.Sprintf(`{"trigger":"seconds","where":{"t":{"to":%q}}}`, second(n-1)))
}

func second(n int) string {
	return time.Date(2000, 1, 1, 0, 0, n, 0, time.UTC).Format(time.RFC3339)
}

// declareFan declares an artifact of n partitions, and returns n.
func declareFan(t *testing.T, s server, n int) int {
	s.post(t, fmt.Sprintf(`{"type":"declare","artifact":"fan%d","keys":{"t":{"kind":"interval","seconds":1,"start":"2000-01-01","end":%q}}}`, n, second(n)))
	return n
}

func testNATSSizes(t *testing.T, s server) {
	conn := must.Get(nats.Connect(s.nats))
	defer conn.Close()
	for named, request := range map[string]string{
		"64 KiB": padded("{}", events.MaxRequestBytes+1), "512 KiB": padded("[]", events.MaxBatchBytes+1),
		"1,000": strings.Repeat("{}\n", events.MaxBatchRequests+1), "1,000 requests": strings.Repeat("{}\n", events.MaxBatchRequests*100),
	} {
		if reply := must.Get(conn.RequestWithContext(t.Context(), "ledger.events.p", []byte(request))); !strings.Contains(string(reply.Data), named) {
			t.Errorf("past %s: %.300s", named, reply.Data)
		}
	}
	var lines []string
	for format, limit := range map[string]int{"PUB a %d": 1 << 20, "HPUB a %d %[1]d": 64 << 10, "PUB $JS.API.CONSUMER.CREATE.LEDGER_FEED %d": 64 << 10} {
		lines = append(lines, fmt.Sprintf(format, limit+1), fmt.Sprintf(format, limit*100))
	}
	// At a hundred times their limits, a request and a batch are past that of a message.
	for _, limit := range []int{events.MaxRequestBytes, events.MaxBatchBytes} {
		lines = append(lines, fmt.Sprint("PUB ledger.events.p ", limit*100))
	}
	for _, line := range lines {
		c := dial(t, s.nats).send("CONNECT {}\r\n" + line + "\r\n")
		must.Get(c.ReadString('\n'))
		if said := must.Get(c.ReadString('\n')); !strings.Contains(said, "Maximum Payload") {
			t.Errorf("%s: %s", line, said)
		}
	}
	s.expectServing(t)
}
