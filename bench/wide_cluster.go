package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// timeCluster runs three NATS nodes and two ledgerd, all on this machine.
func timeCluster() {
	if !wanted("three nodes") {
		return
	}
	build("..", "github.com/nats-io/nats-server/v2")
	dir := must(os.MkdirTemp(workspace, "cluster"))
	defer func() { check(os.RemoveAll(dir)) }()
	var clients, routes []string
	for range 3 {
		clients, routes = append(clients, freeAddress()), append(routes, freeAddress())
	}
	for i := range 3 {
		config := filepath.Join(dir, fmt.Sprint(i, ".conf"))
		check(os.WriteFile(config, fmt.Appendf(nil, `
server_name: n%d, listen: %q, log_file: "%s.log"
jetstream { store_dir: "%[3]s.store", sync_interval: always }
cluster { name: bench, listen: %q, routes: ["nats://%s"] }`,
			i, clients[i], config, routes[i], strings.Join(routes, `", "nats://`)), 0o644))
		defer start(exec.Command(binary("nats-server"), "--config", config)).stop(syscall.SIGKILL)
	}
	awaitQuiet(10 * time.Second)
	var servers []*server
	for _, name := range []string{"writer", "other"} {
		s := startLedger(filepath.Join(filepath.Base(dir), name), "--nats", strings.Join(clients, ","))
		defer s.stop(syscall.SIGTERM)
		servers = append(servers, s)
	}
	writer, other := servers[0], servers[1]
	other.catchUp = writer.catchUp // the first server has the active projector too
	declareLake(writer)
	writer.post("/v1/events", "%s", appendPublish(nil, "lake", 1, 1))

	heading("Three nodes", "Per second", "At the writer", "p50 / p99", "At another server", "p50 / p99")
	for _, l := range []load{
		publishes("publishes", 1, appendRepublish), publishes("publishes", 64, appendRepublish), batches("publishes", appendRepublish),
		reading("latest", 1, "lake/latest?p.date=2023-01-02&p.region=r0001"), reading("latest", 64, "lake/latest?p.date=2023-01-02&p.region=r0001"),
	} {
		results := l.measure(writer, other)
		printRow(l.name, perSecond(results[0].rate), results[0].latency(), perSecond(results[1].rate), results[1].latency())
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(listener.Close()) }()
	return listener.Addr().String()
}

func reading(name string, clients int, path string) load {
	return load{name + ", " + countClients(clients), clients, 1, false, func(c *client, _ *rand.Rand) { c.get("/v1/artifacts/" + path) }}
}
