package repair_test

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/ledger/repair"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

func (f *folder) flipLog(block int, share float64) {
	brokertest.FlipBit(f.t, f.log().Path(block), share)
}

func (f *folder) flipLogAt(version int) {
	block := 1 + version/commitsPerBlock
	f.flipLog(block, f.shareOf(f.log().Path(block), version))
}

func (f *folder) flipIndexAt(version int) {
	brokertest.FlipBit(f.t, f.table(), f.shareOf(f.table(), version))
}

func (f *folder) remove(pattern string) {
	for _, path := range f.glob(pattern) {
		must.Do(os.RemoveAll(path))
	}
}

const logSummary = "nats/jetstream/*/streams/LEDGER_EVENTS/msgs/index.db"

func TestDamageToAStoppedServerIsMended(t *testing.T) {
	t.Parallel()
	original := newFolder(t)
	for name, c := range map[string]struct {
		damage func(*folder)
		mended string
	}{
		"nothing":                        {func(*folder) {}, ""},
		"the first block":                {func(f *folder) { f.flipLog(1, 0.5) }, "log"},
		"the first block, after a crash": {func(f *folder) { f.flipLog(1, 0.5); f.remove(logSummary) }, "log"},
		"the mark of compression":        {func(f *folder) { f.flipLog(2, 0); f.remove(logSummary) }, "log"},
		"the last block":                 {func(f *folder) { f.flipLog(3, 0.5) }, "log"},
		"the last commit":                {func(f *folder) { f.flipLog(3, 0.999) }, "log"},
		"every block":                    {func(f *folder) { f.flipLog(1, 0.1); f.flipLog(2, 0.9); f.flipLog(3, 0) }, "log"},
		"the first block is gone":        {func(f *folder) { must.Do(os.Remove(f.log().Path(1))) }, "log"},
		"the last block is gone":         {func(f *folder) { must.Do(os.Remove(f.log().Path(3))) }, "log"},
		"the last block is cut short":    {func(f *folder) { must.Do(os.Truncate(f.log().Path(3), 20_000)) }, "log"},
		"NATS has cut the last block off at the damage": {func(f *folder) {
			f.flipLog(3, 0.5)
			f.flipLog(3, 0.99999)
			brokertest.Serve(f.t, broker.Config{Dir: f.log().Store}).Close()
		}, "log"},
		"the last block, and a crash took the index's rows": {func(f *folder) { f.flipLogAt(50); f.loseUnsavedRows() }, "log"},
		"a write that was never finished": {func(f *folder) {
			content := must.Get(os.ReadFile(f.log().Path(3)))
			must.Do(os.WriteFile(f.log().Path(3), append(content, content[:100]...), 0o600))
		}, ""},
		"an event in the index":      {func(f *folder) { f.flipIndexAt(7) }, "index"},
		"the end of a table":         {func(f *folder) { brokertest.FlipBit(f.t, f.table(), 0.99999) }, "index"},
		"the index's list of tables": {func(f *folder) { brokertest.FlipBit(f.t, slices.Max(f.glob("index/ledger/*/MANIFEST-*")), 0.3) }, "index"},
		"NATS's summary of the log":  {func(f *folder) { brokertest.FlipBit(f.t, f.glob(logSummary)[0], 0.5) }, ""},
		"the settings of the log": {func(f *folder) {
			brokertest.FlipBit(f.t, f.glob("nats/jetstream/*/streams/LEDGER_EVENTS/meta.inf")[0], 0.5)
		}, ""},
		"a table is gone":           {func(f *folder) { must.Do(os.Remove(f.table())) }, "index"},
		"the furthest commit":       {func(f *folder) { brokertest.FlipBit(f.t, f.glob("index/ledger/furthest-commit")[0], 0.5) }, ""},
		"both, at different places": {func(f *folder) { f.flipLogAt(10); f.flipIndexAt(15) }, "log index"},
		"the log, while a damaged index waits to be replaced": {func(f *folder) {
			f.flipLogAt(30)
			must.Do(index.SetAside(f.glob("index/ledger")[0]))
		}, "log"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := original.clone(t)
			c.damage(f)
			f.expectWhole(c.mended)
		})
	}
}

