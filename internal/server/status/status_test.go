package status_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/server/coverage"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/server/status"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

// ledger is a real server, whose reads these tests can move into the future.
type ledger struct {
	*ledgertest.Server
	t       *testing.T
	monitor *status.Monitor
	ahead   time.Duration
}

func start(t *testing.T) *ledger {
	return &ledger{Server: ledgertest.StartWith(t, daemon.Config{NoProjector: true}), t: t, monitor: status.NewMonitor()}
}

func (l *ledger) post(format string, args ...any) events.Verdict {
	l.t.Helper()
	return l.Post(fmt.Sprintf(format, args...))
}

// declare gives an artifact the first days of August.
func (l *ledger) declare(artifact, options, others string) {
	l.post(`{"type":"declare","amend":true,"artifact":%q,"keys":{"date":{"kind":"day","start":"2026-08-01","end":"2026-08-03"%s}%s}}`, artifact, options, others)
}

func (l *ledger) publish(artifact, date, members string) events.Verdict {
	return l.post(`{"type":"publish","artifact":%q,"partitions":{"date":"2026-08-%s"}%s}`, artifact, date, members)
}

func (l *ledger) view() index.View {
	ledgertest.Eventually(l.t, "triggers to catch up", func() bool {
		w := l.Ledger.Writer()
		return w != nil && w.Cursor() >= w.Acknowledged()
	})
	view := must.Get(l.Ledger.Read(l.t.Context()))
	return view.Rewind(view.Position(), view.Now().Add(l.ahead))
}

func (l *ledger) claim(trigger string) string {
	l.view()
	return l.post(`{"type":"run.claim","trigger":%q}`, trigger).Run
}

func (l *ledger) finish(run string, ok bool) {
	l.post(`{"type":"run.finish","run":%q,"ok":%t}`, run, ok)
}

func (l *ledger) expectStatus(want string) {
	l.t.Helper()
	var got []string
	for _, c := range must.Get(l.monitor.Concerns(l.t.Context(), l.view())) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(c.Kind, c.Artifact, c.Trigger, c.Count)), " "))
	}
	if text := strings.Join(got, "; "); text != want {
		l.t.Fatalf("the status is %q, want %q", text, want)
	}
}

func (l *ledger) expectWhy(artifact, date, want string) {
	l.t.Helper()
	view := l.view()
	why := must.Get(triggers.At(view).Why(view.FindArtifact(artifact), partition.Selection{"date": {Values: []string{date}}}))
	got := []string{string(why.State)}
	for _, c := range why.Causes {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(c.Reason, c.Artifact, c.Read, c.Latest)), " "))
	}
	if text := strings.Join(got, "; "); text != want {
		l.t.Fatalf("why %s %s says %q, want %q", artifact, date, text, want)
	}
}

