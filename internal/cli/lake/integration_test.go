//go:build integration && unix

package lake

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/notification"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/s3test"
)

func TestLivePartitionsAreWhatTheWritingToolLists(t *testing.T) {
	server := ledgertest.Start(t)
	command := ledgerctl(t, server)
	startMinIO(t)
	// Spark reaches S3 only through jars that conda-forge does not have.
	for _, name := range []string{"spark/folder", "duckdb/folder", "duckdb/s3", "deltalake/folder", "deltalake/s3", "pyiceberg/folder", "pyiceberg/s3", "pyiceberg_evolving/s3"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, server.Client())
			scenario, place, _ := strings.Cut(name, "/")
			if w.location += "/t"; place == "s3" {
				w.location = "s3://" + s3test.Bucket + "/" + scenario
			}
			args := []string{"sync", w.artifact, w.location, "--settle", "0"}
			for _, template := range scenarioMaps[scenario] {
				args = append(args, "--map", template)
			}
			script := startScript(t, scenario, w.location)
			for step, more := script.nextStep(); more; step, more = script.nextStep() {
				t.Logf("%s: %s", step.Name, must.Get(command(args...).Output()))
				w.checkStep(step)
				script.tell("")
			}
		})
	}
}

func (w *world) runs() []events.Run {
	return must.Get(client.Collect(w.client.Runs(w.Context(), client.RunFilter{Trigger: w.artifact}, client.Query{})))
}

func (w *world) awaitRuns(count int) {
	w.Helper()
	ledgertest.Eventually(w, fmt.Sprint(count, " runs"), func() bool { return len(w.runs()) >= count })
	if got := len(w.runs()); got != count {
		w.Fatalf("got %d runs, want %d", got, count)
	}
}

// The whole table is listed only once an hour, so all that happens here comes from MinIO's notifications.
func TestWatchFollowsDuckDBInMinIO(t *testing.T) {
	const settle, secret = 5 * time.Second, "sesame"
	server, listen := ledgertest.Start(t), freeAddress()
	command := ledgerctl(t, server)
	bucket := startMinIO(t, "MINIO_NOTIFY_WEBHOOK_ENABLE_ledger=on", "MINIO_NOTIFY_WEBHOOK_ENDPOINT_ledger=http://"+listen, "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_ledger="+secret)
	w := newWorld(t, server.Client())
	w.location = "s3://" + s3test.Bucket + "/t"
	must.Get(command("trigger", "set", w.artifact, "--input", w.artifact).Output())
	duckdb := startScript(t, "serve_sql", "")
	const files = 20
	write := func(hour int) {
		var script strings.Builder
		for file := range files {
			fmt.Fprintf(&script, `COPY (SELECT TIMESTAMP '2026-11-01 %02d:00:00' AS hour, random() AS n) TO '%s' (FORMAT parquet, PARTITION_BY (hour), OVERWRITE_OR_IGNORE, FILENAME_PATTERN 'part%d_');`, hour, w.location, file)
		}
		duckdb.ask("%s", script.String())
	}
	objects := func(hour int) []minio.ObjectInfo {
		return slices.Collect(bucket.ListObjectsIter(t.Context(), s3test.Bucket, minio.ListObjectsOptions{Prefix: fmt.Sprintf("t/hour=2026-11-01%%20%02d", hour), Recursive: true}))
	}
	remove := func(hour int) {
		for _, object := range objects(hour) {
			must.Do(bucket.RemoveObject(t.Context(), s3test.Bucket, object.Key, minio.RemoveObjectOptions{}))
		}
	}
	lands := func(hour, runs int) {
		t.Helper()
		w.awaitRuns(runs)
		w.expect(fmt.Sprintf("+2026-11-01-%02d:00", hour))
		var lastWrite, created time.Time
		for _, object := range objects(hour) {
			lastWrite = table.Later(lastWrite, object.LastModified)
		}
		for event, err := range w.client.History(t.Context(), client.EventFilter{Types: []events.Kind{events.KindRunCreate}}, client.Period{}, client.Query{}) {
			created = must.Get(event, err).Time
		}
		t.Logf("run %d was made %s after its files had settled", runs, created.Sub(lastWrite.Add(settle)).Round(time.Millisecond))
	}

	write(0)
	write(1)
	watch := command("sync", w.artifact, w.location, "--watch", "--every", "1h", "--settle", settle.String(), "--gone-after", "20s", "--listen", listen)
	watch.Env = append(os.Environ(), "LEDGER_LISTEN_SECRET="+secret)
	start(t, watch).hear()
	queue := notification.NewConfig(notification.NewArn("minio", "sqs", "", "ledger", "webhook"))
	queue.AddEvents(notification.ObjectCreatedAll, notification.ObjectRemovedAll)
	var config notification.Configuration
	config.AddQueue(queue)
	must.Do(bucket.SetBucketNotification(t.Context(), s3test.Bucket, config))
	w.await("~2026-11-01-00:00", "~2026-11-01-01:00")

	write(2)
	lands(2, 1)
	write(2)
	lands(2, 2)
	remove(2)
	write(2)
	lands(2, 3)
	for _, version := range w.versions() {
		if got := duckdb.ask("SELECT count(*) FROM read_parquet('%s/*.parquet')", version.URI); got != fmt.Sprintf("[[%d]]", files) {
			t.Errorf("DuckDB counts %s rows in %s", got, version.URI)
		}
	}
	remove(1)
	w.await("-2026-11-01-01:00")
	if missing := must.Get(command("missing", w.artifact, "-p", "hour=2026-11-01T00..2026-11-01T02", "--json").Output()); bytes.Count(missing, []byte("\n")) != 1 {
		t.Errorf("missing: %s", missing)
	}
	w.awaitRuns(3)
}

