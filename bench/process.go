package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process is a server that the benchmark started, and that dies with it.
type process struct {
	*exec.Cmd
	output *bufio.Scanner
}

func start(command *exec.Cmd) *process {
	if command.SysProcAttr == nil {
		command.SysProcAttr = new(syscall.SysProcAttr)
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGQUIT
	command.Stderr = os.Stderr
	output := must(command.StdoutPipe())
	check(command.Start())
	return &process{command, bufio.NewScanner(output)}
}

// announced returns the address that the process prints after a label.
func (p *process) announced(label string) string {
	for p.output.Scan() {
		if words := strings.Fields(p.output.Text()); len(words) == 2 && words[0] == label {
			return words[1]
		}
	}
	panic(p.Path + " did not start")
}

func (p *process) stop(signal syscall.Signal) {
	check(p.Process.Signal(signal))
	_ = p.Wait() // it reports the signal
}

// resident returns a memory figure of the process in MiB: VmRSS now, or VmHWM at its peak.
func (p *process) resident(field string) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	return must(strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]))) >> 10
}

// awaitQuiet lets one run's background work end before the next run begins.
func awaitQuiet(timeout time.Duration) {
	busy := func() (ticks int) {
		stat := must(os.Open("/proc/stat"))
		defer func() { check(stat.Close()) }()
		var label string
		var user, nice, system int
		must(fmt.Fscan(io.LimitReader(stat, 256), &label, &user, &nice, &system))
		return user + nice + system
	}
	for started := time.Now(); time.Since(started) < timeout; {
		before := busy()
		if time.Sleep(250 * time.Millisecond); busy()-before < 6 {
			return
		}
	}
}
