//go:build integration && unix

package orchestrators

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

// orchestrator is what the story needs of Airflow or Prefect.
type orchestrator struct {
	flags []string
	// boot starts it, and returns once it takes jobs.
	boot func()
	// awaitExpiry returns once the credentials that were issued before it have expired.
	awaitExpiry func()
	// jobs returns the state of each job, by name.
	jobs func() map[string]string
	// The names of the states, and what the error of a failed job says.
	succeeded, failed, cancelled, failure string
}

// tell runs the same story against either orchestrator.
func (r *rig) tell(o orchestrator) {
	t := r.t
	r.ledgerctl("declare", "raw", "date=day")
	r.ledgerctl("declare", "out", "date=day")
	r.ledgerctl("trigger", "set", "report", "--output", "out", "--input", "raw", "--attempts", "2")
	work := func() process {
		return r.start(r.folder+"/ledgerctl", append([]string{"work", "report"}, o.flags...)...)
	}

	t.Log("An outage costs no attempt, and a landing starts one job.")
	worker := work()
	first := r.land("2026-08-01")
	r.awaitRun(first, "the run given back", func(run events.Run) bool { return strings.Contains(run.Error, "cannot reach") })
	o.boot()
	r.awaitExecution(first, 1)

	t.Log("The job's failure fails the attempt, and the retry is a new job.")
	r.end(first, 1, "fail")
	r.awaitExecution(first, 2)
	if run := r.awaitRun(first, "the second job's URL", func(run events.Run) bool { return run.URL != "" }); !strings.Contains(run.Error, o.failure) {
		t.Errorf("the failure is reported as %q", run.Error)
	}

	t.Log("Neither killing the worker nor an outage starts a second job.")
	worker.kill()
	r.cut.Store(true)
	worker = work()
	r.await("the next worker to meet the outage", func() bool { return worker.hasLogged("cannot see the job") })
	r.end(first, 2, "succeed")
	r.cut.Store(false)
	if run := r.awaitRun(first, "the run's end", func(run events.Run) bool { return !run.State.Open() }); run.State != events.Succeeded || run.Attempt != 2 {
		t.Errorf("the run is %s after attempt %d: %s", run.State, run.Attempt, run.Error)
	}

	t.Log("The output has its lineage.")
	output := must.Get(r.ledger.Latest(t.Context(), "out", client.Query{}))
	upstream := must.Get(r.ledger.Lineage(t.Context(), "out", output.ID, 1, client.Query{})).Upstream
	if output.Run != first || output.Attempt != 2 || len(upstream) != 1 || output.URI != upstream[0].URI+"/report/2026-08-01" {
		t.Errorf("the output is %+v, from %+v", output, upstream)
	}

	t.Log("An expired token costs no attempt.")
	o.awaitExpiry()
	refusals := r.refusals.Load()
	second := r.land("2026-08-02")
	r.awaitExecution(second, 1)
	if r.refusals.Load() == refusals {
		t.Error("no credentials were refused")
	}

	t.Log("A job that is asked for again, as after a lost answer, is not made again.")
	worker.kill()
	must.Do(r.ledger.Release(t.Context(), &events.Run{ID: second, Attempt: 1}, "the answer was lost", 0))
	work()
	r.awaitRun(second, "the same job again", func(run events.Run) bool { return run.URL != "" && run.Attempt == 1 })

	t.Log("Cancelling the run cancels its job.")
	pid := r.awaitExecution(second, 1)
	r.ledgerctl("runs", "cancel", second)
	r.await("the job's process to end", func() bool { return syscall.Kill(pid, 0) != nil })
	r.awaitRun(second, "the ledger to hear of it", func(run events.Run) bool { return !run.HasJob() })
	r.await("the job's state", func() bool { return o.jobs()[second+"-1"] == o.cancelled })

	want := map[string]string{first + "-1": o.failed, first + "-2": o.succeeded, second + "-1": o.cancelled}
	if got, began := o.jobs(), must.Get(filepath.Glob(r.folder+"/*.began.*")); !maps.Equal(got, want) || len(began) != len(want) {
		t.Errorf("the jobs are %v, and the executions %v; want %v", got, began, want)
	}
}

func (r *rig) ledgerctl(args ...string) {
	r.t.Helper()
	r.run(r.folder+"/ledgerctl", args...)
}

// land publishes a day of raw, and returns its run of the trigger "report".
func (r *rig) land(day string) (id string) {
	r.ledgerctl("publish", "raw", "-p", "date="+day, "--uri", "s3://lake/"+day)
	r.await("a run for "+day, func() bool {
		for _, run := range must.Get(client.Collect(r.ledger.Runs(r.t.Context(), client.RunFilter{Trigger: "report"}, client.Query{}))) {
			if run.Partitions[0].Get("date") == day {
				id = run.ID
			}
		}
		return id != ""
	})
	return id
}

func (r *rig) awaitRun(id, what string, holds func(events.Run) bool) (run events.Run) {
	r.t.Helper()
	r.await(what, func() bool {
		run = must.Get(r.ledger.Run(r.t.Context(), id, client.Query{}))
		return holds(run)
	})
	return run
}

// awaitExecution waits until an attempt's job is at work, and returns its process id.
func (r *rig) awaitExecution(id string, attempt int) (pid int) {
	r.t.Helper()
	r.awaitRun(id, fmt.Sprint("the job of attempt ", attempt), func(run events.Run) bool {
		if run.Attempt > attempt || !run.State.Open() {
			r.t.Fatalf("the run is %s in attempt %d: %s", run.State, run.Attempt, run.Error)
		}
		for _, file := range must.Get(filepath.Glob(fmt.Sprintf("%s/%s-%d.began.*", r.folder, id, attempt))) {
			pid = must.Get(strconv.Atoi(filepath.Ext(file)[1:]))
		}
		return pid != 0
	})
	return pid
}

// end tells a job to "succeed" or to "fail".
func (r *rig) end(id string, attempt int, how string) {
	must.Do(os.WriteFile(fmt.Sprintf("%s/%s-%d.%s", r.folder, id, attempt, how), nil, 0o600))
}