func TestDamageUnderARunningServerIsShownAndMended(t *testing.T) {
	t.Parallel()
	original := newFolder(t)
	for part, damage := range map[string]func(*folder){
		"log":   func(f *folder) { f.flipLog(1, 0.5) },
		"index": func(f *folder) { f.flipIndexAt(7) },
	} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			f := original.clone(t)
			f.config.ScrubRest = time.Millisecond
			s := must.Get(f.startSettled())
			damage(f)
			ledgertest.Eventually(t, "the damage is found", func() bool { return len(s.Failed()) > 0 })
			if err := <-s.Failed(); !errors.Is(err, daemon.ErrStartAgain) {
				t.Fatal(err)
			}
			for method, path := range map[string]string{http.MethodGet: "/readyz", http.MethodPost: "/v1/events"} {
				if status, body := s.Do(method, path, `{"type":"publish","artifact":"a"}`); status != http.StatusServiceUnavailable || !strings.Contains(body, part+" is damaged") {
					t.Errorf("%s: %d %s", path, status, body)
				}
			}
			if !strings.Contains(get(t, s, "/metrics"), `ledger_damaged{part="`+part+`"} 1`) {
				t.Error("no metric shows the damage")
			}
			if got := get(t, s, "/v1/backup"); got != f.backup {
				t.Errorf("the backup ends with %s", got[max(0, len(got)-300):])
			}
			must.Do(s.Close())
			f.expectWhole(part)
		})
	}
}

func TestAReadThatMeetsDamageFailsWithoutAPanic(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.config.ScrubRest = time.Hour
	s := must.Get(f.startSettled())
	f.flipIndexAt(31)
	if status, body := s.Do(http.MethodGet, "/v1/events?limit=1000", ""); status != http.StatusServiceUnavailable || !strings.Contains(body, "index") {
		t.Errorf("%d %.300s", status, body)
	}
	ledgertest.Eventually(t, "the server asks to start again", func() bool { return len(s.Failed()) > 0 })
	must.Do(s.Close())
	f.expectWhole("index")
}

func TestACrashDuringARepairLosesNothing(t *testing.T) {
	t.Parallel()
	damaged := newFolder(t)
	damaged.flipLog(1, 0.5)
	must.Do(os.Remove(damaged.log().Path(2)))
	must.Do(os.Truncate(damaged.log().Path(3), 50_000))
	mended := damaged.clone(t)
	must.Do(mended.start().Close())
	// Blocks are replaced in order, each by a rename.
	blocks := mended.logFiles()
	for _, stop := range must.Get(mended.log().Blocks()) {
		f := damaged.clone(t)
		f.remove(logSummary)
		for number, content := range blocks {
			if number < stop {
				must.Do(os.WriteFile(f.log().Path(number), []byte(content), 0o600))
			}
		}
		must.Do(os.WriteFile(f.log().Path(stop)+".tmp", []byte(blocks[stop][:1000]), 0o600))
		f.expectWhole("log")
	}
}

func TestDamageToBothAtOnePlaceDestroysNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.flipLogAt(30)
	f.flipIndexAt(30)
	log, table := f.logFiles(), f.table()
	for range 2 {
		if _, err := f.startSettled(); !errors.Is(err, events.ErrChain) || !strings.Contains(err.Error(), "has lost commits") {
			t.Fatalf("started with %v", err)
		}
	}
	if !maps.Equal(log, f.logFiles()) || f.table() != table {
		t.Error("the data folder has changed")
	}

	var saved strings.Builder
	head, err := daemon.Salvage(t.Context(), f.config, &saved)
	if !errors.Is(err, events.ErrChain) || head != verified(t, saved.String()) || head.Position < commitsPerBlock || head.Position > 30 {
		t.Errorf("salvaged up to position %d, with %v", head.Position, err)
	}

	f.config.RepairFrom = []string{f.saveBackup()}
	f.expectWhole("log index")
}

// An index that has followed another log must not be copied into an embedded one, which would fork the ledger.
func TestALogThatIsElsewhereIsSalvagedButNotCopied(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	outside := storedir.New(t)
	must.Do(os.CopyFS(outside, os.DirFS(f.log().Store)))
	moved := f.config
	moved.NATS.URL = brokertest.Serve(t, broker.Config{Dir: outside}).URL()
	s := ledgertest.StartWith(t, moved)
	s.Post(`{"type":"publish","artifact":"outside"}`)
	f.backup = get(t, s, "/v1/backup")
	must.Do(s.Close())

	expectRefusal := func() {
		t.Helper()
		if _, err := f.startSettled(); !errors.Is(err, events.ErrChain) || !strings.Contains(err.Error(), "--salvage") {
			t.Errorf("started with %v", err)
		}
		var saved strings.Builder
		if _, err := daemon.Salvage(t.Context(), f.config, &saved); err != nil || saved.String() != f.backup {
			t.Errorf("salvaged %d of %d bytes, with %v", saved.Len(), len(f.backup), err)
		}
	}
	expectRefusal()
	// An index that is to be replaced is kept, while the log that should replace it lacks its events.
	folder := repair.Folder{Index: filepath.Join(f.config.Data, "index", "ledger")}
	must.Do(folder.Suspect(repair.Index, index.ErrDamaged))
	f.config.NATS.URL = brokertest.Serve(t, broker.Config{}).URL()
	expectRefusal()
	f.config.NATS.URL = ""
	// Earlier releases left no note of where the log is.
	must.Do(os.Remove(filepath.Join(f.config.Data, "index", "ledger", "log-is-outside")))
	f.remove("nats")
	expectRefusal()
}
