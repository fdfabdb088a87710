//go:build unix

package worker

import (
	"os"
	"syscall"
)

// ownGroup lets a program be stopped with its children, and keeps a Ctrl-C
// meant for the worker away from it.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func stopGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGTERM) }

// killGroup ends whatever ignored stopGroup. Usually nothing is left.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
