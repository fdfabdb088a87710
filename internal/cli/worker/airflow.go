package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// airflow runs each job as a run of one DAG, through Airflow 3's REST API.
type airflow struct {
	*api
	dag, dagPath       string
	username, password string
}

// NewAirflow logs in with AIRFLOW_USERNAME and AIRFLOW_PASSWORD whenever Airflow asks for a new token.
func NewAirflow(address, dag string, header http.Header, getenv func(string) string) (Orchestrator, error) {
	api, err := newAPI("Airflow", address, header)
	if err != nil {
		return nil, err
	}
	a := &airflow{api: api, dag: dag, dagPath: "/api/v2/dags/" + url.PathEscape(dag), username: getenv("AIRFLOW_USERNAME"), password: getenv("AIRFLOW_PASSWORD")}
	a.base, a.renew = strings.TrimSuffix(a.base, "/api/v2"), a.logIn
	return a, nil
}

// logIn is tried even without a user name, since an Airflow on which everyone is an admin needs none.
func (a *airflow) logIn(ctx context.Context) (http.Header, error) {
	var answer struct {
		Token string `json:"access_token"`
	}
	if err := a.send(ctx, http.MethodPost, "/auth/token", nil, map[string]string{"username": a.username, "password": a.password}, &answer); err != nil {
		return nil, fmt.Errorf("cannot log in with AIRFLOW_USERNAME and AIRFLOW_PASSWORD: %w", err)
	}
	return http.Header{"Authorization": {"Bearer " + answer.Token}}, nil
}

func (a *airflow) runPath(name string) string { return a.dagPath + "/dagRuns/" + url.PathEscape(name) }

func (a *airflow) page(name string) string {
	return a.base + "/dags/" + url.PathEscape(a.dag) + "/runs/" + url.PathEscape(name)
}

func (a *airflow) Start(ctx context.Context, name string, parameters Parameters) (string, error) {
	var dag struct {
		Paused bool `json:"is_paused"`
		Broken bool `json:"has_import_errors"`
	}
	switch err := a.call(ctx, http.MethodGet, a.dagPath, nil, &dag); {
	case err != nil:
		return "", err
	case dag.Paused:
		// Airflow would queue the job, and never run it.
		return "", fmt.Errorf("the DAG %s is paused in Airflow", a.dag)
	case dag.Broken:
		return "", fmt.Errorf("the DAG %s has import errors in Airflow", a.dag)
	}
	// Airflow allows one run for each logical date, which would rule out retries and corrections.
	err := a.call(ctx, http.MethodPost, a.dagPath+"/dagRuns", map[string]any{"dag_run_id": name, "logical_date": nil, "conf": parameters.Values}, nil)
	if hasStatus(err, http.StatusConflict) {
		// Any unique constraint gives a 409, so only the job itself proves a duplicate.
		if _, failure := a.Find(ctx, Job{Name: name}); !errors.Is(failure, errNoJob) {
			return a.page(name), failure
		}
	}
	return a.page(name), orRejected(err)
}

func (a *airflow) Find(ctx context.Context, job Job) (Job, error) {
	var dagRun struct {
		State string `json:"state"`
	}
	if err := a.call(ctx, http.MethodGet, a.runPath(job.Name), nil, &dagRun); err != nil {
		return job, orNoJob(err)
	}
	job.URL, job.Ended = a.page(job.Name), dagRun.State == "success" || dagRun.State == "failed"
	if dagRun.State == "failed" {
		job.Failure = fmt.Sprintf("the DAG %s failed%s", a.dag, a.failedTasks(ctx, job))
	}
	return job, nil
}

// failedTasks names where a DAG failed. It is empty if Airflow does not say.
func (a *airflow) failedTasks(ctx context.Context, job Job) string {
	var answer struct {
		Tasks []struct {
			ID string `json:"task_id"`
		} `json:"task_instances"`
	}
	if a.call(ctx, http.MethodGet, a.runPath(job.Name)+"/taskInstances?state=failed&limit=5", nil, &answer) != nil || len(answer.Tasks) == 0 {
		return ""
	}
	var names []string
	for _, task := range answer.Tasks {
		names = append(names, task.ID)
	}
	return " in " + strings.Join(names, ", ")
}

// Cancel marks the DAG run as failed, which is how Airflow stops its tasks.
func (a *airflow) Cancel(ctx context.Context, job Job) error {
	return orNoJob(a.call(ctx, http.MethodPatch, a.runPath(job.Name), map[string]string{"state": "failed"}, nil))
}
