//go:build e2e

package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

const adminSecret = "a-secret-of-sufficient-length"

// incident is a day on which the report is late: the rates never came, and the cleaning of the orders failed.
func incident(t *testing.T, s *ledgertest.Server) (failed *events.Run) {
	for _, a := range [][3]string{{"orders", `,"due":"2h"`, "shop"}, {"rates", `,"due":"5h"`, "treasury"}, {"clean", "", "analytics"}, {"report", `,"due":"7h"`, "analytics"}} {
		s.Post(fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"date":{"kind":"day","start":"2024-08-02","end":"2024-08-03"%s}},"owner":%q}`, a[0], a[1], a[2]))
	}
	s.Post(`{"type":"trigger.set","trigger":"cleaning","output":"clean","inputs":[{"artifact":"orders"}],"attempts":1,"lease_seconds":600}`)
	s.Post(`{"type":"trigger.set","trigger":"reporting","output":"report","inputs":[{"artifact":"clean"},{"artifact":"rates"}]}`)
	s.Post(`{"type":"publish","artifact":"orders","partitions":{"date":"2024-08-02"},"version":"first","uri":"s3://lake/orders"}`)
	failed = claim(t, s.Client(), "cleaning")
	finish(s, failed, "no space left on device")
	return failed
}

func addToken(s *ledgertest.Server, name string, role events.Role, prefixes string) (secret string) {
	secret = events.NewSecret()
	s.Do("POST", "/v1/tokens", fmt.Sprintf(`{"name":%q,"role":%q,"prefixes":[%s],"secret":%q}`, name, role, prefixes, secret))
	return secret
}

func logged(s *ledgertest.Server, kind string) int {
	return len(ledgertest.Get[events.Page[events.Event]](s, "/v1/events?type="+kind).Items)
}

// confirm waits for the open dialog's dry run to show some texts, and then has it act.
func (b *browser) confirm(texts ...string) {
	b.t.Helper()
	b.sees("#action", texts...)
	b.click("#action .primary:enabled")
	b.until("!action.open")
}

func TestFromTheStatusToTheRootCauseAndItsMend(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	failed := incident(t, s)
	b := newBrowser(t, s.URL)
	b.open("")
	b.counts("tbody tr", 3)
	b.sees("tbody tr:first-child", "failed", "cleaning", "analytics", "no space left on device")
	b.click(`tr[data-key^="late report"] .lead a`)
	b.sees(".cause", "report", "clean", "run failed", "no space left on device")
	b.sees(".cause", "rates", "late", "Ask treasury")
	b.click(".cause button", "Retry")
	b.sees("#action .primary:enabled")
	if logged(s, "run.retry") > 0 {
		t.Fatal("the dry run acted")
	}
	b.confirm("back to waiting", "ledgerctl runs retry "+failed.ID)
	b.counts(".cause .badge[data-state=failed]", 0)

	b.click(".cause button", "Waive")
	b.hasFocusOn("#action [name=reason]")
	b.press("a bank holiday")
	b.sees("#action tbody tr", "rates", "-1")
	b.confirm("ledgerctl waive rates -p date=2024-08-02 --reason 'a bank holiday'")
	b.visit("#/artifacts/rates?p.date=2024-08-02")
	b.sees(".notice", "a bank holiday")
	b.click("main button", "Unwaive")
	b.confirm("1 partition will be expected again", "ledgerctl unwaive rates -p date=2024-08-02")
	b.sees(".title", "No live version", "late")

	b.visit("#/runs/" + failed.ID)
	b.click("main button", "Cancel run")
	b.confirm("ledgerctl runs cancel " + failed.ID)
	b.sees(".heading", "cancelled")
	b.until(`![...document.querySelectorAll('dt')].some(label => label.textContent === 'Error')`)
	b.click(".fields a", "#")
	b.sees("main", "Event #", "s3://lake/orders")

	// The keyboard alone can act, and the command that the dialog gives does the same.
	b.visit("#/triggers/cleaning")
	b.tabTo(`button[data-key="trigger.pause"]`)
	b.press(kb.Enter)
	b.sees("#action .primary:enabled")
	b.tabTo("#action .primary")
	b.press(kb.Enter)
	b.click("main button", "Resume")
	b.sees("#action", "free to start")
	words := strings.Fields(evaluate[string](b, `action.querySelector('pre').textContent`))
	b.press(kb.Escape)
	if code := cli.Run(t.Context(), append(words[1:], "--url", s.URL), nil, t.Output(), t.Output()); code != 0 {
		t.Fatalf("%v exits %d", words, code)
	}
	b.sees(".heading", "active")

	b.expectInConsole("404")
	s.Post(`{"type":"trigger.remove","trigger":"reporting"}`)
	b.visit("#/triggers/reporting")
	b.sees("main", "removed", "as it was", "rates")
}

func TestADraggedRangeIsBackfilledOnce(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	sixPartitions(s)
	s.Post(`{"type":"declare","artifact":"report","keys":{"date":{"kind":"day","start":"2024-08-01","end":"2025-01-01"}}}`)
	s.Post(`{"type":"trigger.set","trigger":"daily","output":"report","inputs":[{"artifact":"raw_events"}],"attempts":1,"lease_seconds":600}`)
	b := newBrowser(t, s.URL)
	b.open("#/artifacts/report?to.date=2024-08-05")
	b.check(b.driver.drag(b.centre("#cell-0"), b.centre("#cell-1")))
	b.sees("h1", "2024-08-01 to 2024-08-02")
	b.click("main button", "Backfill")
	b.sees("#action", "1 partition in 1 run", "1 partition left out", "ledgerctl backfill daily -p date=2024-08-01..2024-08-02 --only missing")
	evaluate[bool](b, `(button => (button.click(), button.click(), button.form.requestSubmit(), true))(action.querySelector('.primary'))`)
	b.sees(".fields", "1 partition in 1 run")
	if started := logged(s, "backfill.start"); started != 1 {
		t.Errorf("a double click started %d backfills", started)
	}
	failed := claim(t, s.Client(), "daily")
	finish(s, failed, "out of memory")
	b.sees(".heading .badge[data-state=failed]")

	b.visit("#/artifacts/report?to.date=2024-08-05")
	b.press("m", kb.Home, kb.ArrowRight)
	b.check(b.driver.press(kb.End, true))
	b.counts(".chosen", 4)
	b.press(kb.Enter)
	b.sees("h1", "2024-08-02 to 2024-08-05")

	id := s.Post(`{"type":"backfill.start","trigger":"daily","strategy":"single_run"}`).Backfill
	b.visit("#/backfills/" + id)
	b.sees(".fields", "151 partitions left out", "The first 100", "See all")
	run := claim(t, s.Client(), "daily")
	b.visit("#/runs/" + run.ID)
	b.sees(".fields", "Partitions", "date=2024-08-01", "date=2024-08-03")
	finish(s, run, "")
	b.visit("#/runs/" + failed.ID)
	b.sees(".heading", "mended")
	b.counts("main .commands, main .buttons", 0)

	id = s.Post(`{"type":"backfill.start","trigger":"daily","only":"all"}`).Backfill
	b.visit("#/backfills/" + id)
	b.click("main button", "Cancel backfill")
	b.confirm("ledgerctl backfill cancel " + id)
	b.sees(".heading", "cancelled")
}

func TestAVersionSaysWhatItIs(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	s.Post(`{"type":"publish","artifact":"source","version":"old","partitions":{"k":" a  b"}}`)
	s.Post(`{"type":"publish","artifact":"made","version":"v1","parents":[{"artifact":"source","version":"old"}]}`)
	s.Post(`{"type":"publish","artifact":"source","version":"new","partitions":{"k":" a  b"},"uri":"s3://two  spaces"}`)
	s.Post(`{"type":"publish","artifact":"source","version":"stray","partitions":{"other":"x"}}`)
	b := newBrowser(t, s.URL)
	b.open("#/artifacts/source/versions/stray")
	b.sees(".notice", "does not fit the keys")
	b.visit("#/artifacts/source/versions/old")
	b.sees(".notice", "old version", "new")
	b.visit("#/artifacts/made/versions/v1")
	b.sees(".heading", "stale")
	b.visit("#/artifacts/made")
	b.sees(".cause", "source", "Was read as old, and is now new")
	b.click(".cause a", "new")
	b.sees(".heading", "latest")
	b.until(`main.innerText.includes('k= a  b')`)
	b.click(".copyable button")
	b.until(`getSelection().toString() === 's3://two  spaces'`)
	b.click("main button", "Delete")
	b.confirm("withdrawn for good", "ledgerctl delete source new")
	b.sees(".notice", "has been deleted", "old")
}

func TestOnlyWhatMayBeDoneIsOffered(t *testing.T) {
	t.Parallel()
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: adminSecret})
	failed := incident(t, s)
	b := newBrowser(t, s.URL)
	b.expectInConsole("401")
	b.open("")
	useToken := func(secret string) {
		evaluate[bool](b, script(`(sessionStorage.setItem('partledger.token', %s), true)`, secret))
	}
	offers := func(route, want string) {
		t.Helper()
		b.visit(route)
		b.until(script(`[...main.querySelectorAll('[aria-haspopup]')].map(button => button.dataset.key).join(' ') === %s`, want))
	}
	const report, version = "#/artifacts/report?p.date=2024-08-02", "#/artifacts/orders/versions/first"
	for _, c := range []struct{ secret, onReport, onVersion string }{
		{addToken(s, "reader", events.RoleRead, ""), "", ""},
		{addToken(s, "writer", events.RoleWrite, ""), "waive run.retry waive", ""},
		{adminSecret, "backfill.start waive run.retry waive", "delete"},
	} {
		useToken(c.secret)
		offers(report, c.onReport)
		offers(version, c.onVersion)
		offers(version+"?as_of=7", "")
	}

	// A confined token is sent no events of runs, and its page keeps up all the same.
	useToken(addToken(s, "confined", events.RoleAdmin, `"orders","clean"`))
	offers("#/triggers/cleaning", "")
	offers("#/runs/"+failed.ID, "run.retry")
	s.Post(fmt.Sprintf(`{"type":"run.retry","run":%q}`, failed.ID))
	b.sees(".heading", "waiting")
	b.visit(version + "?as_of=7")
	s.Do("DELETE", "/v1/tokens/confined", "")
	b.sees("h1", "needs a token")

	backup := filepath.Join(t.TempDir(), "backup")
	if _, content := s.Do("GET", "/v1/backup", ""); os.WriteFile(backup, []byte(content), 0o600) != nil {
		t.Fatal("the backup was not written")
	}
	b.url = ledgertest.StartWith(t, daemon.Config{Replay: []string{backup}}).URL
	b.open(version)
	b.sees(".fields", "s3://lake/orders")
	offers(report, "")
}

func TestAnotherSiteCannotAct(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	incident(t, s)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><main id="main" aria-busy="true"></main><script>
			fetch(%q, {method: 'POST', mode: 'no-cors', body: '{"type":"trigger.pause","trigger":"cleaning"}'}).then(() => main.ariaBusy = 'false')
			</script>`, s.URL+"/v1/events")
	}))
	defer other.Close()
	b := newBrowser(t, other.URL)
	b.expectInConsole("403")
	b.open("")
	if logged(s, "trigger.pause") > 0 {
		t.Error("another site paused a trigger")
	}
}

