//go:build slow && linux

package faults

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/test/brokertest"
)

var (
	faultCount = flag.Int("faults", 0, "inject this many faults, of every kind in turn, in place of the short list; a ninth of them are flipped bits in a lone server")
	faultNames = flag.String("kinds", "", "inject only the kinds of fault whose names match this regular expression")
	faultSeed  = flag.Uint64("seed", 1, "seed for the order of the faults, and their victims")
)

const (
	// leaseLapses is long enough for a lease to be lost and taken over.
	leaseLapses = 3500 * time.Millisecond
	// total marks a fault under which no write can succeed.
	total time.Duration = -1
)

// fault breaks something and returns its repair.
type fault struct {
	name string
	// lasts is how long it stays at least; after that it stays until writes succeed despite it.
	lasts  time.Duration
	inject func(*deployment) (mend func())
	// short marks the faults of an ordinary test run.
	short bool
}

var faults = []fault{
	{"kill -9 the writer", 0, func(d *deployment) func() { return d.kill(d.writer()) }, true},
	{"freeze the writer", 0, func(d *deployment) func() { return d.freeze(d.writer()) }, true},
	{"cut the writer off", 0, func(d *deployment) func() { return d.cut(d.writer(), "") }, false},
	{"stop the writer cleanly", 0, func(d *deployment) func() { return d.stop(syscall.SIGTERM, d.writer()) }, false},
	{"kill -9 the projector", leaseLapses, func(d *deployment) func() { return d.kill(d.projector()) }, false},
	{"freeze the projector", leaseLapses, func(d *deployment) func() { return d.freeze(d.projector()) }, false},
	{"kill -9 the worker", time.Second, func(d *deployment) func() { return d.kill("worker") }, false},
	{"freeze the worker", leaseLapses, func(d *deployment) func() { return d.freeze("worker") }, false},
	{"kill -9 a NATS leader", leaseLapses, func(d *deployment) func() { return d.kill(d.someLeader()) }, false},
	{"freeze a NATS leader", leaseLapses, func(d *deployment) func() { return d.freeze(d.someLeader()) }, false},
	{"cut a NATS leader from its peers", leaseLapses, func(d *deployment) func() { return d.cut(d.someLeader(), "nats") }, false},
	{"damage a block of a NATS server", 0, (*deployment).damage, false},
	{"empty that server's store", 0, (*deployment).replaceDisk, false},
	{"writer, projector, worker and NATS leader at once", leaseLapses, (*deployment).atOnce, true},
	{"kill -9 everything", total, func(d *deployment) func() { return d.kill(slices.Collect(maps.Keys(d.processes))...) }, true},
	{"fill the store", total, (*deployment).fill, false},
}

func (d *deployment) someLeader() string {
	return d.leader([]string{"LEDGER_EVENTS", "LEDGER_EVENTS", "LEDGER_LEASES", "KV_LEDGER_LATEST", "LEDGER_FEED"}[d.random.IntN(5)])
}

func (d *deployment) stop(signal syscall.Signal, names ...string) (mend func()) {
	for _, name := range names {
		d.processes[name].signal(signal)
	}
	for _, name := range names {
		d.processes[name].stop(0)
	}
	return func() { d.start(names...) }
}

func (d *deployment) kill(names ...string) (mend func()) { return d.stop(syscall.SIGKILL, names...) }

func (d *deployment) freeze(name string) (mend func()) {
	d.processes[name].signal(syscall.SIGSTOP)
	return func() { d.processes[name].signal(syscall.SIGCONT) }
}

// cut cuts a service's links with those whose names begin with prefix.
func (d *deployment) cut(name, prefix string) (mend func()) {
	var mends []func()
	for _, link := range d.links {
		if link.from == name && strings.HasPrefix(link.to, prefix) || link.to == name && strings.HasPrefix(link.from, prefix) {
			mends = append(mends, link.cut())
		}
	}
	return all(mends...)
}

