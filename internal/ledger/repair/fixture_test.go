package repair_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

// folder is the data folder of a stopped server, and a backup of its ledger.
type folder struct {
	t      *testing.T
	config daemon.Config
	backup string
	// token is sent with requests.
	token string
}

const commitsPerBlock = 20

// newFolder makes a ledger whose log has three blocks: two compressed, and the last not.
func newFolder(t *testing.T) *folder {
	s := ledgertest.StartWith(t, daemon.Config{NoProjector: true})
	random := rand.NewChaCha8([32]byte{})
	for i := range 3 * commitsPerBlock {
		// Text that does not compress spreads each event over its own part of every file.
		noise := make([]byte, 4000)
		_, _ = random.Read(noise)
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"a%d","version":"v%d","description":"%x"}`, i%3, i, noise))
	}
	f := &folder{t: t, config: s.Config, backup: get(t, s, "/v1/backup")}
	must.Do(s.Close())
	// NATS would fill 8 MiB before it began each block, which would make every test slow.
	log := f.log()
	messages := log.Decode(1, must.Get(os.ReadFile(log.Path(1)))).Messages
	for block := range 3 {
		must.Do(log.Write(block+1, messages[block*commitsPerBlock:][:commitsPerBlock], block < 2))
	}
	// A clean stop leaves NATS's summary of the blocks, with which it starts without reading them.
	must.Do(f.start().Close())
	return f
}

func (f *folder) clone(t *testing.T) *folder {
	c := &folder{t: t, config: f.config, backup: f.backup, token: f.token}
	c.config.Data, c.config.Logger = storedir.New(t), slog.New(slog.NewTextHandler(t.Output(), nil))
	must.Do(os.CopyFS(c.config.Data, os.DirFS(f.config.Data)))
	return c
}

func (f *folder) log() streamfile.Stream {
	return streamfile.Stream{Store: filepath.Join(f.config.Data, "nats"), Name: "LEDGER_EVENTS", Subject: "ledger.log"}
}

func (f *folder) glob(pattern string) []string {
	return must.Get(filepath.Glob(filepath.Join(f.config.Data, pattern)))
}

// table is the index's one table.
func (f *folder) table() string {
	tables := f.glob("index/ledger/*/*.sst")
	if len(tables) != 1 {
		f.t.Fatalf("the index has the tables %v", tables)
	}
	return tables[0]
}

// loseUnsavedRows leaves the index as a crash does before its first save.
func (f *folder) loseUnsavedRows() { must.Do(os.RemoveAll(filepath.Dir(f.table()))) }

// shareOf says where in a file the event with this version lies, as a share of the file's length.
func (f *folder) shareOf(path string, version int) float64 {
	_, event, _ := strings.Cut(f.backup, fmt.Sprintf(`"version":"v%d"`, version))
	_, description, _ := strings.Cut(event, `"description":"`)
	content := must.Get(os.ReadFile(path))
	// The index's table of events comes first, and compression may have broken up any one piece.
	first := len(content)
	for piece := 1000; piece < 7000; piece += 100 {
		if at := bytes.Index(content[:first], []byte(description[piece:piece+16])); at >= 0 {
			first = at
		}
	}
	if first == len(content) {
		f.t.Fatalf("version %d is not in %s", version, path)
	}
	return float64(first+8) / float64(len(content))
}

func (f *folder) start() *ledgertest.Server { return ledgertest.StartWith(f.t, f.config) }

// startSettled starts the server again for as long as it asks for that, as ledgerd does.
func (f *folder) startSettled() (*ledgertest.Server, error) {
	for {
		d, err := daemon.Start(f.t.Context(), f.config)
		if err != nil {
			return nil, err
		}
		s := ledgertest.Adopt(f.t, d, f.config)
		s.Token = f.token
		ledgertest.Eventually(f.t, "a scrub ends", func() bool {
			return len(d.Failed()) > 0 || !strings.Contains(get(f.t, s, "/metrics"), "\nledger_scrub_finished_timestamp_seconds 0\n")
		})
		if len(d.Failed()) == 0 {
			return s, nil
		}
		f.t.Log("starting again:", <-d.Failed())
		must.Do(d.Close())
	}
}

// expectWhole finds the ledger as it was, in the log and in the index, and open for writes.
func (f *folder) expectWhole(mended ...string) {
	f.t.Helper()
	s, err := f.startSettled()
	if err != nil {
		f.t.Fatal(err)
	}
	if get(f.t, s, "/v1/audit/log") != f.backup {
		f.t.Error("the log has changed")
	}
	if got := strings.Count(get(f.t, s, "/v1/events?limit=1000"), `"type":"publish"`); got != 3*commitsPerBlock {
		f.t.Errorf("the index has %d events", got)
	}
	metrics := get(f.t, s, "/metrics")
	for _, part := range []string{"log", "index"} {
		never := strings.Contains(metrics, fmt.Sprintf("\nledger_mended_timestamp_seconds{part=%q} 0\n", part))
		if never == strings.Contains(strings.Join(mended, " "), part) {
			f.t.Errorf("the %s has never been mended: %v", part, never)
		}
	}
	if left := f.glob("index/ledger/v*"); len(left) != 1 {
		f.t.Errorf("the indexes %v are left", left)
	}
	s.Post(`{"type":"publish","artifact":"afterwards"}`)
	get(f.t, s, "/readyz")
	must.Do(s.Close())
}

// logFiles returns the content of the log's blocks.
func (f *folder) logFiles() map[int]string {
	files := map[int]string{}
	for _, number := range must.Get(f.log().Blocks()) {
		files[number] = string(must.Get(os.ReadFile(f.log().Path(number))))
	}
	return files
}

func (f *folder) saveBackup() string {
	path := filepath.Join(f.t.TempDir(), "backup")
	must.Do(os.WriteFile(path, []byte(f.backup), fs.ModePerm))
	return path
}

func get(t *testing.T, s *ledgertest.Server, path string) string {
	t.Helper()
	status, body := s.Do(http.MethodGet, path, "")
	if status != http.StatusOK {
		t.Fatalf("%s: %d %s", path, status, body)
	}
	return body
}

// verified returns the head of a backup that is whole.
func verified(t *testing.T, content string) events.Head {
	t.Helper()
	reader := must.Get(backup.NewReader(strings.NewReader(content)))
	if err := reader.Read(backup.Visitor{}); err != nil {
		t.Fatal(err)
	}
	return reader.Head
}
