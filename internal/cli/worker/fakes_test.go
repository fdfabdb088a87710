//go:build slow

package worker_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
)

// The fakes answer as Airflow 3.1.8 and Prefect 3.6.23 do. The tests in internal/test/orchestrators run the real ones.

type jobState int

const (
	going jobState = iota
	succeeded
	failed
	cancelled
)

type fakeJob struct {
	name       string
	parameters map[string]any
	state      jobState
}

// fake is what an orchestrator holds, and how it misbehaves. Handlers run under its lock.
type fake struct {
	sync.Mutex
	flags      []string // that point a worker at it
	jobs       []*fakeJob
	token      int  // raising it expires the credentials
	status     int  // if set, the answer to everything
	loseAnswer bool // the next job is made, but its request is broken off
	reject     bool // the parameters are bad
	paused     bool
}

func (f *fake) change(edit func()) {
	f.Lock()
	defer f.Unlock()
	edit()
}

func (f *fake) snapshot() (jobs []fakeJob) {
	f.Lock()
	defer f.Unlock()
	for _, job := range f.jobs {
		jobs = append(jobs, *job)
	}
	return jobs
}

func (f *fake) find(name string) *fakeJob {
	if i := slices.IndexFunc(f.jobs, func(job *fakeJob) bool { return job.name == name }); i >= 0 {
		return f.jobs[i]
	}
	return nil
}

func (f *fake) add(name string, parameters map[string]any) {
	f.jobs = append(f.jobs, &fakeJob{name: name, parameters: parameters})
	if f.loseAnswer {
		f.loseAnswer = false
		panic(http.ErrAbortHandler)
	}
}

// route gets a request and its decoded body, and returns a status and JSON.
type route func(r *http.Request, body map[string]any) (int, string)

func (f *fake) serve(t *testing.T, guard route, routes map[string]route) string {
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body map[string]any
			_ = json.UnmarshalRead(r.Body, &body)
			f.Lock()
			defer f.Unlock()
			status, answer := f.status, "a proxy's page"
			if status == 0 {
				status, answer = guard(r, body)
			}
			if status == 0 {
				status, answer = handle(r, body)
			}
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, answer)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (f *fake) onJob(missing string, handle func(*fakeJob) string) route {
	return func(r *http.Request, _ map[string]any) (int, string) {
		if job := f.find(r.PathValue("job")); job != nil {
			return http.StatusOK, handle(job)
		}
		return http.StatusNotFound, fmt.Sprintf(`{"detail":%q}`, missing)
	}
}

func fakeAirflow(t *testing.T) *fake {
	const dag, missing = "/api/v2/dags/report", "The DagRun with dag_id: `report` and run_id: `x` was not found"
	f := new(fake)
	url := f.serve(t, func(r *http.Request, _ map[string]any) (int, string) {
		if r.URL.Path != "/auth/token" && r.Header.Get("Authorization") != fmt.Sprint("Bearer t", f.token) {
			return http.StatusUnauthorized, `{"detail":"Token Expired"}`
		}
		return 0, ""
	}, map[string]route{
		"POST /auth/token": func(*http.Request, map[string]any) (int, string) {
			return http.StatusCreated, fmt.Sprintf(`{"access_token":"t%d"}`, f.token)
		},
		"GET " + dag: func(*http.Request, map[string]any) (int, string) {
			return http.StatusOK, fmt.Sprintf(`{"is_paused":%t,"has_import_errors":false}`, f.paused)
		},
		"POST " + dag + "/dagRuns": func(_ *http.Request, body map[string]any) (int, string) {
			name := body["dag_run_id"].(string)
			switch _, dated := body["logical_date"]; {
			case !dated:
				return http.StatusUnprocessableEntity, `{"detail":[{"type":"missing","loc":["body","logical_date"]}]}`
			case f.reject:
				return http.StatusBadRequest, `{"detail":"Invalid input for param date: '2026-08-02' is not of type 'integer'"}`
			case f.find(name) != nil:
				return http.StatusConflict, `{"detail":{"reason":"Unique constraint violation"}}`
			}
			f.add(name, body["conf"].(map[string]any))
			return http.StatusOK, `{"state":"queued"}`
		},
		"GET " + dag + "/dagRuns/{job}": f.onJob(missing, func(job *fakeJob) string {
			return fmt.Sprintf(`{"state":%q}`, []string{"running", "success", "failed", "failed"}[job.state])
		}),
		"GET " + dag + "/dagRuns/{job}/taskInstances": f.onJob(missing, func(*fakeJob) string { return `{"task_instances":[{"task_id":"load"}]}` }),
		"PATCH " + dag + "/dagRuns/{job}": f.onJob(missing, func(job *fakeJob) string {
			job.state = cancelled
			return `{"state":"failed"}`
		}),
	})
	f.flags = []string{"--airflow", url, "--dag", "report"}
	return f
}

func fakePrefect(t *testing.T) *fake {
	const missing = "Flow run not found"
	f := new(fake)
	flowRun := func(job *fakeJob) string {
		return fmt.Sprintf(`{"id":%q,"state":{"type":%q,"message":"in load"}}`, job.name, []string{"RUNNING", "COMPLETED", "FAILED", "CANCELLED"}[job.state])
	}
	url := f.serve(t, func(r *http.Request, _ map[string]any) (int, string) {
		if r.Method != http.MethodGet && r.Header.Get("Prefect-Csrf-Token") != fmt.Sprint("t", f.token) {
			return http.StatusForbidden, `{"detail":"Invalid CSRF token or client identifier."}`
		}
		return 0, ""
	}, map[string]route{
		"GET /api/csrf-token": func(*http.Request, map[string]any) (int, string) {
			return http.StatusOK, fmt.Sprintf(`{"token":"t%d"}`, f.token)
		},
		"GET /api/deployments/name/report/daily": func(*http.Request, map[string]any) (int, string) {
			return http.StatusOK, `{"id":"d1","parameter_openapi_schema":{"properties":{"date":{},"ledger_run":{}}}}`
		},
		"POST /api/deployments/d1/create_flow_run": func(_ *http.Request, body map[string]any) (int, string) {
			name := body["idempotency_key"].(string)
			if f.reject {
				return http.StatusConflict, `{"detail":"Error creating flow run: Validation failed for field 'date'. Failure reason: '2026-08-02' is not of type 'integer'"}`
			}
			if job := f.find(name); job != nil {
				return http.StatusOK, flowRun(job)
			}
			f.add(name, body["parameters"].(map[string]any))
			return http.StatusCreated, flowRun(f.find(name))
		},
		"POST /api/flow_runs/filter": func(_ *http.Request, body map[string]any) (int, string) {
			key := body["flow_runs"].(map[string]any)["idempotency_key"].(map[string]any)["any_"].([]any)[0]
			if job := f.find(key.(string)); job != nil {
				return http.StatusOK, "[" + flowRun(job) + "]"
			}
			return http.StatusOK, "[]"
		},
		"GET /api/flow_runs/{job}": f.onJob(missing, flowRun),
		"POST /api/flow_runs/{job}/set_state": f.onJob(missing, func(job *fakeJob) string {
			job.state = cancelled
			return `{"status":"ACCEPT"}`
		}),
	})
	f.flags = []string{"--prefect", url, "--deployment", "report/daily"}
	return f
}