func all(steps ...func()) func() {
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

// atOnce breaks one of each kind of process, each in a way of its own.
func (d *deployment) atOnce() (mend func()) {
	victims := []string{d.leader("LEDGER_EVENTS"), d.writer(), d.projector(), "worker"}
	ways := []func(string) func(){d.freeze, func(name string) func() { return d.kill(name) }, func(name string) func() { return d.cut(name, "") }}
	var mends []func()
	for _, victim := range victims {
		if victim == "worker" {
			ways = ways[:2] // It has no link.
		}
		mends = append(mends, ways[d.random.IntN(len(ways))](victim))
	}
	return all(mends...)
}

// damage spoils a recent commit, always on the same server: some copy must stay
// sound. Its repair goes on until a ledgerd has met the damage and read past it.
func (d *deployment) damage() (mend func()) {
	var before, head events.Head
	c := d.client(ledgerds...)
	eventually(d.t, "the ledger has some new commits", func() (err error) {
		if head, err = c.Head(d.t.Context(), ""); before.Commits == 0 {
			before = head
		}
		if err == nil && head.Commits < before.Commits+20 {
			err = errors.New("it has too few")
		}
		return err
	})
	d.awaitHealth("nats-1")
	// After a kill, NATS would check the block and fill it again from Raft's log, so nobody would meet the damage.
	restart := d.stop(syscall.SIGTERM, "nats-1")
	if !brokertest.Damage(d.t, d.volume("nats-1"), "LEDGER_EVENTS", `"prev":"`+before.Hash) {
		d.t.Fatalf("nats-1 does not hold commit %d", before.Commits+1)
	}
	return func() {
		restart()
		d.awaitHealth()
		// NATS gives each backup a replica at random.
		reader, met := d.client(ledgerds[0]), d.damagedReads(ledgerds[0])
		eventually(d.t, "a backup meets the damaged copy", func() error {
			if err := d.verifyBackup(reader, before); err != nil {
				return err
			}
			if d.damagedReads(ledgerds[0]) == met {
				return errors.New("none has")
			}
			return nil
		})
	}
}

func (d *deployment) damagedReads(name string) (count string) {
	eventually(d.t, name+" tells its metrics", func() error {
		page, err := d.metrics(name)
		count = regexp.MustCompile(`\nledger_log_damaged_reads_total .*`).FindString(page)
		return err
	})
	return count
}

// verifyBackup returns the error of a backup that cannot be had now, and fails the test for one that is not whole.
func (d *deployment) verifyBackup(c *client.Client, after events.Head) error {
	body, err := c.OpenBackup(d.t.Context(), after)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	reader, err := backup.NewReader(body)
	if err == nil {
		err = reader.Read(backup.Visitor{})
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return nil
}

// replaceDisk is the remedy for damage: the server copies the streams from its peers.
func (d *deployment) replaceDisk() (mend func()) {
	mend = d.kill("nats-1")
	if err := os.RemoveAll(filepath.Join(d.volume("nats-1"), "jetstream")); err != nil {
		d.t.Fatal(err)
	}
	return mend
}

// fill restarts NATS with less room than it has used.
func (d *deployment) fill() (mend func()) {
	d.stop(syscall.SIGTERM, natsServers...)
	for _, name := range natsServers {
		d.processes[name].start("NATS_MAX_STORE=1KB")
	}
	// Full servers elect no leaders, so the ledger must stay unready past an election's time.
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		if _, err := d.get(d.health[ledgerds[0]]); err == nil {
			d.t.Fatal("the ledger is ready although its store is full")
		}
	}
	return func() { d.stop(syscall.SIGTERM, natsServers...)() }
}

func plan() (planned []fault) {
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return !regexp.MustCompile(*faultNames).MatchString(f.name) || *faultCount == 0 && !f.short
	})
	if *faultCount == 0 {
		return kinds
	}
	count := *faultCount - flipCount()
	for random := rand.New(rand.NewPCG(*faultSeed, 0)); len(planned) < count && len(kinds) > 0; {
		random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		planned = append(planned, kinds[:min(len(kinds), count-len(planned))]...)
	}
	return planned
}

func TestGuaranteesHoldThroughFaults(t *testing.T) {
	d := deploy(t)
	l := startLoad(d)
	l.awaitWrite(time.Now().Add(time.Second))
	silences := map[string][]time.Duration{}
	for i, f := range plan() {
		began := time.Now()
		mend := f.inject(d)
		if f.lasts == total {
			mend()
			began, mend = time.Now(), func() {}
		}
		l.awaitWrite(time.Now().Add(max(f.lasts, 0)))
		silence := l.longestSilence(began)
		silences[f.name] = append(silences[f.name], silence)
		t.Logf("%s %3d. %s: no write for %.1f s", began.Format(time.TimeOnly), i+1, f.name, silence.Seconds())
		mend()
		d.awaitHealth()
		l.awaitWrite(time.Now())
	}
	d.checkAlerts()
	l.stop()
	l.check()
	d.expectAlive()
	t.Log("longest time without an acknowledged write (after the repair, where all is down):\n", table(silences))
}

func table(silences map[string][]time.Duration) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(columns, "fault\tcount\tmedian\tworst")
	for _, f := range faults {
		if times := slices.Sorted(slices.Values(silences[f.name])); len(times) > 0 {
			_, _ = fmt.Fprintf(columns, "%s\t%d\t%.1f s\t%.1f s\n", f.name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
		}
	}
	_ = columns.Flush()
	return text.String()
}
