package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/retry"
)

// runParameter names the run among a job's parameters.
const runParameter = "ledger_run"

var (
	errNoJob    = errors.New("the job does not exist")
	errRejected = errors.New("the job was rejected")
)

// Job is the work of one attempt in an orchestrator.
type Job struct {
	// Name is made of the run's id and the attempt, so every worker finds the same job.
	Name string
	// URL is the job's page. It is empty until the job is known to exist.
	URL string
	// Ended is set once the job is over. Failure then says why it failed, if it did.
	Ended   bool
	Failure string
}

func jobOf(run *events.Run, attempt int) Job {
	job := Job{Name: fmt.Sprintf("%s-%d", run.ID, attempt)}
	if run.Handover != nil && run.Handover.Attempt == attempt {
		job.URL = run.URL
	}
	return job
}

// Parameters is what a job is given.
type Parameters struct {
	Values map[string]jsontext.Value
	// Optional says that a job may be given only the values that it declares.
	Optional bool
}

// Orchestrator is a system that runs jobs, such as Airflow.
type Orchestrator interface {
	// Start makes the job of this name unless it exists, and returns its URL. It
	// wraps errRejected if the fault lies with the parameters.
	Start(ctx context.Context, name string, parameters Parameters) (url string, err error)
	// Find returns the job as it is now, or errNoJob.
	Find(ctx context.Context, job Job) (Job, error)
	// Cancel stops a job that Find returned.
	Cancel(ctx context.Context, job Job) error
}

// Jobs does each attempt as one job of an orchestrator. It keeps no state: the
// ledger knows which jobs may be going, and the orchestrator how they stand.
type Jobs struct {
	Ledger       *client.Client
	Orchestrator Orchestrator
	// Template makes a job's parameters. Without one, they are the run and its keys.
	Template *Template
	// Timeout is how long a job may take. Zero leaves that to the ledger.
	Timeout time.Duration
	// Leave is closed when the worker is to stop, and leave its jobs to the next.
	Leave  <-chan struct{}
	Logger *slog.Logger
}

// Handle starts the job of a claimed run, and returns the job's result.
func (j *Jobs) Handle(ctx context.Context, run *events.Run) error {
	if run.HasJob() && !run.HandedOver() {
		if err := j.stop(ctx, run, jobOf(run, run.Handover.Attempt), run.Handover.Attempt); err != nil {
			return notStarted(fmt.Errorf("the job of attempt %d has to be stopped first: %w", run.Handover.Attempt, err))
		}
	}
	job := jobOf(run, run.Attempt)
	var err error
	if job.URL == "" {
		job.URL, err = j.start(ctx, run, job.Name)
	}
	if err == nil {
		err = j.follow(ctx, job)
	}
	switch {
	case errors.Is(err, client.ErrLeaseLost), errors.Is(context.Cause(ctx), client.ErrLeaseLost):
		j.stopIfUnwanted(context.WithoutCancel(ctx), run, job)
	case err != nil && ctx.Err() != nil:
		return client.ErrHandedOver // The worker is stopping, which is no fault of the job's.
	}
	return err
}

// Resume takes up a job that another worker started. It follows the job, or stops it if its attempt has ended.
func (j *Jobs) Resume(ctx context.Context, run *events.Run) error {
	if !run.HandedOver() {
		j.stopOrWarn(context.WithoutCancel(ctx), run, jobOf(run, run.Handover.Attempt), run.Handover.Attempt)
		return client.ErrHandedOver
	}
	if run.URL == "" {
		// The job may have yet to start, and its template may need the inputs.
		whole, err := j.Ledger.Run(ctx, run.ID, client.Query{})
		if err != nil {
			j.Logger.Warn("cannot read the run; trying again soon", "run", run.ID, "error", err)
			return client.ErrHandedOver
		}
		run.Inputs = whole.Inputs
	}
	return j.Handle(ctx, run)
}

