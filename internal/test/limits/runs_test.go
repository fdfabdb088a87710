//go:build slow && linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
)

// expectFailedRun checks that a cause made one run only, which says what limit it met.
func expectFailedRun(t *testing.T, s server, trigger, named string) {
	t.Helper()
	awaitRuns(t, s, trigger, 1)
	page, _ := get[events.Page[events.Run]](t, s, "GET /v1/runs?trigger="+trigger)
	if run := page.Items[0]; len(page.Items) != 1 || run.State != events.Failed || !strings.Contains(run.Error, named) {
		t.Errorf("%s has %d runs; the first is %s: %s", trigger, len(page.Items), run.State, run.Error)
	}
}

func TestLimitsMetByRuns(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	seconds := func(n int) string {
		return fmt.Sprintf(`"t":{"kind":"interval","seconds":1,"start":"2000-01-01","end":%q}`, second(n))
	}
	t.Run("fan-out that grows", func(t *testing.T) {
		for _, n := range []int{events.MaxFanOut + 1, events.MaxFanOut * 100} {
			name := fmt.Sprint("fan", n)
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":"%s-in","keys":{}}`, name))
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{%s}}`, name, seconds(1)))
			s.post(t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"output":%[1]q,"inputs":[{"artifact":"%[1]s-in"}]}`, name))
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{%s},"amend":true}`, name, seconds(n)))
			s.post(t, fmt.Sprintf(`{"type":"publish","artifact":"%s-in"}`, name))
			expectFailedRun(t, s, name, "100,000")
		}
	})
	t.Run("a change of keys", func(t *testing.T) {
		for _, n := range []int{events.MaxBackfill + 1, events.MaxBackfill * 100} {
			name := fmt.Sprint("keys", n)
			s.post(t, fmt.Sprintf(`{"type":"keys.add","set":%q,"keys":["a","b"]}`, name))
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":"%s-in","keys":{%s,"k":{"kind":"dynamic","set":%[1]q}}}`, name, seconds(n)))
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{%s}}`, name, seconds(n)))
			s.post(t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"output":%[1]q,"inputs":[{"artifact":"%[1]s-in"}]}`, name))
			s.post(t, fmt.Sprintf(`{"type":"keys.remove","set":%q,"keys":["b"]}`, name))
			expectFailedRun(t, s, name, "1,000,000")
		}
	})
	t.Run("keys of one run", func(t *testing.T) {
		const partitionBytes = 2 << 10 // with its comma
		declareWide(t, s, "wide", 1, partitionBytes-len(`{"t":"2000-01-01T00:00:00","k0":""},`))
		s.post(t, `{"type":"trigger.set","trigger":"wide","output":"wide","inputs":[],"backoff_seconds":0.001}`)
		backfill := func(n int) (int, string) {
			return s.do(t, whole("POST /v1/backfills", fmt.Sprintf(`{"trigger":"wide","where":{"t":{"to":%q}},"strategy":"single_run"}`, second(n-1))))
		}
		const fit = events.MaxRunKeyBytes / partitionBytes
		for _, n := range []int{fit + 1, fit * 100} {
			if status, answer := backfill(n); status != http.StatusBadRequest || !strings.Contains(answer, "768 KiB") {
				t.Errorf("%d partitions: %d %.300s", n, status, answer)
			}
		}
		if page, _ := get[events.Page[events.Run]](t, s, "GET /v1/runs?trigger=wide"); len(page.Items) > 0 {
			t.Errorf("the failed backfills left %d runs", len(page.Items))
		}
		if status, answer := backfill(fit); status != http.StatusCreated {
			t.Fatalf("at the limit: %d %.300s", status, answer)
		}
		// The largest event there can be: those keys, and an error whose every byte is escaped.
		for _, length := range []int{events.MaxRunErrorBytes, events.MaxRunErrorBytes + 1} {
			run, _ := get[events.Run](t, s, "POST /v1/triggers/wide/claim?wait=1m")
			finish := func(length int) (int, string) {
				failure := strings.Repeat(`\u0001`, length-len("end")) + "end"
				return s.do(t, whole("POST /v1/runs/"+run.ID+"/finish", fmt.Sprintf(`{"attempt":%d,"ok":false,"error":"%s"}`, run.Attempt, failure)))
			}
			if status, answer := finish(events.MaxRunErrorBytes * 100); status != http.StatusRequestEntityTooLarge {
				t.Errorf("a hundred times the longest error: %d %.300s", status, answer)
			}
			if status, answer := finish(length); status != http.StatusCreated {
				t.Fatalf("an error of %d: %d %.300s", length, status, answer)
			}
			run, _ = get[events.Run](t, s, "GET /v1/runs/"+run.ID)
			if kept := run.Error; len(kept) != events.MaxRunErrorBytes || strings.Contains(kept, "…") != (length > len(kept)) || !strings.HasSuffix(kept, "end") {
				t.Errorf("of an error of %d bytes, %d were kept", length, len(run.Error))
			}
		}
	})
	t.Run("keys of one partition", func(t *testing.T) {
		// The second is about all that a declaration holds.
		for _, keys := range []int{events.MaxRunKeyBytes/longKey + 1, 1500} {
			name := fmt.Sprint("one", keys)
			s.post(t, `{"type":"declare","artifact":"`+name+`-in","keys":{}}`)
			s.post(t, fmt.Sprintf(`{"type":"keys.add","set":"s%d","keys":[%q]}`, keys, text(longKey)))
			s.post(t, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{%s}}`, name, joined(keys, fmt.Sprintf(`"k%%d":{"kind":"dynamic","set":"s%d"}`, keys))))
			s.post(t, fmt.Sprintf(`{"type":"trigger.set","trigger":%q,"output":%[1]q,"inputs":[{"artifact":"%[1]s-in"}]}`, name))
			s.post(t, fmt.Sprintf(`{"type":"publish","artifact":"%s-in"}`, name))
			expectFailedRun(t, s, name, "768 KiB")
		}
	})
	s.expectServing(t)
}

func TestEndsOfTime(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	s.post(t, `{"type":"declare","artifact":"days","keys":{"date":{"kind":"day","timezone":"Europe/Berlin"}}}`)
	publish := func(date string) events.Version {
		s.post(t, fmt.Sprintf(`{"type":"publish","artifact":"days","version":"v%s","partitions":{"date":%[1]q}}`, date))
		version, _ := get[events.Version](t, s, "GET /v1/artifacts/days/versions/v"+date)
		return version
	}
	for _, date := range []string{"0000-12-31", "10000-01-01", "999900-01-01"} {
		if !publish(date).Flagged {
			t.Errorf("%s was not flagged", date)
		}
	}
	for date, hoursAhead := range map[string]time.Duration{"2399-07-01": 2, "2400-07-01": 1, "9999-07-01": 1} {
		start := publish(date).Window.Start
		if midnight := start.Add(hoursAhead * time.Hour).Format(time.DateTime); midnight != date+" 00:00:00" {
			t.Errorf("%s starts at %s", date, start)
		}
	}
}
