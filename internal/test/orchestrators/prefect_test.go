//go:build integration && unix

package orchestrators

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

func TestPrefect(t *testing.T) {
	const credentials = "ledger:" + password
	r := newRig(t, "prefect")
	api := r.url + "/api"
	r.env = append(r.env,
		"PREFECT_HOME="+r.folder+"/prefect", "PREFECT_API_URL="+api, "PREFECT_API_AUTH_STRING="+credentials, "PREFECT_SERVER_API_AUTH_STRING="+credentials,
		"PREFECT_SERVER_ANALYTICS_ENABLED=false", "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false", "PREFECT_SERVER_UI_ENABLED=false",
		"PREFECT_SERVER_CSRF_PROTECTION_ENABLED=true", "PREFECT_SERVER_CSRF_TOKEN_EXPIRATION=PT20S", "PREFECT_RUNNER_POLL_FREQUENCY=2",
	)
	authorize := func() http.Header {
		header, name := http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))}}, events.NewID()
		var answer struct {
			Token string `json:"token"`
		}
		request(http.MethodGet, api+"/csrf-token?client="+name, header, "", &answer)
		header.Set("Prefect-Csrf-Client", name)
		header.Set("Prefect-Csrf-Token", answer.Token)
		return header
	}
	r.tell(orchestrator{
		flags:     []string{"--prefect", r.proxyURL + "/api", "--deployment", "report/daily"},
		succeeded: "COMPLETED", failed: "FAILED", cancelled: "CANCELLED", failure: "OSError: the disk is full",
		boot: func() {
			r.start("prefect", "server", "start", "--host", "127.0.0.1", "--port", r.port, "--analytics-off", "--no-ui")
			r.await("Prefect", func() bool { return request(http.MethodGet, api+"/health", nil, "", nil) == http.StatusOK })
			r.start("python", r.sources+"/flow.py")
		},
		awaitExpiry: func() {
			header := authorize()
			r.await("a token to expire", func() bool {
				return request(http.MethodPost, api+"/flows/count", header, "{}", nil) == http.StatusForbidden
			})
		},
		jobs: func() map[string]string {
			var runs []map[string]any
			request(http.MethodPost, api+"/flow_runs/filter", authorize(), "{}", &runs)
			states := map[string]string{}
			for _, run := range runs {
				states[run["name"].(string)] = run["state_type"].(string)
			}
			return states
		},
	})

	t.Log("Parameters that Prefect refuses fail the run.")
	r.ledgerctl("trigger", "set", "mistyped", "--input", "other", "--attempts", "1")
	r.ledgerctl("publish", "other", "-p", "date=2026-08-01")
	r.ledgerctl("work", "mistyped", "--max-runs", "1", "--prefect", r.url, "--deployment", "mistyped")
	run := must.Get(client.Collect(r.ledger.Runs(t.Context(), client.RunFilter{Trigger: "mistyped"}, client.Query{})))[0]
	if run.State != events.Failed || !strings.Contains(run.Error, "409 Conflict") || !strings.Contains(run.Error, "integer") {
		t.Errorf("the run is %s: %s", run.State, run.Error)
	}
}
