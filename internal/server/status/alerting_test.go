//go:build integration

package status_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

const deploy = "../../../deploy"

type alert struct {
	Status      string            `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// TestALateAlertFiresAndResolves runs Debian's prometheus and prometheus-alertmanager on the shipped rules.
func TestALateAlertFiresAndResolves(t *testing.T) {
	l := &ledger{Server: ledgertest.Start(t), t: t}
	alerts := make(chan alert, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice struct {
			Alerts []alert `json:"alerts"`
		}
		if err := json.UnmarshalRead(r.Body, &notice); err != nil {
			t.Error(err)
		}
		for _, a := range notice.Alerts {
			alerts <- a
		}
	}))
	t.Cleanup(receiver.Close)
	manager := serve(t, "prometheus-alertmanager", fmt.Sprintf(`
route:
  receiver: nobody
  routes: [{matchers: ['owner="shop"'], receiver: shop, group_wait: 0s, group_interval: 1s}]
receivers: [{name: nobody}, {name: shop, webhook_configs: [{url: %q}]}]
`, receiver.URL), "--cluster.listen-address=", "--storage.path="+t.TempDir())
	prometheus := serve(t, "prometheus", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: ledgerd, static_configs: [{targets: [%q]}]}]
`, must.Get(filepath.Abs(deploy+"/alerts.yml")), manager, strings.TrimPrefix(l.URL, "http://")), "--storage.tsdb.path="+t.TempDir(), "--rules.alert.resend-delay=1s")
	expect := func(status string) alert {
		select {
		case a := <-alerts:
			if a.Status != status || a.Labels["alertname"] != "LedgerDataLate" || a.Labels["artifact"] != "orders" {
				t.Fatalf("the receiver got %+v, want it %s", a, status)
			}
			return a
		case <-time.After(2 * time.Minute):
			t.Fatalf("no alert is %s", status)
			return alert{}
		}
	}

	// The artifact has one window, which is about to end.
	begins := time.Now().UTC().Truncate(time.Second)
	l.post(`{"type":"declare","artifact":"orders","owner":"shop","keys":{"slot":{"kind":"interval","seconds":2,"start":%q,"end":%q,"due":"1s"}}}`,
		begins.Format(time.RFC3339), begins.Add(time.Second).Format(time.RFC3339))
	l.post(`{"type":"trigger.set","trigger":"each","inputs":[{"artifact":"orders"}]}`)
	if summary := expect("firing").Annotations["summary"]; !strings.HasPrefix(summary, "orders has late partitions: 1.") {
		t.Errorf("the alert says %q", summary)
	}
	l.post(`{"type":"publish","artifact":"orders","partitions":{"slot":%q}}`, begins.Format(time.RFC3339))
	expect("resolved")
	checkDashboard(t, prometheus)
}

// checkDashboard has Prometheus evaluate each of the dashboard's queries, and find each metric that they name.
func checkDashboard(t *testing.T, prometheus string) {
	var dashboard struct {
		Panels []struct {
			Targets []struct {
				Expr string `json:"expr"`
			} `json:"targets"`
		} `json:"panels"`
	}
	text := must.Get(os.ReadFile(deploy + "/grafana.json"))
	must.Do(json.Unmarshal(text, &dashboard))
	query := func(expression string) string {
		return fetch("http://" + prometheus + "/api/v1/query?query=" + url.QueryEscape(strings.ReplaceAll(expression, "$owner", ".*")))
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if answer := query(target.Expr); !strings.Contains(answer, `"status":"success"`) {
				t.Errorf("%s: %s", target.Expr, answer)
			}
		}
	}
	for _, metric := range regexp.MustCompile(`ledger_\w+`).FindAllString(string(text), -1) {
		ledgertest.Eventually(t, metric, func() bool { return strings.Contains(query(metric), `"value"`) })
	}
}

// serve runs a program on loopback until the test ends, and returns its address.
func serve(t *testing.T, program, config string, flags ...string) string {
	file := filepath.Join(t.TempDir(), "config.yml")
	must.Do(os.WriteFile(file, []byte(config), 0o600))
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	must.Do(listener.Close())
	command := exec.CommandContext(t.Context(), program, append(flags, "--config.file="+file, "--web.listen-address="+address, "--log.level=warn")...)
	command.Stderr = t.Output()
	if err := command.Start(); err != nil {
		t.Fatalf("%v; install Debian's %s", err, program)
	}
	t.Cleanup(func() { _ = command.Wait() }) // The end of the test kills it.
	ledgertest.Eventually(t, program, func() bool { return fetch("http://"+address+"/-/healthy") != "" })
	return address
}

// fetch returns an answer's body, or "" if there is none.
func fetch(address string) string {
	response, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
