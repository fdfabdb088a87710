package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// neighbours puts each noisy load on a server of its own, beside a bystander
// with another token, and then stops the server under that load.
func neighbours() {
	heading("Noisy neighbours", "Beside", "Bystander's publish p50 / p99", "Worst wait for its run", "Its failed calls", "Peak memory", "SIGTERM")
	for _, noise := range noises {
		if wanted(noise.name) {
			log.Println("setting up:", noise.name)
			noise.measure()
		}
	}
}

func (n noise) measure() {
	check(os.RemoveAll(filepath.Join(workspace, "neighbours")))
	tokenFile := filepath.Join(workspace, "admin.token")
	check(os.WriteFile(tokenFile, []byte(secretOf("admin")), 0o600))
	s := startLedger("neighbours", "--admin-token-file", tokenFile)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	admin := newHolder(ctx, s, "admin")
	for name, role := range map[string]string{"bystander": "write", "reader": "read"} {
		admin.mustPost("/v1/tokens", `{"name":%q,"role":%q,"secret":%q}`, name, role, secretOf(name))
	}
	admin.mustPost("/v1/events", `{"type":"trigger.set","trigger":"bystander","inputs":[{"artifact":"bystander"}],"concurrency":64}`)
	if n.prepare != nil {
		n.prepare(admin)
	}
	awaitViews(func(path string) []byte { answer, _ := admin.try("GET", path, ""); return answer })
	awaitQuiet(2 * time.Second)

	var load sync.WaitGroup
	report := startBystander(s)
	load.Go(func() { n.apply(admin, newHolder(ctx, s, "reader")) })
	seen := report()
	peak, signalled := s.resident("VmHWM"), time.Now()
	s.stop(syscall.SIGTERM)
	stopping := brief(time.Since(signalled))
	if !s.ProcessState.Success() {
		stopping += ", " + s.ProcessState.String()
	}
	stop()
	load.Wait()
	printRow(n.name, seen, fmt.Sprint(peak, " MiB"), stopping)
}
