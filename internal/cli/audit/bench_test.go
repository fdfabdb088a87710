package audit_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/projections"
)

// syntheticBackup has count publishes, in commits of a size, over count/2
// partitions: 1,000 regions a day, and then each of them again.
func syntheticBackup(b *testing.B, count, size int) string {
	var head events.Head
	var commits [][]byte
	var group []*events.Event
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range count {
		slot := i % max(count/2, 1)
		day := start.AddDate(0, 0, slot/1000)
		event := &events.Event{Type: events.KindPublish, Version: events.Version{
			Artifact: "raw_events", ID: events.NewID(), URI: fmt.Sprintf("s3://lake/raw/%d.parquet", i),
			Position: uint64(i + 1), Time: start.Add(time.Duration(i) * time.Millisecond), Actor: "http:etl",
		}}
		event.SetKey(partition.Key{
			{Name: "date", Text: day.Format(time.DateOnly), Window: partition.Window{Start: day, End: day.AddDate(0, 0, 1)}},
			{Name: "region", Text: fmt.Sprintf("r%03d", slot%1000)},
		})
		if i == 0 {
			event.Schema = &events.Schema{Keys: partition.Schema{"date": {Kind: partition.Day}, "region": {Kind: partition.String}}}
		}
		event.Raw = must.Get(event.AppendJSON(nil))
		if group = append(group, event); len(group) == size || i == count-1 {
			commit := head.Seal(group, head.Position)[0]
			commits, head, group = append(commits, commit.Data), commit.Head, nil
		}
	}
	file := must.Get(os.Create(filepath.Join(b.TempDir(), "ledger.backup")))
	w := must.Get(backup.NewWriter(file, events.Head{}, head))
	for _, commit := range commits {
		must.Do(w.Commit(commit))
	}
	must.Do(errors.Join(w.Close(nil), file.Close()))
	return file.Name()
}

// BenchmarkAudit takes one ledger of b.N events through each step. Run it with -benchtime 1000000x.
func BenchmarkAudit(b *testing.B) {
	for _, size := range []int{1000, 1} {
		b.Run(fmt.Sprint("commit=", size), func(b *testing.B) {
			path, s := syntheticBackup(b, b.N, size), start(b, daemon.Config{})
			measure := func(step string, args ...string) {
				began := time.Now()
				pprof.Do(b.Context(), pprof.Labels("step", step), func(context.Context) { s.run(args...) })
				b.ReportMetric(float64(b.N)/time.Since(began).Seconds(), step+"-events/s")
			}
			measure("verify-file", "audit", "verify", "--file", path)
			measure("restore", "restore", path)
			must.Do(s.Projector.Await(b.Context(), projections.Feed, uint64(b.N)))
			s.awaitViews()
			measure("verify", "audit", "verify")
			measure("backup", "backup", path, "--force")
		})
	}
}

// BenchmarkAsOf reads a ledger of a million events now, and as of its middle.
func BenchmarkAsOf(b *testing.B) {
	s := start(b, daemon.Config{Replay: []string{syntheticBackup(b, 1_000_000, 1000)}})
	for _, read := range []string{"latest?p.date=2020-06-01&p.region=r500", "partitions?p.date=2020-06-01"} {
		for _, moment := range []string{"", "&as_of=500000", "&as_of=2020-01-01T00:08:20Z"} {
			b.Run(read[:strings.Index(read, "?")]+moment, func(b *testing.B) {
				for b.Loop() {
					if status, answer := s.Do("GET", "/v1/artifacts/raw_events/"+read+moment, ""); status != http.StatusOK {
						b.Fatal(answer)
					}
				}
			})
		}
	}
}
