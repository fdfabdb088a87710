//go:build unix

package worker

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// ownGroup lets a program be stopped with its children, and keeps a Ctrl-C
// meant for the worker away from it.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// watchdogScript reads a process group's id, and kills that group if its input ends before a second line.
const watchdogScript = `read -r group && { read -r finished || kill -s KILL -- "-$group"; }`

// runTethered runs a program whose group is killed if this process dies first.
// A watchdog does that, because Linux's parent-death signal would spare the
// program's children, and other systems have none.
func runTethered(process *exec.Cmd) error {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env, watchdog.SysProcAttr = []string{}, ownGroup()
	tether, err := watchdog.StdinPipe()
	if err != nil {
		return err
	}
	// A system without a shell is a bare container, whose processes all end with its first.
	if watchdog.Start() != nil {
		return process.Run()
	}
	defer func() {
		_ = tether.Close()
		_ = watchdog.Wait()
	}()
	if err := process.Start(); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(tether, process.Process.Pid)
	err = process.Wait()
	_, _ = fmt.Fprintln(tether)
	return err
}

func stopGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGTERM) }

// killGroup ends whatever ignored stopGroup. Usually nothing is left.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
