//go:build integration && unix

package orchestrators

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/test/must"
)

const password = "only-for-this-test"

// rig is a ledgerd, and a home for one orchestrator, which listens on loopback only.
type rig struct {
	t       *testing.T
	folder  string
	tools   string // the orchestrator's installation
	sources string // the DAGs and flows
	env     []string
	ledger  *client.Client
	crash   atomic.Pointer[string] // a background program that ended by itself
	// The worker reaches the orchestrator at port through a proxy, which cut breaks.
	port, url, proxyURL string
	cut                 atomic.Bool
	refusals            atomic.Int64 // the 401s and 403s that the worker got
}

func newRig(t *testing.T, orchestrator string) *rig {
	installed := os.Getenv("ORCHESTRATORS")
	if installed == "" {
		t.Skip("run `make test-integrations`, which installs " + orchestrator)
	}
	root, ledgerURL := must.Get(filepath.Abs("../../..")), "http://127.0.0.1:"+freePort()
	r := &rig{t: t, folder: t.TempDir(), tools: filepath.Join(installed, orchestrator), port: freePort()}
	// Prefect serves only a flow that lies below its working folder.
	r.sources = r.folder + "/sources"
	must.Do(os.CopyFS(r.sources, os.DirFS(root+"/clients/python/tests/orchestrators")))
	if output, err := exec.Command("go", "-C", root, "build", "-o", r.folder, "./cmd/ledgerd", "./cmd/ledgerctl").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r.env = []string{
		"PATH=" + r.tools + "/bin:/usr/bin:/bin", "HOME=" + r.folder, "JOB_FOLDER=" + r.folder, "LEDGER_URL=" + ledgerURL, "DO_NOT_TRACK=1",
		"PYTHONPATH=" + root + "/clients/python/src:" + r.sources, "PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1",
	}
	r.start(r.folder+"/ledgerd", "--listen", strings.TrimPrefix(ledgerURL, "http://"), "--nats-listen", "127.0.0.1:0")
	r.await("ledgerd", func() bool { return request(http.MethodGet, ledgerURL+"/readyz", nil, "", nil) == http.StatusOK })
	r.ledger = must.Get(client.New(client.Config{URLs: []string{ledgerURL}}))
	t.Cleanup(r.ledger.Close)

	r.url = "http://127.0.0.1:" + r.port
	proxy := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(r.url)))
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(response *http.Response) error {
		if r.cut.Load() {
			return errors.New("cut")
		}
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			r.refusals.Add(1)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	r.proxyURL = server.URL
	return r
}

func freePort() string {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// process is a program in the background, whose output is shown if the test fails.
type process struct {
	log  string
	kill func()
}

func (p process) hasLogged(text string) bool {
	return strings.Contains(string(must.Get(os.ReadFile(p.log))), text)
}

func (r *rig) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(r.tools, "bin", program)
	}
	command := exec.Command(program, args...)
	command.Env, command.Dir, command.SysProcAttr = r.env, r.folder, &syscall.SysProcAttr{Setpgid: true}
	return command
}

func (r *rig) run(program string, args ...string) {
	r.t.Helper()
	if output, err := r.command(program, args...).CombinedOutput(); err != nil {
		r.t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
}

func (r *rig) start(program string, args ...string) process {
	command, log := r.command(program, args...), must.Get(os.CreateTemp(r.folder, filepath.Base(program)+"-*.log"))
	command.Stdout, command.Stderr = log, log
	must.Do(command.Start())
	must.Do(log.Close())
	var killed atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		if err := command.Wait(); !killed.Load() {
			r.crash.Store(new(fmt.Sprintf("%s %v has ended: %v", program, args, err)))
		}
	})
	p := process{log: log.Name(), kill: sync.OnceFunc(func() {
		killed.Store(true)
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		running.Wait()
	})}
	r.t.Cleanup(func() {
		if p.kill(); r.t.Failed() {
			output := must.Get(os.ReadFile(p.log))
			r.t.Logf("%s %v:\n%s", program, args, output[max(len(output)-3000, 0):])
		}
	})
	return p
}

// await is patient, since these programs can take minutes to start.
func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(300 * time.Millisecond) {
		if crash := r.crash.Load(); crash != nil {
			r.t.Fatal(*crash)
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
	r.t.Log("saw", what)
}

// request returns the status, or 0 if there is no answer.
func request(method, address string, header http.Header, body string, answer any) int {
	request := must.Get(http.NewRequest(method, address, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for name := range header {
		request.Header.Set(name, header.Get(name))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	if content, _ := io.ReadAll(response.Body); answer != nil && response.StatusCode/100 == 2 {
		must.Do(json.Unmarshal(content, answer))
	}
	return response.StatusCode
}
