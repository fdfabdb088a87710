package worker

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ownGroup keeps a Ctrl-C meant for the worker away from the program.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// runTethered runs a program in a job object, whose processes Windows ends if this process dies first.
func runTethered(process *exec.Cmd) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	setLimits(job, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	defer func() {
		setLimits(job, 0) // A program that has ended may leave children behind on purpose.
		_ = windows.CloseHandle(job)
	}()
	if err := process.Start(); err != nil {
		return err
	}
	// This fails for a program that has ended already, which needs no tether.
	_ = process.Process.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return process.Wait()
}

func setLimits(job windows.Handle, flags uint32) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
}

// stopGroup ends the program and its children at once: Windows has no signal that asks.
func stopGroup(leader *os.Process) error {
	return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}

// killGroup has nothing to do after stopGroup.
func killGroup(*os.Process) {}
