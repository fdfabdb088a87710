//go:build slow && linux

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var powerCuts = flag.Int("power-cuts", 0, "cut a disk's power this many times, and fill one; needs root, to mount a file")

// disk is a file system of the test's own, as a rule ext4 in a file.
type disk struct {
	t          *testing.T
	image, dir string
}

// mount mounts what source has made ready, with its arguments.
func mount(t *testing.T, source func(*disk) []string) *disk {
	if *powerCuts == 0 {
		t.Skip("runs with -power-cuts")
	}
	d := &disk{t: t, dir: t.TempDir()}
	d.run("mount", append(source(d), d.dir)...)
	t.Cleanup(func() { d.run("umount", d.dir) })
	return d
}

func newDisk(t *testing.T, folder, size string) *disk {
	return mount(t, func(d *disk) []string {
		d.image = filepath.Join(folder, "image")
		d.run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-J", "size=128", "-E", "lazy_itable_init=0,lazy_journal_init=0", d.image, size)
		return []string{"-o", "loop", d.image}
	})
}

func (d *disk) run(program string, args ...string) {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		d.t.Fatalf("%s: %v: %s", program, err, output)
	}
}

// cutPower ends a process, drops all that has not been synced, and mounts what is left.
func (d *disk) cutPower(p *process) {
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	unsynced := filepath.Join(d.dir, "unsynced")
	dir := must(os.Open(d.dir))
	written := os.WriteFile(unsynced, []byte("x"), 0o600)
	// First, since an fsync that races the shutdown can report success for data that it dropped.
	if p.running != nil {
		p.signal(unix.SIGKILL)
	}
	if err := cmp.Or(written, unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, withoutFlushing), dir.Close()); err != nil {
		d.t.Fatal(err)
	}
	p.kill()
	d.run("umount", d.dir)
	d.run("mount", "-o", "loop", d.image, d.dir)
	if kept, _ := os.ReadFile(unsynced); len(kept) > 0 {
		d.t.Log("this cut spared a write that was not synced")
	}
	_ = os.Remove(unsynced) // it is usually gone
}

func TestOneProcessSurvivesPowerCuts(t *testing.T) {
	d := newDisk(t, t.TempDir(), "8G")
	a := newAlone(t, filepath.Join(d.dir, "data"))
	random := rand.New(rand.NewPCG(*faultSeed, 2))
	for cut := range *powerCuts {
		// The first cut comes just after the first start. Long events have NATS change and compress blocks often.
		a.produce(1+random.IntN(1+min(cut, 1)*2000), strings.Repeat("x", cut%2*4000), func() { d.cutPower(a.process) })
		if output := string(must(os.ReadFile(a.log))); strings.Contains(output, "damaged") {
			t.Errorf("a write that was cut short passed for damage:\n%s", output)
		}
		if cut%10 == 0 || cut == *powerCuts-1 {
			a.expectWhole()
		}
	}
	t.Logf("%d acknowledged events are whole after %d cuts", len(a.acknowledged), *powerCuts)
}

// unsync leaves the second half of a file in memory only, as a kill between a write and its fsync does.
func unsync(t *testing.T, path string) {
	content := must(os.ReadFile(path))
	file, half := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)), len(content)/2
	cut := cmp.Or(file.Truncate(int64(half)), file.Sync())
	if _, err := file.Write(content[half:]); cmp.Or(cut, err, file.Close()) != nil {
		t.Fatal(cut, err)
	}
}

// A restarted server confirms whatever it finds in the log, to readers and to producers who send again.
func TestOneProcessSurvivesPowerCutsAfterAKill(t *testing.T) {
	d := newDisk(t, t.TempDir(), "512M")
	a := newAlone(t, filepath.Join(d.dir, "data"))
	a.produce(500, "", a.kill)
	unsync(t, must(filepath.Glob(filepath.Join(a.data, "nats/jetstream/*/streams/LEDGER_EVENTS/msgs/1.blk")))[0])
	a.expectWhole()
	d.cutPower(a.process)
	a.expectWhole()
}

// fill takes all the room that comes free, until that has had its effect.
func (d *disk) fill(until func() error) (free func()) {
	ballast := must(os.Create(filepath.Join(d.dir, "ballast")))
	defer func() { _ = ballast.Close() }()
	eventually(d.t, "the disk is full", func() error {
		for size := 1 << 24; size > 0; size /= 2 {
			for err := error(nil); err == nil; {
				_, err = ballast.Write(make([]byte, size))
			}
		}
		return until()
	})
	return func() { d.run("rm", ballast.Name()) }
}

// answers fails unless the server gives a GET that status, and that text in its body.
func (a *alone) answers(path string, status int, text string) error {
	response, err := http.Get(a.url + path)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
		return fmt.Errorf("%s: %s %.300s", path, response.Status, body)
	}
	return nil
}

// outlast has writes fail under load. The server must say why, go on reading, and mend itself afterwards.
func (a *alone) outlast(description, cause string, fail func(until func() error) (mend func())) {
	a.produce(500, description, func() {
		mend := fail(func() error { return a.answers("/readyz", http.StatusServiceUnavailable, cause) })
		response := must(http.Post(a.url+"/v1/events", "application/json", strings.NewReader(`{"type":"publish","artifact":"b"}`)))
		if body := must(io.ReadAll(response.Body)); response.Body.Close() != nil || response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(body), cause) {
			a.t.Fatalf("a write got %s %s", response.Status, body)
		}
		for until := time.Now().Add(leaseLapses); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
			if err := a.answers("/v1/artifacts/a/latest", http.StatusOK, "version"); err != nil {
				a.t.Fatalf("while writes fail, %v", err)
			}
		}
		mend()
		eventually(a.t, "ledgerd takes writes again by itself", func() error { return a.answers("/readyz", http.StatusOK, "") })
		a.shell("ledgerctl publish b")
		a.kill()
	})
	a.expectWhole()
}

func TestOneProcessOutlastsAFullDisk(t *testing.T) {
	d := newDisk(t, t.TempDir(), "512M")
	a := newAlone(t, filepath.Join(d.dir, "data"))
	for round := range 5 {
		a.outlast(strings.Repeat("x", round*1000), "no space left on device", d.fill)
	}
}

// On a thin volume whose pool is full, a write succeeds and its fsync fails.
func TestOneProcessOutlastsAFullDiskBeneathItsOwn(t *testing.T) {
	pool := mount(t, func(*disk) []string { return []string{"-t", "tmpfs", "-o", "size=600M", "pool"} })
	d := newDisk(t, pool.dir, "512M")
	d.run("fallocate", "-l", "512M", d.image)
	a := newAlone(t, filepath.Join(d.dir, "data"))
	a.outlast(strings.Repeat("x", 9000), "sync ", func(until func() error) func() {
		// Only free blocks go back to the pool: a failed write of metadata would turn the file system read-only.
		d.run("fstrim", d.dir)
		return pool.fill(until)
	})
	d.cutPower(a.process)
	a.expectWhole()
}

// A limit on the size of files stands in for a full disk, and needs no root.
func TestOneProcessOutlastsFailingWrites(t *testing.T) {
	a := newAlone(t, t.TempDir())
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(a.running.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	a.outlast("", "file too large", func(until func() error) func() {
		limitFiles(1024)
		eventually(t, "a write has failed", until)
		return func() { limitFiles(unix.RLIM_INFINITY) }
	})
}