func TestTheGraph(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	incident(t, s)
	b := newBrowser(t, s.URL)
	b.open("#/graph")
	b.counts(".vertex", 6)
	b.counts(".canvas path", 5)
	b.sees(".face[data-state=failed]", "cleaning", "1 failed")
	b.sees(".face[data-state=late]", "rates")
	b.click(".recentre", "on rates")
	b.counts(".vertex", 3)
	b.visit("#/graph?day=2024-08-02")
	b.sees(".face[data-state=landed]", "orders")
	b.click(".artifacts .face[data-state=failed]", "clean")
	b.hasTotals("failed", "1")

	for i := range 50 {
		s.Post(fmt.Sprintf(`{"type":"trigger.set","trigger":"notify%d","inputs":[{"artifact":"report"}]}`, i))
		s.Post(fmt.Sprintf(`{"type":"trigger.set","trigger":"copy%d","inputs":[{"artifact":"report"}]}`, i))
	}
	b.visit("#/graph?around=report")
	b.counts(".vertex", 80)
	b.sees(".notice", "80 of 106")
}

func TestPunctuality(t *testing.T) {
	t.Parallel()
	s := ledgertest.Start(t)
	s.Post(`{"type":"keys.add","set":"shops","keys":["paris"],"from":"2024-08-01"}`)
	s.Post(`{"type":"declare","artifact":"pulse","keys":{"slot":{"kind":"interval","seconds":1,"start":"2024-08-01","due":"0s"},"shop":{"kind":"dynamic","set":"shops"}}}`)
	b := newBrowser(t, s.URL)
	b.open("#/artifacts/pulse?tab=punctuality&from.slot=-5s")
	b.sees("tbody tr", "slot=", "not caught up")
	b.visit("#/history?kind=deadlines")
	b.sees("tbody tr", "late", "pulse", "1 missing at")
	b.visit("#/artifacts/pulse?tab=sets&from.slot=-5s")
	b.sees("tbody tr", "paris from 2024-08-01")
}
