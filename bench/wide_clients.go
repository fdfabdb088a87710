package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func timeNATS(s *server) {
	heading("NATS", "One client", "Median")
	conn := must(nats.Connect(s.natsURL))
	defer conn.Close()
	js, ctx := must(jetstream.New(conn)), context.Background()
	timeRow("NATS publish", func() { must(js.Publish(ctx, "ledger.events.bench", appendPublish(nil, "by-nats", 0, 0))) })
	timeRow("NATS batch of 1,000", func() {
		must(js.Publish(ctx, "ledger.events.bench", batchOf(batchSize, func(dst []byte, i int) []byte { return appendPublish(dst, "by-nats", 0, i) })))
	})
	s.catchUp()
	bucket := must(js.KeyValue(ctx, "LEDGER_LATEST"))
	timeRow("NATS KV get, among a million", func() { must(bucket.Get(ctx, "lake."+days[rand.IntN(side)]+".r0001")) })
}

func (s *server) ledgerctl(args ...string) *exec.Cmd {
	command := exec.Command(binary("ledgerctl"), args...)
	command.Env, command.Dir = append(os.Environ(), "LEDGER_URL="+s.url), workspace
	return command
}

func mustRun(command *exec.Cmd) {
	var complaints strings.Builder
	if command.Stderr = &complaints; command.Run() != nil {
		panic(fmt.Sprint(command.Args, ": ", complaints.String()))
	}
}

func timeCLI(s *server) {
	heading("ledgerctl, with its start-up", "Command", "Median")
	for _, line := range []string{
		"--version", "get lake -p date=2023-01-02 -p region=r0001", "publish small -p date=2023-01-01 -p region=r0000", "partitions small",
		"artifacts", "partitions lake -p region=r0001", "partitions lake --json", "versions deep --json", "missing lake --ranges", "coverage lake",
		"history deep --csv", "diff lake --from 1050000 --json", "wait lake -p date=2023-01-02",
		"export", "late totals", "why totals -p date=2023-01-11", "waive lake -p region=r0010 --reason lost --dry-run",
	} {
		timeRow("`ledgerctl "+line+"`", func() { mustRun(s.ledgerctl(strings.Fields(line)...)) })
	}
}

//go:embed wide_client.py
var pythonTimings string

func timePython(s *server) {
	if !wanted("Python") {
		return
	}
	heading("Python", "Call", "Median")
	command := exec.Command("python3", "-B", "-c", pythonTimings, s.url)
	command.Env, command.Stdout = append(os.Environ(), "PYTHONPATH=../clients/python/src"), os.Stdout
	mustRun(command)
}

// timeBulk times the commands that move everything, once each.
func timeBulk(s *server) {
	heading("Whole ledgers and large files", "Job", "Time", "Rate", "ledgerctl's peak memory")
	once := func(name string, count int, unit string, command *exec.Cmd) {
		awaitQuiet(10 * time.Second)
		started := time.Now()
		mustRun(command)
		took := time.Since(started)
		printRow(name, brief(took), perSecond(float64(count)/took.Seconds())+unit,
			fmt.Sprint(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10, " MiB"))
	}
	scratch := must(os.MkdirTemp(workspace, "bulk"))
	defer func() { check(os.RemoveAll(scratch)) }()
	empty := startLedger(filepath.Join(filepath.Base(scratch), "empty"))
	defer empty.stop(syscall.SIGTERM)

	if events, backup := position(s), filepath.Join(scratch, "backup"); wanted("backup") {
		once("backup of "+perSecond(float64(events))+" events", events, " events/s", s.ledgerctl("backup", backup))
		once("audit verify --file", events, " events/s", s.ledgerctl("audit", "verify", "--file", backup))
		once("audit verify, with the server's answers and both views", events, " events/s", s.ledgerctl("audit", "verify"))
		once("restore", events, " events/s", empty.ledgerctl("restore", backup))
		empty.catchUp()
	}
	if tree := filepath.Join(scratch, "tree"); wanted("import") {
		for i := range 100_000 {
			leaf := filepath.Join(tree, "date="+days[i/100], "region="+regions[i%100])
			check(os.MkdirAll(leaf, 0o755))
			check(os.WriteFile(filepath.Join(leaf, "part-0.parquet"), nil, 0o644))
		}
		once("import of 100,000 Hive folders", 100_000, " folders/s", empty.ledgerctl("import", "hive", tree))
		once("the same import again", 100_000, " folders/s", empty.ledgerctl("import", "hive", tree))
	}
	if path := filepath.Join(scratch, "large"); wanted("file") {
		file := must(os.Create(path))
		must(io.CopyN(file, rand.NewChaCha8([32]byte{}), 1<<30))
		check(file.Close())
		once("publish --from-file, 1 GiB", 1024, " MiB/s", empty.ledgerctl("publish", "model", "--from-file", path))
		once("get --download, 1 GiB", 1024, " MiB/s", empty.ledgerctl("get", "model", "--download", path+".copy"))
	}
}
