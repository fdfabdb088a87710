//go:build slow && linux

package faults

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/test/brokertest"
)

// flip is a kind of fault for a lone server: one bit changes in a file of its data folder.
type flip struct {
	name string
	// stop is the signal that stops the server before the bit is flipped, or 0.
	stop unix.Signal
	file func(*alone) string
	// mended is what the server says once it has dealt with the damage.
	mended string
}

const logMended, indexMended, streamMended = "the log is whole again", "rebuilding the index from the log", "the stream is mended"

var flips = []flip{
	{"the log's first block, under load", 0, (*alone).firstBlock, logMended},
	{"an index table, under load", 0, (*alone).largestTable, indexMended},
	{"the log's last block, after kill -9", unix.SIGKILL, lastBlockOf("LEDGER_EVENTS"), logMended},
	{"the log's last block, under load", 0, lastBlockOf("LEDGER_EVENTS"), logMended},
	{"an index table, after kill -9", unix.SIGKILL, (*alone).largestTable, indexMended},
	{"the log's first block, after kill -9", unix.SIGKILL, (*alone).firstBlock, logMended},
	{"the view of latest versions, after kill -9", unix.SIGKILL, lastBlockOf("KV_LEDGER_LATEST"), streamMended},
	{"the feed, under load", 0, lastBlockOf("LEDGER_FEED"), streamMended},
}

// flipCount is how many of the faults that -faults asks for are flips.
func flipCount() int { return *faultCount / 9 }

func (a *alone) stream() streamfile.Stream {
	return streamfile.Stream{Store: filepath.Join(a.data, "nats"), Name: "LEDGER_EVENTS", Subject: "ledger.log"}
}

func (a *alone) firstBlock() string { return a.stream().Path(1) }

func lastBlockOf(name string) func(*alone) string {
	return func(a *alone) (path string) {
		stream := streamfile.Stream{Store: a.stream().Store, Name: name}
		for _, number := range must(stream.Blocks()) {
			if must(os.Stat(stream.Path(number))).Size() > 0 {
				path = stream.Path(number)
			}
		}
		return path
	}
}

func (a *alone) largestTable() (path string) {
	var most int64
	for _, table := range must(filepath.Glob(filepath.Join(a.data, "index/ledger/*/*.sst"))) {
		if info, err := os.Stat(table); err == nil && info.Size() > most {
			path, most = table, info.Size()
		}
	}
	return path
}

// newFlippable returns a stopped server whose log has a compressed block, and whose index has been saved.
func newFlippable(t *testing.T, data string) *alone {
	a := newAlone(t, data)
	a.env = append(a.env, "LEDGER_SCRUB_REST=100ms")
	a.produce(streamfile.BlockBytes/20_000+50, strings.Repeat("x", 20_000), func() { a.stop(unix.SIGTERM) })
	return a
}

// harmfulPlace picks a place in a file, as a share of its length, where a flip
// changes the content. In a compressed block many do not.
func (a *alone) harmfulPlace(path string, random *rand.Rand) float64 {
	content := must(os.ReadFile(path))
	for {
		share, trial := 0.9*random.Float64(), bytes.Clone(content)
		trial[int(share*float64(len(trial)))] ^= brokertest.FlippedBit
		if !streamfile.IsCompressed(content) || a.stream().Decode(1, trial).Damaged {
			return share
		}
	}
}

// awaitMending waits until the server has said that it mended the damage, and takes
// writes again. It calls meanwhile for as long as the server has noticed nothing.
func (a *alone) awaitMending(mended string, meanwhile func()) {
	eventually(a.t, "ledgerd mends the damage by itself", func() error {
		output := string(must(os.ReadFile(a.log)))
		if a.died() || strings.Contains(output, "panic") {
			a.t.Fatalf("ledgerd has ended or panicked:\n%s", output)
		}
		if !strings.Contains(output, mended) {
			if !strings.Contains(output, "damaged") {
				meanwhile()
			}
			return errors.New("it has not said so")
		}
		return a.answers("/readyz", http.StatusOK, "")
	})
	a.shell("ledgerctl publish b")
}