func TestSparksDeleteThenWriteNeverShowsAsMissing(t *testing.T) {
	server := ledgertest.Start(t)
	command := ledgerctl(t, server)
	w, gate := newWorld(t, server.Client()), filepath.Join(t.TempDir(), "gate")
	spark := startScript(t, "overwrite_slowly", w.location)
	spark.ask("%s", w.location)
	start(t, command("sync", w.artifact, w.location, "--watch", "--every", "50ms", "--settle", "3s")).hear()
	all := []string{"2026-08-01|eu", "2026-08-01|us", "2026-08-02|a b/c=d%", "2026-08-02|us", "2026-08-03|us"}
	signed := func(sign string) []string { return strings.Split(sign+strings.Join(all, "\n"+sign), "\n") }
	w.await(signed("~")...)

	spark.tell(gate)
	ledgertest.Eventually(t, "Spark to delete the table", func() bool {
		entries, _ := os.ReadDir(w.location)
		return len(entries) == 1 && entries[0].Name() == "_temporary"
	})
	if output, err := command("sync", w.artifact, w.location, "--yes", "--settle", "0").CombinedOutput(); err == nil {
		t.Errorf("a single sync said: %s", output)
	}
	must.Do(os.WriteFile(gate, nil, 0o644))
	spark.hear()
	w.await(signed("+")...)

	duckdb := startScript(t, "serve_sql", "")
	for _, version := range w.versions() {
		if got := duckdb.ask("SELECT count(*) FROM read_parquet('%s/*.parquet')", version.URI); got != "[[1]]" {
			t.Errorf("DuckDB counts %s rows in %s", got, version.URI)
		}
	}
}

func TestListingsOfRealToolsGiveTheSameVersions(t *testing.T) {
	server := ledgertest.Start(t)
	command := ledgerctl(t, server)
	bucket := startMinIO(t)
	for _, key := range []string{"t/date=2026-08-01/k=a b%3A/0.parquet", "t/date=2026-08-02/k=c/a=b.parquet", "t/date=2026-08-03/k=c/_SUCCESS"} {
		must.Get(bucket.PutObject(t.Context(), s3test.Bucket, key, strings.NewReader("data"), 4, minio.PutObjectOptions{}))
	}
	must.Get(command("import", "raw", "s3://lake/t").Output())
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	mc := tool(t, "tools", "mc", "ls", "-r", "own/lake")
	mc.Env = append(mc.Env, "MC_HOST_own="+strings.Replace(endpoint, "://", "://"+minioUser+":"+minioPassword+"@", 1))
	rclone := func(args ...string) *exec.Cmd {
		return tool(t, "tools", "rclone", append(args, ":s3:lake", "--s3-provider", "Minio", "--s3-env-auth", "--s3-endpoint", endpoint)...)
	}
	for _, lister := range []*exec.Cmd{mc, rclone("ls"), rclone("lsl"), rclone("lsf", "-R")} {
		listing := must.Get(lister.Output())
		importer := command("import", "raw", "-", "--uri-prefix", "s3://lake")
		importer.Stdin = bytes.NewReader(listing)
		if output, _ := importer.CombinedOutput(); !bytes.Contains(output, []byte("imported 0 versions into raw; 2 already there")) {
			t.Errorf("%s\n%s\n%s", lister, listing, output)
		}
	}
}