func TestStatusAndWhyFollowARun(t *testing.T) {
	l := start(t)
	l.declare("raw", `,"due":"7h"`, "")
	l.declare("clean", "", "")
	l.declare("report", "", "")
	const cleaning = `{"type":"trigger.set","trigger":"cleaning","output":"clean","inputs":[{"artifact":"raw","wait_until":"due"}],"attempts":1,"lease_seconds":3600%s}`
	l.publish("raw", "02", "")
	l.post(cleaning, "")
	l.post(`{"type":"trigger.set","trigger":"reporting","output":"report","inputs":[{"artifact":"clean"}]}`)
	l.post(`{"type":"trigger.pause","trigger":"reporting"}`)
	expect := func(status, why string) {
		t.Helper()
		l.expectStatus(status)
		l.expectWhy("report", "2026-08-01", why)
	}
	expect("late raw 1", "missing; late raw")
	l.expectWhy("report", "2026-08-02", "missing; needs_backfill clean")

	l.publish("raw", "01", `,"version":"a"`)
	l.ahead = -time.Hour
	expect("", "missing; queued clean")
	l.ahead = time.Minute
	expect("no_worker clean cleaning 1", "missing; no_worker clean")
	run := l.claim("cleaning")
	expect("", "missing; running clean")
	l.finish(run, false)
	expect("failed clean cleaning 1", "missing; run_failed clean")
	if _, metrics := l.Do(http.MethodGet, "/metrics", ""); !strings.Contains(metrics, `ledger_trigger_unmended_failures{trigger="cleaning"} 1`) ||
		!strings.Contains(metrics, `ledger_trigger_runs{state="failed",trigger="cleaning"} 1`) ||
		!strings.Contains(metrics, `ledger_partitions_late{artifact="raw",owner=""} 0`) {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	failed := l.view().Position()

	l.publish("raw", "01", `,"version":"b"`)
	run = l.claim("cleaning")
	l.finish(run, true)
	expect("no_output clean cleaning 1", "missing; no_output clean")
	l.publish("clean", "01", fmt.Sprintf(`,"run":%q`, run))
	expect("", "missing; paused report")
	l.expectWhy("clean", "2026-08-01", "landed")
	l.publish("raw", "01", `,"version":"c","quiet":true`)
	l.post(cleaning, `,"revision":"v2"`)
	l.expectWhy("clean", "2026-08-01", "stale; revision clean v2; input_changed raw b c")

	l.publish("raw", "31", `,"version":"odd"`)
	l.publish("raw", "32", "")
	l.expectStatus("flagged raw 2")
	l.post(`{"type":"delete","artifact":"raw","version":"odd"}`)
	l.expectStatus("flagged raw 1")
	l.publish("raw", "02", `,"quiet":true`)
	l.declare("raw", "", "")
	l.expectStatus("broken clean cleaning 1")
	l.post(`{"type":"waive","artifact":"report","partitions":{"date":"2026-08-01"},"reason":"unwanted"}`)
	l.expectWhy("report", "2026-08-01", "waived")

	if then := must.Get(l.Client().Status(t.Context(), client.Query{AsOf: client.AtPosition(failed)})); len(then) != 1 || then[0].Kind != events.ConcernFailed {
		t.Errorf("the status as of the failure is %+v", then)
	}
}

func TestWhyStopsAtTheClockAndAtItsLimit(t *testing.T) {
	l := start(t)
	l.post(`{"type":"declare","artifact":"rates","keys":{"date":{"kind":"day","start":"2020-01-01"}}}`)
	l.post(`{"type":"declare","artifact":"yearly","keys":{"date":{"kind":"month","start":"2020-01-01"}}}`)
	l.post(`{"type":"trigger.set","trigger":"sum","output":"yearly","inputs":[{"artifact":"rates","mapping":{"kind":"overlap","from":-11,"to":0}}]}`)
	why := ledgertest.Get[events.Why](l.Server, "/v1/artifacts/yearly/why?p.date=2025-12")
	if !why.Truncated || len(why.Causes) != triggers.MaxRootCauses || why.Causes[0].Reason != events.ReasonMissing {
		t.Errorf("a year of gaps gives %d causes, truncated: %v", len(why.Causes), why.Truncated)
	}
	l.post(`{"type":"trigger.set","trigger":"fetch","on":"ended","output":"rates"}`)
	l.expectWhy("rates", "today", "not_due; not_due rates")
	l.expectWhy("rates", "-3d", "missing; needs_backfill rates")
	if code, answer := l.Do(http.MethodGet, "/v1/artifacts/rates/why", ""); code != http.StatusBadRequest || !strings.Contains(answer, "one value for each key") {
		t.Errorf("without a partition: %d %s", code, answer)
	}
}

// TestTheKeptCountIsTheLateList changes an artifact at random while deadlines pass, and holds a monitor that has seen it all to a new one, and to coverage.
func TestTheKeptCountIsTheLateList(t *testing.T) {
	l, random := start(t), rand.New(rand.NewPCG(1, 2))
	today := time.Now().UTC()
	l.post(`{"type":"keys.add","set":"regions","keys":["a"]}`)
	l.post(`{"type":"declare","artifact":"by_set","keys":{"date":{"kind":"day","due":"7h","keep":"9d"},"region":{"kind":"dynamic","set":"regions"}}}`)
	l.post(`{"type":"declare","artifact":"by_text","keys":{"date":{"kind":"day","due":"0 7 * * mon-fri"},"region":"string"}}`)
	var landed []events.Verdict
	for range 400 {
		artifact, region := []string{"by_set", "by_text"}[random.IntN(2)], string("aaaaaabc"[random.IntN(8)])
		about := fmt.Sprintf(`"artifact":%q,"partitions":{"date":%q,"region":%q}`, artifact, today.Add(l.ahead).AddDate(0, 0, -random.IntN(4)).Format(time.DateOnly), region)
		var request string
		switch n := random.IntN(100); {
		case n < 70:
			if verdict := l.post(`{"type":"publish",%s}`, about); !verdict.Flagged {
				landed = append(landed, verdict)
			}
		case n < 74 && landed != nil:
			gone := landed[random.IntN(len(landed))]
			request = fmt.Sprintf(`{"type":"delete","artifact":%q,"version":%q}`, gone.Artifact, gone.Version)
		case n < 82:
			request = fmt.Sprintf(`{"type":%q,%s,"reason":"lost"}`, []string{"waive", "unwaive"}[n%2], about)
		case n < 86:
			request = fmt.Sprintf(`{"type":%q,"set":"regions","keys":[%q]}`, []string{"keys.add", "keys.remove"}[n%2], region)
		default:
			l.ahead += 5 * time.Hour
		}
		l.Do(http.MethodPost, "/v1/events", request) // A refusal changes nothing.
		view := l.view()
		kept, fresh := must.Get(l.monitor.Concerns(t.Context(), view)), must.Get(status.NewMonitor().Concerns(t.Context(), view))
		if !reflect.DeepEqual(kept, fresh) {
			t.Fatalf("after %s the kept status is\n%+v, and a new one\n%+v", request, kept, fresh)
		}
		var counted, listed int64
		for _, c := range kept {
			if c.Kind == events.ConcernLate && c.Artifact == artifact {
				counted = c.Count
			}
		}
		question := must.Get(coverage.Ask(view, view.FindArtifact(artifact), nil))
		must.Do(question.Late(t.Context(), partition.Scan{}, func(partition.Key) bool { listed++; return true }))
		if tallied := must.Get(question.Tally(partition.TableSpec{MaxColumns: 5, MaxRows: 2})).Coverage().Late; counted != listed || tallied != listed {
			t.Fatalf("%s has %d late in the status, %d in coverage and %d in its list", artifact, counted, tallied, listed)
		}
	}
}

func TestAnUnchangedArtifactIsNotReadAgain(t *testing.T) {
	l := start(t)
	for n := range 50 {
		l.declare(fmt.Sprint("raw", n), `,"due":"7h"`, "")
	}
	steps := func() (count int) {
		must.Get(l.monitor.Concerns(t.Context(), l.view().WithSteps(func() error { count++; return nil })))
		return count
	}
	first := steps()
	l.publish("raw7", "01", "")
	if again := steps(); again > first/3 {
		t.Errorf("the first status took %d steps, and the next %d", first, again)
	}
}

func TestAWaitKeepsItsRelativeDates(t *testing.T) {
	l := start(t)
	l.declare("raw", "", "")
	l.publish("raw", "01", "")
	const wait = "/v1/artifacts/raw/wait?p.date=yesterday&timeout=0&began=2026-08-0"
	if code, answer := l.Do(http.MethodGet, wait+"2T23:59:59Z", ""); code != http.StatusOK {
		t.Errorf("a wait that began on the 2nd: %d %s", code, answer)
	}
	if code, answer := l.Do(http.MethodGet, wait+"3T00:00:00Z", ""); code != http.StatusRequestTimeout || !strings.Contains(answer, `first date=2026-08-02","began":"2026-08-03T00:00:00Z"`) {
		t.Errorf("a wait that began on the 3rd: %d %s", code, answer)
	}
}
