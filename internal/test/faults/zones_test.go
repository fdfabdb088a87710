//go:build slow && linux

package faults

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/partledger/partledger/client"
)

// zoneFiles makes a folder for $ZONEINFO in which a zone follows a POSIX rule from 2007 on.
func zoneFiles(t *testing.T, zone, rule string) string {
	header := func(transitions, types, names uint32) []byte {
		data := append([]byte("TZif2"), make([]byte, 15+3*4)...)
		for _, count := range []uint32{transitions, types, names} {
			data = binary.BigEndian.AppendUint32(data, count)
		}
		return data
	}
	const january2007, pacific = 1167638400, 1<<32 - 8*3600
	data := append(header(0, 0, 0), header(1, 1, 4)...)
	data = append(binary.BigEndian.AppendUint64(data, january2007), 0)
	data = append(binary.BigEndian.AppendUint32(data, pacific), "\x00\x00PST\x00\n"+rule+"\n"...)
	folder := t.TempDir()
	path := filepath.Join(folder, zone)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, data, 0o600) != nil {
		t.Fatalf("cannot write %s", path)
	}
	return folder
}

// In winter the old rule is 8 hours behind UTC, and the new one 7.
const oldRule, newRule = "PST8PDT,M3.2.0,M11.1.0", "MST7"

func (a *alone) restartWithZones(folder string) *client.Client {
	a.stop(syscall.SIGTERM)
	a.env = []string{"ZONEINFO=" + folder}
	return a.serve()
}

func (a *alone) expect(script, want string) {
	a.t.Helper()
	if got := a.shell(script); !strings.Contains(got, want) {
		a.t.Errorf("%s printed\n%s\nwhich lacks %s", script, got, want)
	}
}

// The zone is one that ledgerctl's host has never heard of.
func TestZoneDataChanges(t *testing.T) {
	old, updated := zoneFiles(t, "Test/Moved", oldRule), zoneFiles(t, "Test/Moved", newRule)
	a := newAlone(t, t.TempDir())
	a.restartWithZones(old)
	a.shell(`ledgerctl declare sales date=day,timezone=Test/Moved
		ledgerctl publish sales -p date=2025-12-10
		ledgerctl publish sales -p date=2025-12-12`)
	check := func() {
		t.Helper()
		a.expect(`ledgerctl publish sales -p date=2025-12-10; ledgerctl get sales -p date=2025-12-10 --json`, `"start":"2025-12-10T08:00:00Z"`)
		a.expect(`ledgerctl partitions sales --json | wc -l`, "2\n")
		a.expect(`ledgerctl missing sales -p date=..2025-12-12 --ranges --json`, `{"where":{"date":["2025-12-11"]},"count":1}`)
		a.expect(`ledgerctl publish sales -p date=2090-01-10 --version v$$; ledgerctl get sales -p date=2090-01-10 --json
			ledgerctl delete sales v$$`, `"start":"2090-01-10T07:00:00Z"`)
		a.shell(`ledgerctl wait sales -p date=2025-12-12 --timeout 60s; ledgerctl audit verify`)
	}
	for _, folder := range []string{updated, old, t.TempDir()} {
		a.restartWithZones(folder)
		check()
	}
	a.stop(syscall.SIGTERM)
	if err := os.RemoveAll(filepath.Join(a.data, "index")); err != nil {
		t.Fatal(err)
	}
	a.serve()
	check()
	a.expect(`ledgerctl history --actor ledger --json | wc -l`, "1\n")
}

// The backups were made by the release before zones were recorded, under the old rule. For the
// second, its host then got the new rule, and one landed day was published again.
func TestZonesOfFormat1(t *testing.T) {
	for _, name := range []string{"zones.backup", "zones_republished.backup"} {
		t.Run(name, func(t *testing.T) {
			a, backup := newAlone(t, t.TempDir()), must(filepath.Abs(filepath.Join("testdata", name)))
			c := a.restartWithZones(zoneFiles(t, "America/Vancouver", newRule))
			a.shell("ledgerctl restore " + backup)
			checkReads := func() {
				t.Helper()
				a.expect(`ledgerctl coverage sales -p date=2025-12-10..2025-12-12`, "6 defined, 6 landed, 0 missing")
				newest := must(client.Collect(c.Runs(t.Context(), client.RunFilter{}, client.Query{Descending: true})))[0]
				run := must(c.Run(t.Context(), newest.ID, client.Query{}))
				hours := run.Inputs[0].Versions
				if len(hours) != 24 || !hours[0].Window.Start.Equal(run.Window.Start) {
					t.Errorf("the run reads %d hours, from %s", len(hours), hours[0].Partitions)
				}
			}
			a.shell(`ledgerctl publish sales -p date=2025-12-10 -p region=us; ledgerctl audit verify`)
			checkReads()
			a.expect(`ledgerctl delete sales v12eu; ledgerctl audit verify; ledgerctl missing sales -p date=2025-12-12`, "region=eu")
			if name == "zones.backup" {
				a.stop(syscall.SIGTERM)
				a.args = []string{"ledgerd", "--replay", backup, "--listen", "127.0.0.1:0"}
				c = a.serve()
				checkReads()
			}
		})
	}
}
