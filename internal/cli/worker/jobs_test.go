//go:build slow

package worker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// pipeline is a ledger with one waiting run of the trigger "report", which may have two attempts.
type pipeline struct {
	*ledgertest.Server
	t      *testing.T
	ledger *client.Client
	id     string
}

func newPipeline(t *testing.T, output string) *pipeline {
	s := ledgertest.Start(t)
	p := &pipeline{Server: s, t: t, ledger: s.Client()}
	for _, artifact := range []string{"raw", "out"} {
		s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"date":"day","region":"string"}}`, artifact))
	}
	must.Get(p.ledger.SetTrigger(t.Context(), events.TriggerSpec{Name: "report", Output: output, Inputs: []events.Input{{Artifact: "raw"}}, Attempts: 2, BackoffSeconds: 0.01}))
	p.land("raw")
	ledgertest.Eventually(t, "a run", func() bool {
		for _, run := range ledgertest.Get[events.Page[events.Run]](s, "/v1/runs").Items {
			p.id = run.ID
		}
		return p.id != ""
	})
	return p
}

func (p *pipeline) land(artifact string) {
	p.Post(fmt.Sprintf(`{"type":"publish","artifact":%q,"partitions":{"date":"2026-08-02","region":"us"}}`, artifact))
}

// work runs `ledgerctl work report` until stop interrupts it, or the test ends.
func (p *pipeline) work(flags ...string) (stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var worker sync.WaitGroup
	worker.Go(func() {
		if code := cli.Run(ctx, append([]string{"work", "report", "--url", p.URL}, flags...), nil, io.Discard, p.t.Output()); code != 0 {
			p.t.Errorf("the worker exited %d", code)
		}
	})
	stop = func() {
		cancel()
		worker.Wait()
	}
	p.t.Cleanup(stop)
	return stop
}

func (p *pipeline) await(what string, holds func(*events.Run) bool) (run events.Run) {
	p.t.Helper()
	ledgertest.Eventually(p.t, what, func() bool {
		time.Sleep(20 * time.Millisecond) // Much of these tests is waiting, which should cost little.
		run = ledgertest.Get[events.Run](p.Server, "/v1/runs/"+p.id)
		return holds(&run)
	})
	return run
}

func (p *pipeline) awaitJob(attempt int) events.Run {
	p.t.Helper()
	return p.await("a job", func(run *events.Run) bool { return run.HandedOver() && run.Attempt == attempt && run.URL != "" })
}

func (p *pipeline) awaitReason(text string) {
	p.t.Helper()
	p.await("the run to be given back with "+text, func(run *events.Run) bool { return strings.Contains(run.Error, text) && run.Attempt == 1 })
}

func (p *pipeline) expectEnd(state events.RunState, attempt int, reason string) {
	p.t.Helper()
	run := p.await("the run's end", func(run *events.Run) bool { return !run.State.Open() && !run.HasJob() })
	if run.State != state || run.Attempt != attempt || !strings.Contains(run.Error, reason) {
		p.t.Errorf("the run is %s after attempt %d: %s", run.State, run.Attempt, run.Error)
	}
}

func (p *pipeline) expectJobs(f *fake, states ...jobState) {
	p.t.Helper()
	jobs := f.snapshot()
	for i, job := range jobs {
		if i >= len(states) || job.state != states[i] || job.name != fmt.Sprint(p.id, "-", i+1) {
			p.t.Errorf("job %d is %+v", i+1, job)
		}
	}
	if len(jobs) != len(states) {
		p.t.Errorf("there are %d jobs, not %d", len(jobs), len(states))
	}
}

// concurrently runs subtests all at once, since they mostly wait and t.Parallel would take only one for each core.
func concurrently(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

var jobStories = map[string]func(*pipeline, *fake){
	"a failed job fails its attempt, and the retry is a new job": func(p *pipeline, f *fake) {
		p.work(f.flags...)
		p.awaitJob(1)
		f.change(func() { f.jobs[0].state = failed })
		if run := p.awaitJob(2); !strings.Contains(run.Error, "in load") || !strings.HasSuffix(run.URL, p.id+"-2") {
			p.t.Errorf("the run has the error %q and the URL %s", run.Error, run.URL)
		}
		f.change(func() { f.jobs[1].state = succeeded })
		p.expectEnd(events.Succeeded, 2, "")
		p.expectJobs(f, failed, succeeded)
		given := f.snapshot()[1].parameters
		// The flow does not declare a region.
		if run := given["ledger_run"].(map[string]any); given["date"] != "2026-08-02" || run["id"] != p.id || run["attempt"] != 2.0 || (given["region"] == nil) != (f.flags[0] == "--prefect") {
			p.t.Errorf("the job was given %v", given)
		}
	},
	"cancelling the run cancels the job": func(p *pipeline, f *fake) {
		p.work(f.flags...)
		p.awaitJob(1)
		must.Get(p.ledger.CancelRun(p.t.Context(), p.id))
		p.expectEnd(events.Cancelled, 1, "")
		p.expectJobs(f, cancelled)
	},
	"the next worker follows the job": func(p *pipeline, f *fake) {
		stop := p.work(f.flags...)
		p.awaitJob(1)
		stop()
		p.work(f.flags...)
		f.change(func() { f.jobs[0].state = succeeded })
		p.expectEnd(events.Succeeded, 1, "")
		p.expectJobs(f, succeeded)
	},
	"a job that its dead worker never recorded is found and cancelled": func(p *pipeline, f *fake) {
		p.dieAfterHandover()
		f.change(func() { f.add(p.id+"-1", nil) })
		must.Get(p.ledger.CancelRun(p.t.Context(), p.id))
		p.work(f.flags...)
		p.expectEnd(events.Cancelled, 1, "")
		p.expectJobs(f, cancelled)
	},
	"two workers start once the job that a dead one did not": func(p *pipeline, f *fake) {
		p.dieAfterHandover()
		p.work(f.flags...)
		p.work(f.flags...)
		p.awaitJob(1)
		p.expectJobs(f, going)
	},
	"a job past its time-out is cancelled before the next starts": func(p *pipeline, f *fake) {
		stop := p.work(f.flags...)
		run := p.awaitJob(1)
		stop()
		must.Do(p.ledger.Handover(p.t.Context(), &run, events.HandoverSpec{TimeoutSeconds: events.MinLeaseSeconds}))
		p.await("the time-out", func(run *events.Run) bool { return run.State == events.Waiting })
		p.work(append(f.flags, "--timeout", "1h")...)
		if run := p.awaitJob(2); run.Handover.TimeoutSeconds != 3600 {
			p.t.Errorf("the handover is %+v", run.Handover)
		}
		p.expectJobs(f, cancelled, going)
	},
	"outages, refusals, lost answers and expired tokens cost no attempt": func(p *pipeline, f *fake) {
		f.change(func() { f.status = http.StatusServiceUnavailable })
		p.work(f.flags...)
		p.awaitReason("503")
		f.change(func() { f.status = http.StatusUnauthorized })
		p.awaitReason("401")
		f.change(func() { f.status, f.loseAnswer = 0, true })
		p.awaitJob(1)
		f.change(func() { f.token, f.jobs[0].state = 1, succeeded })
		p.expectEnd(events.Succeeded, 1, "")
		p.expectJobs(f, succeeded)
	},
	"bad parameters fail the run": func(p *pipeline, f *fake) {
		f.change(func() { f.reject = true })
		p.work(f.flags...)
		p.expectEnd(events.Failed, 2, "is not of type 'integer'")
		p.expectJobs(f)
	},
	"a deleted job fails its attempt": func(p *pipeline, f *fake) {
		p.work(f.flags...)
		p.awaitJob(1)
		f.change(func() { f.jobs = nil })
		if run := p.awaitJob(2); !strings.Contains(run.Error, "deleted") {
			p.t.Errorf("the run has the error %q", run.Error)
		}
	},
}

func (p *pipeline) dieAfterHandover() {
	run := must.Get(p.ledger.Claim(p.t.Context(), "report", time.Minute))
	must.Do(p.ledger.Handover(p.t.Context(), run, events.HandoverSpec{}))
}

func TestOrchestrators(t *testing.T) {
	tests := map[string]func(*testing.T){
		"Airflow: a paused DAG holds its runs back": func(t *testing.T) {
			p, f := newPipeline(t, "out"), fakeAirflow(t)
			f.change(func() { f.paused = true })
			p.work(f.flags...)
			p.awaitReason("paused")
			p.expectJobs(f)
		},
	}
	for name, story := range jobStories {
		tests["Airflow: "+name] = func(t *testing.T) { story(newPipeline(t, "out"), fakeAirflow(t)) }
		tests["Prefect: "+name] = func(t *testing.T) { story(newPipeline(t, "out"), fakePrefect(t)) }
	}
	concurrently(t, tests)
}

// receiver answers posts with the statuses in turn, and then always with the last. Zero breaks the connection.
func receiver(t *testing.T, statuses ...int) string {
	var posts atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status := statuses[min(int(posts.Add(1)), len(statuses))-1]
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWebhookOutcomes(t *testing.T) {
	tests := map[string]func(*testing.T){
		"with an output the run goes on until it lands": func(t *testing.T) {
			p := newPipeline(t, "out")
			p.work("--webhook", receiver(t, 202))
			p.await("the handover", (*events.Run).HandedOver)
			p.land("out")
			p.expectEnd(events.Succeeded, 1, "")
		},
		"a retry is not handed to the job that failed": func(t *testing.T) {
			p := newPipeline(t, "")
			p.work("--webhook", receiver(t, 200, 409), "--async", "--accept", "409")
			run := p.await("the handover", (*events.Run).HandedOver)
			must.Do(p.ledger.Finish(t.Context(), &run, io.ErrUnexpectedEOF))
			p.expectEnd(events.Failed, 2, "an earlier attempt's job")
		},
		"nor to one that failed before it could be handed over": func(t *testing.T) {
			p := newPipeline(t, "out")
			must.Do(p.ledger.Finish(t.Context(), must.Get(p.ledger.Claim(t.Context(), "report", time.Minute)), io.ErrUnexpectedEOF))
			p.work("--webhook", receiver(t, 409), "--accept", "409")
			p.expectEnd(events.Failed, 2, "an earlier attempt's job")
		},
		"a duplicate is accepted after a delivery that failed": func(t *testing.T) {
			p := newPipeline(t, "")
			p.work("--webhook", receiver(t, 500, 409), "--accept", "409")
			p.expectEnd(events.Succeeded, 2, "")
		},
		"Prefect's 409 is never a duplicate": func(t *testing.T) {
			p := newPipeline(t, "")
			p.work("--webhook", receiver(t, 409)+"/api/deployments/d1/create_flow_run", "--accept", "409")
			p.expectEnd(events.Failed, 2, "409")
		},
	}
	for first, attempt := range map[int]int{0: 1, 401: 1, 403: 1, 410: 1, 503: 1, 400: 2, 500: 2} {
		tests[fmt.Sprintf("after a %d, attempt %d succeeds", first, attempt)] = func(t *testing.T) {
			p := newPipeline(t, "out")
			p.work("--webhook", receiver(t, first, 200), "--sync")
			p.expectEnd(events.Succeeded, attempt, "")
		}
	}
	concurrently(t, tests)
}
