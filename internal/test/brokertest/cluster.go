package brokertest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/test/storedir"
)

// FreePort finds a loopback port for a server that will stop and start again.
// It lies below the range of outgoing connections, which could take it meanwhile.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 10_000 + rand.IntN(22_000)
		address := fmt.Sprint("127.0.0.1:", port)
		// Holding the UDP port keeps other tests from this number while its server is yet to start, or is down.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}

// Cluster is three servers in this process, named n0, n1 and n2.
type Cluster struct {
	t       testing.TB
	options map[string]*server.Options
	servers map[string]*server.Server
}

// StartCluster returns once the cluster can place three replicas.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: map[string]*server.Options{}, servers: map[string]*server.Server{}}
	var routes []string
	for _, name := range c.Names() {
		options := &server.Options{
			ServerName: name, Host: "127.0.0.1", Port: FreePort(t), NoSigs: true, JetStream: true, StoreDir: storedir.New(t), SyncAlways: true,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: FreePort(t)},
		}
		c.options[name], routes = options, append(routes, fmt.Sprint("nats://127.0.0.1:", options.Cluster.Port))
	}
	for name, options := range c.options {
		options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		c.Start(name)
	}
	formed := func(name string) bool { return len(c.servers[name].JetStreamClusterPeers()) == 3 }
	for deadline := time.Now().Add(time.Minute); !slices.ContainsFunc(c.Names(), formed); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the cluster did not form")
		}
	}
	return c
}

// Names lists the servers.
func (*Cluster) Names() []string { return []string{"n0", "n1", "n2"} }

// Dir is a server's store.
func (c *Cluster) Dir(name string) string { return c.options[name].StoreDir }

// Start starts a server that is stopped.
func (c *Cluster) Start(name string) {
	c.t.Helper()
	s, err := server.NewServer(c.options[name].Clone())
	if err != nil {
		c.t.Fatal(err)
	}
	c.servers[name] = s
	c.t.Cleanup(func() { c.Stop(name) })
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		c.t.Fatalf("server %s did not start", name)
	}
}

// Stop shuts a server down.
func (c *Cluster) Stop(name string) {
	c.servers[name].Shutdown()
	c.servers[name].WaitForShutdown()
}

// Connect dials the cluster as the programs do.
func (c *Cluster) Connect() *nats.Conn {
	c.t.Helper()
	var urls []string
	for _, options := range c.options {
		urls = append(urls, fmt.Sprint("nats://127.0.0.1:", options.Port))
	}
	nc, err := broker.Dial(broker.Outside{URL: strings.Join(urls, ",")}, "test")
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(nc.Close)
	return nc
}

// Current reports whether every server has caught up with its peers.
func (c *Cluster) Current() bool {
	for _, s := range c.servers {
		if s.Healthz(&server.HealthzOptions{}).Error != "" {
			return false
		}
	}
	return true
}
