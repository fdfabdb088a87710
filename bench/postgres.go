package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Everything else keeps its default, fsync and synchronous_commit among them.
var postgresSettings = []string{
	"shared_buffers=1GB", "max_wal_size=8GB", "work_mem=64MB", "random_page_cost=1.1", "jit=off",
	"listen_addresses=", "log_min_messages=fatal",
}

// startBaseline runs Debian's PostgreSQL on a Unix socket, and the service on top.
func startBaseline() (s *server, stop func()) {
	installed := must(filepath.Glob("/usr/lib/postgresql/*/bin"))
	if len(installed) == 0 {
		log.Fatal("the baseline needs PostgreSQL: apt-get install postgresql")
	}
	dir := filepath.Join(workspace, "postgres")
	fresh := os.Mkdir(dir, 0o700) == nil
	tool := func(name string, args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(installed[len(installed)-1], name), args...)
		if command.Dir = dir; os.Geteuid() == 0 { // PostgreSQL refuses to run as root
			nobody := must(user.Lookup("nobody"))
			uid, gid := must(strconv.Atoi(nobody.Uid)), must(strconv.Atoi(nobody.Gid))
			check(os.Chown(dir, uid, gid))
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		}
		return command
	}
	if fresh {
		check(tool("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8", "--locale=C", dir).Run())
	}
	args := []string{"-D", dir, "-k", dir}
	for _, setting := range postgresSettings {
		args = append(args, "-c", setting)
	}
	postgres := start(tool("postgres", args...))
	for deadline := time.Now().Add(time.Minute); tool("pg_isready", "-h", dir, "-U", "bench", "-d", "postgres").Run() != nil; {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			panic("PostgreSQL did not start")
		}
	}
	service := start(exec.Command(binary("baseline"), "-database",
		fmt.Sprintf("host=%s user=bench dbname=postgres pool_max_conns=%d", dir, *poolSize)))
	s = &server{process: service, url: service.announced("HTTP"), fresh: fresh, catchUp: func() {}}
	return s, func() {
		service.stop(syscall.SIGTERM)
		postgres.stop(syscall.SIGINT)
	}
}
