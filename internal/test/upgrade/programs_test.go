//go:build upgrade && unix

package upgrade

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

const (
	root           = "../../.."
	releasedCommit = "90bb60a"
)

// programs is a folder with ledgerd, ledgerctl and projector.
type programs string

func buildReleased(t *testing.T) programs {
	source := t.TempDir()
	run(t, exec.Command("sh", "-c", `git -C "$0" archive "$1" | tar -x -C "$2"`, root, releasedCommit, source))
	return build(t, source)
}

func build(t *testing.T, source string) programs {
	dir := t.TempDir()
	run(t, exec.Command("go", "-C", source, "build", "-ldflags=-s", "-o", dir, "./cmd/..."))
	return programs(dir)
}

func run(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout)
}

// command keeps the settings of a real ledger away from the program.
func (p programs) command(env []string, name string, args ...string) *exec.Cmd {
	if !strings.Contains(name, "/") {
		name = filepath.Join(string(p), name)
	}
	command := exec.Command(name, args...)
	command.Env = append([]string{"PATH=" + string(p) + ":" + os.Getenv("PATH")}, env...)
	return command
}

// service is a ledgerd or a projector, which keeps its address whichever release runs it.
type service struct {
	t       *testing.T
	name    string
	address string
	args    []string
	env     []string

	log     string
	process *exec.Cmd
	exited  chan struct{}
}

func (s *service) url() string { return "http://" + s.address }

// start returns once the service is ready.
func (s *service) start(release programs) {
	s.t.Helper()
	log := must.Get(os.CreateTemp(s.t.ArtifactDir(), s.name+"-*.log"))
	process, exited := release.command(s.env, s.name, append(s.args, "--listen", s.address)...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	must.Do(process.Start())
	go func() {
		_, _ = process.Wait(), log.Close()
		close(exited)
	}()
	s.log, s.process, s.exited = log.Name(), process, exited
	s.t.Cleanup(func() {
		_ = process.Process.Kill()
		if <-exited; s.t.Failed() {
			s.t.Logf("%s:\n%s", process, must.Get(os.ReadFile(log.Name())))
		}
	})
	ledgertest.Eventually(s.t, fmt.Sprint(process, " to be ready"), func() bool {
		status, _ := s.get("/readyz", "")
		return status == http.StatusOK
	})
}

func (s *service) stop() {
	s.t.Helper()
	must.Do(s.process.Process.Signal(syscall.SIGTERM))
	if <-s.exited; !s.process.ProcessState.Success() {
		s.t.Fatalf("%s: %s", s.process, s.process.ProcessState)
	}
}

// get returns the status 0 if the service does not answer.
func (s *service) get(path, token string) (int, []byte) {
	request := must.Get(http.NewRequest(http.MethodGet, s.url()+path, nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, must.Get(io.ReadAll(response.Body))
}
