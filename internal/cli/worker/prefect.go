package worker

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// prefect runs each job as a flow run of one deployment, through Prefect 3's REST API.
type prefect struct {
	*api
	flow, deployment string
}

// NewPrefect takes its credentials from Prefect's own variables, PREFECT_API_AUTH_STRING or PREFECT_API_KEY.
func NewPrefect(address, deployment string, header http.Header, getenv func(string) string) (Orchestrator, error) {
	api, err := newAPI("Prefect", address, header)
	if err != nil {
		return nil, err
	}
	p := &prefect{api: api, deployment: deployment}
	if flow, name, both := strings.Cut(deployment, "/"); both {
		p.flow, p.deployment = flow, name
	}
	if !strings.HasSuffix(p.base, "/api") && !strings.Contains(p.base, "/api/accounts/") {
		p.base += "/api"
	}
	if password := getenv("PREFECT_API_AUTH_STRING"); password != "" {
		p.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(password)))
	} else if key := strings.TrimSpace(getenv("PREFECT_API_KEY")); key != "" {
		p.header.Set("Authorization", "Bearer "+key)
	}
	p.renew = p.csrfToken
	return p, nil
}

// csrfToken fetches the only credential of Prefect's that expires. A server asks for it if its CSRF protection is on.
func (p *prefect) csrfToken(ctx context.Context) (http.Header, error) {
	var answer struct {
		Token string `json:"token"`
	}
	// A client has one token at a time, so a shared name would have renewals undo each other.
	client := events.NewID()
	if p.send(ctx, http.MethodGet, "/csrf-token?client="+client, nil, nil, &answer) != nil {
		return nil, errors.New("check PREFECT_API_AUTH_STRING or PREFECT_API_KEY")
	}
	return http.Header{"Prefect-Csrf-Token": {answer.Token}, "Prefect-Csrf-Client": {client}}, nil
}

type prefectDeployment struct {
	ID     string `json:"id"`
	Schema struct {
		Properties map[string]jsontext.Value `json:"properties"`
	} `json:"parameter_openapi_schema"`
}

type flowRun struct {
	ID    string `json:"id"`
	State struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"state"`
}

// anyOf is a filter of Prefect's on one field.
func anyOf(field, value string) map[string]any {
	return map[string]any{field: map[string][]string{"any_": {value}}}
}

// findDeployment is called for each job, because a deployment that is made again has a new id.
func (p *prefect) findDeployment(ctx context.Context) (deployment prefectDeployment, err error) {
	if p.flow != "" {
		err = p.call(ctx, http.MethodGet, "/deployments/name/"+url.PathEscape(p.flow)+"/"+url.PathEscape(p.deployment), nil, &deployment)
		return deployment, err
	}
	var found []prefectDeployment
	if err := p.call(ctx, http.MethodPost, "/deployments/filter", map[string]any{"deployments": anyOf("name", p.deployment)}, &found); err != nil {
		return deployment, err
	}
	if len(found) != 1 {
		return deployment, fmt.Errorf("%d deployments in Prefect are named %s; give --deployment FLOW/DEPLOYMENT", len(found), p.deployment)
	}
	return found[0], nil
}

// cloudPages turns the address of a workspace in Prefect Cloud's API into that of its pages.
var cloudPages = strings.NewReplacer("//api.prefect.cloud/api/accounts/", "//app.prefect.cloud/account/", "/workspaces/", "/workspace/")

// page ends in the flow run's id, which is how a job's URL identifies it.
func (p *prefect) page(run flowRun) string {
	return cloudPages.Replace(strings.TrimSuffix(p.base, "/api")) + "/runs/flow-run/" + run.ID
}

func (p *prefect) Start(ctx context.Context, name string, parameters Parameters) (string, error) {
	deployment, err := p.findDeployment(ctx)
	if err != nil {
		return "", err
	}
	// A flow crashes on a parameter that it does not declare.
	if declared := deployment.Schema.Properties; parameters.Optional && declared != nil {
		maps.DeleteFunc(parameters.Values, func(name string, _ jsontext.Value) bool { return declared[name] == nil })
	}
	// A repeated idempotency key gets a 200 with the first flow run. A 409 means bad parameters.
	var run flowRun
	err = p.call(ctx, http.MethodPost, "/deployments/"+url.PathEscape(deployment.ID)+"/create_flow_run",
		map[string]any{"name": name, "idempotency_key": name, "parameters": parameters.Values}, &run)
	return p.page(run), orRejected(err)
}

func (p *prefect) Find(ctx context.Context, job Job) (Job, error) {
	run, err := p.findFlowRun(ctx, job)
	if err != nil {
		return job, err
	}
	job.URL = p.page(run)
	switch state := run.State; state.Type {
	case "COMPLETED":
		job.Ended = true
	case "FAILED", "CRASHED", "CANCELLED":
		job.Ended, job.Failure = true, fmt.Sprintf("the flow run ended as %s: %s", strings.ToLower(state.Type), cmp.Or(state.Message, "Prefect gave no reason"))
	}
	return job, nil
}

func (p *prefect) findFlowRun(ctx context.Context, job Job) (run flowRun, err error) {
	if job.URL != "" {
		err = p.call(ctx, http.MethodGet, "/flow_runs/"+path.Base(job.URL), nil, &run)
		return run, orNoJob(err)
	}
	var found []flowRun
	if err := p.call(ctx, http.MethodPost, "/flow_runs/filter", map[string]any{"flow_runs": anyOf("idempotency_key", job.Name)}, &found); err != nil {
		return run, err
	}
	if len(found) == 0 {
		return run, errNoJob
	}
	return found[0], nil
}

// Cancel asks whatever runs the flow to stop it. Prefect itself cancels a flow run that has not begun.
func (p *prefect) Cancel(ctx context.Context, job Job) error {
	state := map[string]string{"type": "CANCELLING", "message": "Its run in the ledger was cancelled, or timed out."}
	return orNoJob(p.call(ctx, http.MethodPost, "/flow_runs/"+path.Base(job.URL)+"/set_state", map[string]any{"state": state}, nil))
}
