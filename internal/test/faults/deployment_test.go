//go:build slow && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
)

var (
	natsServers = []string{"nats-1", "nats-2", "nats-3"}
	ledgerds    = []string{"ledgerd-1", "ledgerd-2"}
	projectors  = []string{"projector-1", "projector-2"}
)

// deployment is the services of docker-compose.yml, Prometheus aside, running.
type deployment struct {
	*host
	processes map[string]*process
	// health has the URL of each service's health check.
	health map[string]string
	// js reaches the servers directly, past every link.
	js jetstream.JetStream
	// random chooses victims.
	random *rand.Rand
}

func deploy(t *testing.T) *deployment {
	d := &deployment{host: newHost(t), processes: map[string]*process{}, health: map[string]string{}, random: rand.New(rand.NewPCG(*faultSeed, 1))}
	for name, s := range readCompose(t) {
		if s.Build != "" {
			d.processes[name] = d.process(name, s)
			d.health[name] = d.translate(name, s, s.Healthcheck.Test[len(s.Healthcheck.Test)-1])
		}
	}
	d.start(natsServers...)
	d.awaitHealth(natsServers...)
	d.start(slices.Concat(ledgerds, projectors)...)
	d.awaitHealth()
	d.js = must(jetstream.New(d.dial("ledger"), jetstream.WithDefaultTimeout(time.Second)))
	return d
}

// start starts NATS servers first: a program that finds none exits, for its supervisor to restart.
func (d *deployment) start(names ...string) {
	for _, name := range names {
		if slices.Contains(natsServers, name) {
			d.processes[name].start()
		}
	}
	for _, name := range names {
		if !slices.Contains(natsServers, name) {
			eventually(d.t, "NATS takes connections", func() error {
				nc, err := nats.Connect(d.natsURL("ledger"))
				nc.Close()
				return err
			})
			d.processes[name].start()
		}
	}
}

func (d *deployment) natsURL(user string) string {
	var urls []string
	for _, name := range natsServers {
		urls = append(urls, "nats://"+user+":"+d.variables["NATS_"+strings.ToUpper(user)+"_PASSWORD"]+"@"+d.address(name, "4222"))
	}
	return strings.Join(urls, ",")
}

func (d *deployment) dial(user string) *nats.Conn {
	nc := must(nats.Connect(d.natsURL(user), nats.CustomInboxPrefix("_INBOX_"+user), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.PingInterval(time.Second)))
	d.t.Cleanup(nc.Close)
	return nc
}

func (d *deployment) urls(names ...string) (urls []string) {
	for _, name := range names {
		urls = append(urls, "http://"+d.address(name, "7420"))
	}
	return urls
}

func (d *deployment) token() string { return d.variables["LEDGER_ADMIN_TOKEN"] }

// client tries each of the named servers once, and leaves retries to the test.
func (d *deployment) client(names ...string) *client.Client {
	c := must(client.New(client.Config{URLs: d.urls(names...), Token: d.token(), Timeout: 20 * time.Second, RetryFor: time.Nanosecond}))
	d.t.Cleanup(c.Close)
	return c
}

// ledgerctl is the command line, pointed at both servers.
func (d *deployment) ledgerctl(name string, args ...string) *process {
	return newProcess(d.t, name, append([]string{"ledgerctl"}, args...),
		[]string{"LEDGER_URL=" + strings.Join(d.urls(ledgerds...), ","), "LEDGER_TOKEN=" + d.token()})
}

func (d *deployment) get(url string) (string, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Second)
	defer cancel()
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	if token := d.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// awaitHealth waits for the named services, or else all, to pass their health checks.
func (d *deployment) awaitHealth(names ...string) {
	d.t.Helper()
	if names == nil {
		names = slices.Sorted(maps.Keys(d.health))
	}
	for _, name := range names {
		eventually(d.t, name+" is healthy", func() error {
			d.expectAlive()
			_, err := d.get(d.health[name])
			return err
		})
	}
}

func (d *deployment) expectAlive() {
	d.t.Helper()
	for name, p := range d.processes {
		if p.died() {
			d.t.Fatalf("%s ended by itself: %v", name, p.running.ProcessState)
		}
	}
}

func (d *deployment) metrics(name string) (string, error) {
	return d.get(strings.Replace(d.health[name], "/readyz", "/metrics", 1))
}

// reporting finds the service whose metrics have a line.
func (d *deployment) reporting(line string, names []string) (found string) {
	d.t.Helper()
	eventually(d.t, "a service reports "+line, func() error {
		for _, found = range names {
			if page, _ := d.metrics(found); strings.Contains(page, "\n"+line+"\n") {
				return nil
			}
		}
		return errors.New("none does")
	})
	return found
}

func (d *deployment) writer() string    { return d.reporting("ledger_writer 1", ledgerds) }
func (d *deployment) projector() string { return d.reporting("ledger_projector_active 1", projectors) }

// leader finds the NATS server that leads a stream.
func (d *deployment) leader(stream string) (name string) {
	d.t.Helper()
	eventually(d.t, stream+" has a leader", func() error {
		found, err := d.js.Stream(d.t.Context(), stream)
		if err != nil {
			return err
		}
		if name = found.CachedInfo().Cluster.Leader; name == "" {
			return errors.New("it has none")
		}
		return nil
	})
	return name
}

// Replies and deliveries cross both accounts and servers here, whichever server the reader is on.
func TestTheShippedReaderWatchesFromEveryServer(t *testing.T) {
	d := deploy(t)
	eventually(t, "a publish lands", func() error {
		_, err := d.dial("producer").Request("ledger.events.any", []byte(`{"type":"publish","artifact":"a","version":"v1"}`), 5*time.Second)
		return err
	})
	for i, url := range strings.Split(d.natsURL("reader"), ",") {
		nc := must(nats.Connect(url, nats.CustomInboxPrefix("_INBOX_reader"), nats.Timeout(time.Minute)))
		defer nc.Close()
		js := must(jetstream.New(nc))
		eventually(t, "the reader watches and consumes", func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			bucket, err := js.KeyValue(ctx, "LEDGER_LATEST")
			if err != nil {
				return err
			}
			if keys, err := bucket.Keys(ctx); !slices.Equal(keys, []string{"a"}) {
				return fmt.Errorf("the keys are %q: %v", keys, err)
			}
			consumer, err := js.CreateOrUpdateConsumer(ctx, "LEDGER_FEED", jetstream.ConsumerConfig{Durable: fmt.Sprint("c", i), AckWait: time.Second})
			if err != nil {
				return err
			}
			entry, err := consumer.Next(jetstream.FetchMaxWait(5 * time.Second))
			if err != nil {
				return err
			}
			return entry.DoubleAck(ctx)
		})
	}
	for _, name := range ledgerds {
		d.reporting("ledger_nats_sync_verified 1", []string{name})
	}
}