// start hands the run over before it makes the job. If the worker dies in
// between, no lease lapses, so the next worker goes on with the same attempt.
func (j *Jobs) start(ctx context.Context, run *events.Run, name string) (url string, err error) {
	parameters, err := j.parameters(run)
	if err != nil {
		return "", err
	}
	spec := events.HandoverSpec{TimeoutSeconds: jobSeconds(j.Timeout)}
	if err := handOver(ctx, j.Ledger, run, spec); err != nil {
		return "", err
	}
	// A request that was broken off could make the job after the worker has looked for it to cancel it.
	spec.URL, err = j.Orchestrator.Start(context.WithoutCancel(ctx), name, parameters)
	switch {
	case errors.Is(err, errRejected):
		return "", err
	case err != nil:
		return "", notStarted(err)
	}
	j.Logger.Info("job started", "run", run.ID, "attempt", run.Attempt, "url", spec.URL)
	return spec.URL, handOver(ctx, j.Ledger, run, spec)
}

// parameters leaves the inputs out unless a template asks for them. They can be
// megabytes, and Prefect would evaluate attrs that look like its own templates.
func (j *Jobs) parameters(run *events.Run) (parameters Parameters, err error) {
	var document []byte
	if j.Template != nil {
		document, err = j.Template.Render(run)
	} else {
		values := map[string]any{}
		for _, coord := range sharedKeys(run) {
			values[coord.Name] = coord.Text
		}
		brief := *run
		brief.Inputs, brief.Handover, brief.URL, brief.Error, brief.ErrorLine = nil, nil, "", "", ""
		values[runParameter], parameters.Optional = &brief, true
		document, err = json.Marshal(values)
	}
	if err == nil && json.Unmarshal(document, &parameters.Values) != nil {
		err = errors.New("the body template must be a JSON object")
	}
	return parameters, err
}

// follow waits for the job's end, through any outage of the orchestrator.
func (j *Jobs) follow(ctx context.Context, job Job) error {
	poll := retry.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}
	for warned := false; ; {
		select {
		case <-j.Leave:
			return client.ErrHandedOver
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(poll.Next()):
		}
		now, err := j.Orchestrator.Find(ctx, job)
		switch {
		case errors.Is(err, errNoJob):
			return fmt.Errorf("the job %s was deleted before it ended", job.Name)
		case err != nil && !warned && ctx.Err() == nil:
			j.Logger.Warn("cannot see the job; trying again", "job", job.Name, "error", err)
		case now.Ended && now.Failure != "":
			return errors.New(now.Failure)
		case now.Ended:
			return nil
		}
		warned = err != nil
	}
}

// stopIfUnwanted stops the job of an attempt that has lost its run, unless the
// run has succeeded, or was given back by another worker and so still wants this job.
func (j *Jobs) stopIfUnwanted(ctx context.Context, run *events.Run, job Job) {
	now, err := j.Ledger.Run(ctx, run.ID, client.Query{})
	if err != nil {
		j.Logger.Warn("cannot read the run; trying again soon", "run", run.ID, "error", err)
		return
	}
	if now.Attempt != run.Attempt || now.State != events.Succeeded && now.State != events.Running && !now.Released {
		j.stopOrWarn(ctx, run, job, run.Attempt)
	}
}

// stopOrWarn need not try again: the ledger lists the job until it is told of its end, so Resume gets it.
func (j *Jobs) stopOrWarn(ctx context.Context, run *events.Run, job Job, attempt int) {
	if err := j.stop(ctx, run, job, attempt); err != nil {
		j.Logger.Warn("cannot stop the job; trying again soon", "job", job.Name, "error", err)
	}
}

// stop cancels the job of an attempt that has ended, and tells the ledger so.
func (j *Jobs) stop(ctx context.Context, run *events.Run, job Job, attempt int) error {
	job, err := j.Orchestrator.Find(ctx, job)
	if err == nil && !job.Ended {
		if err = j.Orchestrator.Cancel(ctx, job); err == nil {
			j.Logger.Info("job cancelled", "run", run.ID, "attempt", attempt, "url", job.URL)
		}
	}
	if err != nil && !errors.Is(err, errNoJob) {
		return err
	}
	err = j.Ledger.Release(ctx, &events.Run{ID: run.ID, Attempt: attempt}, "the job was stopped", 0)
	if errors.Is(err, client.ErrLeaseLost) {
		return nil // A later attempt has been handed over since.
	}
	return err
}
