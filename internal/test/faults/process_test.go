//go:build slow && linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const root = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// programs is the folder of what the Dockerfile builds.
var programs string

func TestMain(m *testing.M) {
	programs = must(os.MkdirTemp("", "partledger-programs"))
	defer func() { _ = os.RemoveAll(programs) }()
	m.Run()
}

var build = sync.OnceValue(func() error {
	command := exec.Command("go", "build", "-o", programs+"/", "./cmd/...", "github.com/nats-io/nats-server/v2")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

// process is a program that can be killed and started again.
type process struct {
	t    *testing.T
	name string
	args []string
	env  []string
	log  string

	running *exec.Cmd
	exited  chan struct{}
}

func newProcess(t *testing.T, name string, args, env []string) *process {
	if err := build(); err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, name: name, args: args, env: env, log: filepath.Join(t.ArtifactDir(), name+".log")}
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			output, _ := os.ReadFile(p.log)
			lines := strings.Split(string(output), "\n")
			t.Logf("the last words of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-12):], "\n"))
		}
	})
	return p
}

// start runs the program, with these variables in place of its own.
func (p *process) start(env ...string) {
	log := must(os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	defer func() { _ = log.Close() }()
	command := exec.Command(filepath.Join(programs, p.args[0]), p.args[1:]...)
	command.Env, command.Stdout, command.Stderr = append(append([]string{"PATH=" + os.Getenv("PATH")}, p.env...), env...), log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	exited := make(chan struct{})
	p.running, p.exited = command, exited
	go func() { _ = command.Wait(); close(exited) }()
}

func (p *process) signal(signal syscall.Signal) { _ = p.running.Process.Signal(signal) }

// stop sends a signal and waits for the program to end.
func (p *process) stop(signal syscall.Signal) {
	if p.running != nil {
		p.signal(signal)
		<-p.exited
		p.running = nil
	}
}

func (p *process) kill() { p.stop(syscall.SIGKILL) }

// died reports whether the program has ended by itself.
func (p *process) died() bool {
	select {
	case <-p.exited:
		return p.running != nil
	default:
		return false
	}
}

// waitLimit is generous: it only keeps a broken test from hanging.
const waitLimit = 2 * time.Minute

// eventually waits until check stops complaining.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