// bitFlipper flips a bit at a share of a file's length. The function that it returns says whether the file is sound again.
type bitFlipper func(path string, share float64) (overwritten func() bool)

func (a *alone) surviveFlip(f flip, random *rand.Rand, stop func(), flipBit bitFlipper) {
	var overwritten func() bool
	damage := func() {
		path := f.file(a)
		overwritten = flipBit(path, a.harmfulPlace(path, random))
	}
	a.produce(200, "", func() {
		if f.stop != 0 {
			stop()
			damage()
			a.serve()
		} else {
			damage()
		}
		a.awaitMending(f.mended, func() {
			if f.stop == 0 && overwritten() {
				a.t.Log("     the server has written sound bytes over the flipped bit; flipping another")
				damage()
			}
		})
		a.stop(unix.SIGTERM)
	})
}

func TestGuaranteesHoldThroughFlippedBits(t *testing.T) {
	a, random := newFlippable(t, t.TempDir()), rand.New(rand.NewPCG(*faultSeed, 3))
	for i := range cmp.Or(flipCount(), 3) {
		f := flips[i%len(flips)]
		t.Logf("%3d. flip a bit in %s", i+1, f.name)
		a.surviveFlip(f, random, func() { a.stop(f.stop) }, func(path string, share float64) func() bool {
			flipped := must(os.Stat(path))
			brokertest.FlipBit(t, path, share)
			return func() bool { return replaced(path, flipped) }
		})
	}
	a.expectWhole()
}

// replaced reports whether a file has been removed, or compressed into another.
func replaced(path string, was os.FileInfo) bool {
	now, err := os.Stat(path)
	return err != nil || !os.SameFile(now, was)
}

// flipBeneath flips a bit of a file in the disk's image, where the file system's cache does not
// show it. An append to the same page writes the whole of it again, from that sound cache.
func (d *disk) flipBeneath(path string, share float64) (overwritten func() bool) {
	const fibmap, blockBytes = 1, 4096
	file := must(os.Open(path))
	defer func() { _ = file.Close() }()
	flipped, before := must(file.Stat()), must(io.ReadAll(file))
	at := int64(share * float64(len(before)))
	block := uint32(at / blockBytes)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), fibmap, uintptr(unsafe.Pointer(&block))); errno != 0 || block == 0 {
		d.t.Fatalf("%s is not on the disk: %v", path, errno)
	}
	image, offset := must(os.OpenFile(d.image, os.O_RDWR, 0)), int64(block)*blockBytes+at%blockBytes
	d.t.Cleanup(func() { _ = image.Close() })
	must(image.WriteAt([]byte{before[at] ^ brokertest.FlippedBit}, offset))
	return func() bool {
		var stored [1]byte
		must(image.ReadAt(stored[:], offset))
		return stored[0] == before[at] || replaced(path, flipped)
	}
}

// uncache drops the sound copy that the test's own reads have left in the cache. A power cut leaves none.
func (d *disk) uncache(path string) {
	file := must(os.Open(path))
	if err := errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close()); err != nil {
		d.t.Fatal(err)
	}
}

func TestOneProcessSurvivesFlippedBitsAndPowerCuts(t *testing.T) {
	d := newDisk(t, t.TempDir(), "2G")
	a, random := newFlippable(t, filepath.Join(d.dir, "data")), rand.New(rand.NewPCG(*faultSeed, 4))
	for i := range max(*powerCuts/12, 3) {
		f := flips[i%len(flips)]
		t.Logf("%3d. flip a bit on the disk, in %s", i+1, strings.Replace(f.name, "kill -9", "a power cut", 1))
		a.surviveFlip(f, random, func() { d.cutPower(a.process) }, func(path string, share float64) func() bool {
			overwritten := d.flipBeneath(path, share)
			if f.stop != 0 {
				d.uncache(path)
			}
			return overwritten
		})
	}
	a.expectWhole()
}
