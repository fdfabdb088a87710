//go:build integration && unix

package orchestrators

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
)

func TestAirflow(t *testing.T) {
	r := newRig(t, "airflow")
	passwords := r.folder + "/passwords.json"
	must.Do(os.WriteFile(passwords, fmt.Appendf(nil, `{"ledger":%q}`, password), 0o600))
	r.env = append(r.env,
		"AIRFLOW_USERNAME=ledger", "AIRFLOW_PASSWORD="+password, "AIRFLOW_HOME="+r.folder+"/airflow",
		"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=ledger:user", "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE="+passwords,
		"AIRFLOW__CORE__DAGS_FOLDER="+r.sources, "AIRFLOW__CORE__LOAD_EXAMPLES=false", "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=false",
		"AIRFLOW__CORE__PARALLELISM=1", "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT=300", "AIRFLOW__API__BASE_URL="+r.url,
		"AIRFLOW__API_AUTH__JWT_SECRET="+password+password+password+password, "AIRFLOW__API_AUTH__JWT_EXPIRATION_TIME=5",
	)
	logIn := func() http.Header {
		var answer struct {
			Token string `json:"access_token"`
		}
		request(http.MethodPost, r.url+"/auth/token", nil, fmt.Sprintf(`{"username":"ledger","password":%q}`, password), &answer)
		return http.Header{"Authorization": {"Bearer " + answer.Token}}
	}
	dags := r.url + "/api/v2/dags/"
	r.tell(orchestrator{
		flags:     []string{"--airflow", r.proxyURL, "--dag", "report"},
		succeeded: "success", failed: "failed", cancelled: "failed", failure: "the DAG report failed in build",
		boot: func() {
			r.run("airflow", "db", "migrate")
			r.run("airflow", "dags", "reserialize") // This spares a process that would watch the DAGs.
			r.start("airflow", "api-server", "--host", "127.0.0.1", "--port", r.port, "--workers", "1")
			r.await("Airflow", func() bool { return request(http.MethodGet, r.url+"/api/v2/version", nil, "", nil) == http.StatusOK })
			r.start("airflow", "scheduler", "--skip-serve-logs")
		},
		awaitExpiry: func() {
			token := logIn()
			r.await("a token to expire", func() bool { return request(http.MethodGet, dags+"report", token, "", nil) == http.StatusUnauthorized })
		},
		jobs: func() map[string]string {
			var answer struct {
				Runs []map[string]any `json:"dag_runs"`
			}
			request(http.MethodGet, dags+"report/dagRuns", logIn(), "", &answer)
			states := map[string]string{}
			for _, run := range answer.Runs {
				states[run["dag_run_id"].(string)] = run["state"].(string)
			}
			return states
		},
	})

	t.Log("The sensor defers until all of its selection has landed.")
	awaitSensor := func(state string) {
		r.await("the sensor in the state "+state, func() bool {
			var task map[string]any
			request(http.MethodGet, dags+"sensing/dagRuns/once/taskInstances/wait", logIn(), "", &task)
			if task["state"] != state && (task["state"] == "failed" || task["state"] == "success") {
				t.Fatalf("the sensor ended as %s", task["state"])
			}
			return task["state"] == state
		})
	}
	r.start("airflow", "triggerer", "--skip-serve-logs")
	r.ledgerctl("publish", "rates", "-p", "date=2026-09-01")
	request(http.MethodPost, dags+"sensing/dagRuns", logIn(), `{"dag_run_id":"once","logical_date":null,"conf":{"date":"2026-09-01"}}`, nil)
	awaitSensor("deferred")
	r.ledgerctl("publish", "rates", "-p", "date=2026-09-02")
	awaitSensor("success")
}
