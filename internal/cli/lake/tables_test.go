package lake

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func readFixture(t *testing.T, name string) (fixture fs.FS, steps []tableStep) {
	archive := must.Get(zip.OpenReader("testdata/" + name + ".zip"))
	t.Cleanup(func() { _ = archive.Close() })
	for line := range bytes.Lines(must.Get(fs.ReadFile(archive, "steps.jsonl"))) {
		var step tableStep
		must.Do(json.Unmarshal(line, &step))
		steps = append(steps, step)
	}
	return archive, steps
}

func (w *world) declareDays() {
	w.declare(partition.Schema{"date": {Kind: partition.Day}, "region": {Kind: partition.String}})
}

// The local table gets a new Syncer for each step, as cron would. The one in S3 keeps its Syncer, as a watch does.
func TestTablesThatToolsWrote(t *testing.T) {
	inBothStores(t, func(stores *world) {
		for _, scenario := range []string{"deltalake", "pyiceberg", "pyiceberg_evolving"} {
			w := *stores
			w.artifact += scenario
			fixture, steps := readFixture(w.T, scenario)
			options := SyncOptions{Options: mapped(scenarioMaps[scenario]...)}
			syncer, before := w.syncer(options), tableStep{}
			for _, step := range steps {
				if w.replay(fixture, before, step); w.s3 == nil {
					syncer = w.syncer(options)
				}
				must.Get(syncer.Sync(w.Context()))
				w.checkStep(step)
				before = step
			}
			if version := w.versions()[0]; version.URI != w.uri("") || version.Attrs["table_version"] == "" {
				w.Errorf("got %+v", version)
			}
			w.replay(fixture, before, tableStep{})
			w.remove("_delta_log/", "metadata/")
		}
	})
}

func TestImportReadsATablesOwnPartitions(t *testing.T) {
	c := ledgertest.Start(t).Client()
	for scenario, folder := range map[string]string{"deltalake": "", "pyiceberg": "data/"} {
		w := newWorld(t, c)
		w.declareDays()
		fixture, steps := readFixture(t, scenario)
		// An earlier release read the folders, that of the deleted day too.
		w.write(folder+"date=2026-08-01/region=us/0", folder+"date=2026-08-03/region=us/0")
		must.Get(w.importAll(Options{}))
		w.replay(fixture, tableStep{}, steps[4])
		if plan := must.Get(w.importAll(Options{})); plan.Present != 1 || plan.New() != len(steps[4].Live)-1 {
			t.Errorf("%s: %d were there, and %d are new", scenario, plan.Present, plan.New())
		}
		if must.Get(w.syncer(plain).Sync(t.Context())); !slices.Equal(w.live(), steps[4].Live) {
			t.Errorf("%s: got %q", scenario, w.live())
		}

		// Fewer keys than the table has partition columns.
		w.artifact += "-days"
		w.declare(partition.Schema{"date": {Kind: partition.Day}})
		must.Get(w.importAll(Options{}))
		w.expect("~2026-08-01 ~2026-08-02 ~2026-08-04")
		if w.sync(plain, "~2026-08-01 ~2026-08-02 ~2026-08-04"); w.versions()[0].Attrs["rows"] != "3" {
			t.Errorf("%s: got %+v", scenario, w.versions()[0])
		}
		w.artifact += "-other"
		w.declare(partition.Schema{"city": {Kind: partition.String}})
		w.syncFails(plain, "key city is not among the fields here (date, region)")
	}
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	c := ledgertest.Start(t).Client()
	for file, named := range map[string]string{
		".hoodie/hoodie.properties":                                 "Hudi format, which is not read",
		"k=a/.hoodie_partition_metadata":                            "Hudi format",
		"snapshot/snapshot-3":                                       "Paimon format",
		"k=a/delta_0000001_0000001_0000/bucket0":                    "Hive ACID format",
		"k=a/ducklake-0196c8e2-6c11-7b3a-9d3e-2f0a1b2c3d4e.parquet": "DuckLake format",
		"inner/_delta_log/00000000000000000000.json":                "inner holds a table in the Delta format, whose log",
		"inner/metadata/v1.metadata.json":                           "inner holds a table in the Iceberg format",
	} {
		w := newWorld(t, c)
		w.write("k=a/0", file)
		w.syncFails(plain, named)
		if _, err := w.importAll(Options{}); err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("import with %s: %v", file, err)
		}
		if got := describe(t, c, "t/k=a/0\nt/"+file); !strings.Contains(got, named) {
			t.Errorf("a listing with %s: %s", file, got)
		}
	}
	w := newWorld(t, c)
	w.write("k=a/0", "_delta_log/00000000000000000000.json")
	w.location += "/k=a"
	w.syncFails(plain, "Delta format, whose log")
}

// The logs below are written from the Delta protocol, for the features that deltalake cannot write.

func (w *world) commit(version int, actions ...string) {
	w.put(fmt.Sprintf("_delta_log/%020d.json", version), strings.Join(actions, "\n")+"\n", 0)
}

func deltaHeader(id string, features ...string) string {
	const schema = `{"type":"struct","fields":[{"name":"k","type":"string","metadata":{"delta.columnMapping.physicalName":"col-1"}}]}`
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"readerFeatures":%s}}
{"metaData":{"id":%q,"schemaString":%q,"partitionColumns":["k"],"configuration":{"delta.columnMapping.mode":"name"}}}`,
		must.Get(json.Marshal(append(features, "columnMapping"))), id, schema)
}

func deltaFile(verb, k, path string, dataChange bool, more string) string {
	return fmt.Sprintf(`{%q:{"path":%q,"partitionValues":{"col-1":%q},"size":1,"dataChange":%t%s}}`, verb, path, k, dataChange, more)
}

func added(k, path string) string { return deltaFile("add", k, path, true, "") }

func compacted(k, from, to string) string {
	return deltaFile("remove", k, from, false, "") + "\n" + deltaFile("add", k, to, false, "")
}

func TestDeltaFeatures(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	w.commit(0, deltaHeader("one", "deletionVectors", "v2Checkpoint"), added("a", "Xy/a 0"), added("b", "Zq/b0"), added("c", "c0"), added("d", "d0"))
	w.sync(plain, "~a ~b ~c ~d")
	const vector = `,"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH","offset":4,"cardinality":1}`
	w.commit(1, deltaFile("add", "b", "Zq/b0", true, vector), deltaFile("remove", "b", "Zq/b0", true, ""))
	if w.sync(plain, "+b"); w.versions()[1].Attrs["files"] != "1" {
		t.Errorf("got %+v", w.versions()[1])
	}
	w.commit(2, deltaFile("remove", "b", "Zq/b0", false, vector), deltaFile("add", "b", "b1", false, ""))
	w.sync(plain, "")
	// A removal need not say its partition.
	w.commit(3, `{"remove":{"path":"Xy/a%200","dataChange":true}}`)
	w.commit(4, added("e", "e0"))
	w.sync(plain, "+e -a")

	// A checkpoint with a sidecar replaces the commits. One that lacks a part, or is half written, is passed over.
	type add struct {
		Path   string            `parquet:"path"`
		Values map[string]string `parquet:"partitionValues"`
		Size   int64             `parquet:"size"`
	}
	type row struct {
		Add *add `parquet:"add"`
	}
	var sidecar bytes.Buffer
	must.Do(parquet.Write(&sidecar, []row{{&add{"b1", map[string]string{"col-1": "b"}, 1}}, {&add{"c0", map[string]string{"col-1": "c"}, 1}}, {}}))
	w.put("_delta_log/_sidecars/s.parquet", sidecar.String(), 0)
	w.put("_delta_log/00000000000000000004.checkpoint.80a083e8.json", deltaHeader("one", "v2Checkpoint")+`{"sidecar":{"path":"s.parquet"}}`+added("d", "d0")+added("e", "e0"), 0)
	for version := range 4 {
		w.remove(fmt.Sprintf("_delta_log/%020d.json", version))
	}
	w.commit(5, added("c", "c1"))
	w.put("_delta_log/00000000000000000005.checkpoint.0000000001.0000000002.parquet", sidecar.String(), 0)
	w.put("_delta_log/00000000000000000005.checkpoint.parquet", "PAR1", 0)
	w.sync(plain, "+c")
}

func TestDeltaHistory(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	at := func(offset time.Duration) string {
		return fmt.Sprintf(`{"commitInfo":{"timestamp":%d}}`, time.Now().Add(offset).UnixMilli())
	}
	w.commit(0, at(-time.Hour), deltaHeader("one"), added("a", "a0"), added("b", "b0"), added("b", "b1"), added("c", "c0"))
	w.publish("a", w.uri(""))
	w.publish("b", w.uri(""))
	w.sync(plain, "+a +b ~c")
	// A producer's version outlives a compaction, but not a later change, though that adds no file.
	w.commit(1, at(time.Hour), compacted("a", "a0", "a1"), deltaFile("remove", "b", "b1", true, ""))
	w.sync(plain, "+b")

	// A table made anew in the same place counts its versions again.
	w.remove("_delta_log")
	w.commit(0, at(-time.Hour), deltaHeader("two"), added("a", "a1"), added("b", "b2"), added("c", "c2"))
	w.commit(1, at(-time.Hour))
	w.sync(plain, "+b +c")
}

func TestUnpartitionedTable(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	w.commit(0, strings.Replace(deltaHeader("one"), `"partitionColumns":["k"]`, `"partitionColumns":[]`, 1), added("", "0"))
	w.sync(plain, "~")
	w.commit(1, compacted("", "0", "1"))
	w.sync(plain, "")
	w.commit(2, added("", "2"))
	w.sync(plain, "+")
}

func TestBrokenDeltaLogsChangeNothing(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	w.commit(0, deltaHeader("one"), added("a", "a0"))
	w.sync(plain, "~a")
	removal := deltaFile("remove", "a", "a0", true, "")
	for content, named := range map[string]string{
		"":                                     "00000000000000000001.json: the file is cut short",
		removal + "\n" + added("a", "a1")[:20]: "cut short",
		deltaHeader("one", "catalogManaged"):   "the table feature catalogManaged, which is not read",
		`{"protocol":{"minReaderVersion":4}}`:  "reader version 4",
	} {
		w.commit(1, content)
		w.syncFails(SyncOptions{Confirm: confirmed}, named)
	}
	w.remove("_delta_log/00000000000000000001.json")
	w.syncFails(SyncOptions{Marker: "_SUCCESS"}, "--marker is for plain folders")
	w.commit(2, removal)
	w.syncFails(SyncOptions{Confirm: confirmed}, "lacks version 1")
}

func TestBrokenIcebergTablesChangeNothing(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	fixture, steps := readFixture(t, "pyiceberg")
	w.replay(fixture, tableStep{}, steps[0])
	must.Get(w.syncer(plain).Sync(t.Context()))
	w.checkStep(steps[0])
	var current string
	for _, name := range steps[0].Files {
		if strings.HasSuffix(name, ".json") {
			current = name
		}
	}
	sound, options := string(must.Get(fs.ReadFile(fixture, current))), SyncOptions{Confirm: confirmed}
	for content, named := range map[string]string{
		sound[:len(sound)/2]: "the file is cut short",
		strings.Replace(sound, `"format-version":2`, `"format-version":4`, 1): "format version 4",
		strings.ReplaceAll(sound, `"identity"`, `"zorder"`):                   "the transform zorder",
		strings.ReplaceAll(sound, "/snap-", "/unwritten-"):                    "unwritten-",
	} {
		w.put("metadata/00009-a.metadata.json", content, 0)
		w.syncFails(options, named)
	}
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	must.Get(zipper.Write([]byte(sound)))
	must.Do(zipper.Close())
	w.put("metadata/00009-a.metadata.json", sound, 0)
	w.put("metadata/00009-b.gz.metadata.json", compressed.String(), 0)
	w.syncFails(options, "only the catalog knows which was committed")
	w.location += "/metadata/00009-b.gz.metadata.json"
	if report := w.sync(options, ""); report.Unchanged != len(steps[0].Live) {
		t.Errorf("got %+v", report)
	}
}

// icebergTable writes a table from the specification, for the delete files and transforms that pyiceberg cannot write.
type icebergTable struct {
	*world
	manifests []map[string]any
	snapshots []string
}

func (b *icebergTable) putAvro(name, fields string, rows ...map[string]any) int {
	var file bytes.Buffer
	writer := must.Get(ocf.NewWriter(&file, avro.MustParse(`{"type":"record","name":"r","fields":[`+fields+`]}`)))
	for _, row := range rows {
		must.Do(writer.Encode(row))
	}
	must.Do(writer.Close())
	b.put(name, file.String(), 0)
	return file.Len()
}

// add commits a snapshot that adds one file. Spec 0 is unpartitioned, and spec 1 is by month and bucket.
func (b *icebergTable) add(operation string, content int, values map[string]any) {
	id, spec, columns := len(b.snapshots)+1, 0, ""
	if len(values) > 0 {
		spec, columns = 1, `{"name":"ts_month","type":"int"},{"name":"id_bucket","type":"int"}`
	}
	name := fmt.Sprintf("metadata/m%d.avro", id)
	size := b.putAvro(name, `{"name":"status","type":"int"},{"name":"data_file","type":{"type":"record","name":"f","fields":[
		{"name":"content","type":"int"},{"name":"file_path","type":"string"},{"name":"partition","type":{"type":"record","name":"p","fields":[`+columns+`]}}]}}`,
		map[string]any{"status": 1, "data_file": map[string]any{"content": content, "file_path": events.NewID(), "partition": values}})
	b.manifests = append(b.manifests, map[string]any{"manifest_path": "s3://was/t/" + name, "manifest_length": size, "partition_spec_id": spec, "added_snapshot_id": id})
	b.putAvro(fmt.Sprintf("metadata/s%d.avro", id), `{"name":"manifest_path","type":"string"},{"name":"manifest_length","type":"long"},
		{"name":"partition_spec_id","type":"int"},{"name":"added_snapshot_id","type":"long"}`, b.manifests...)
	b.snapshots = append(b.snapshots, fmt.Sprintf(`{"snapshot-id":%d,"parent-snapshot-id":%d,"manifest-list":"s3://was/t/metadata/s%[1]d.avro","summary":{"operation":%[3]q}}`, id, id-1, operation))
	b.put(fmt.Sprintf("metadata/v%d.metadata.json", id), fmt.Sprintf(`{"format-version":2,"table-uuid":"u","location":"s3://was/t","current-snapshot-id":%d,
		"snapshots":[%s],"default-spec-id":1,"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[
		{"name":"ts_month","transform":"month","source-id":1},{"name":"id_bucket","transform":"bucket[4]","source-id":2}]}]}`, id, strings.Join(b.snapshots, ",")), 0)
}

func TestIcebergDeleteFiles(t *testing.T) {
	const data, positions, equality = 0, 1, 2
	b := &icebergTable{world: newWorld(t, ledgertest.Start(t).Client())}
	in := func(month, bucket int) map[string]any {
		return map[string]any{"ts_month": 56*12 + month - 1, "id_bucket": bucket}
	}
	b.add("append", data, map[string]any{})
	b.add("append", data, in(8, 0))
	b.add("append", data, in(9, 3))
	b.expectNote(b.sync(plain, "~2026-08|0 ~2026-09|3").Notes, "ts_month (month), id_bucket (string)")
	b.add("delete", positions, in(8, 0))
	b.add("delete", positions, in(10, 0))
	b.sync(plain, "+2026-08|0")
	b.add("replace", positions, in(8, 0))
	b.sync(plain, "")
	b.add("overwrite", equality, map[string]any{})
	b.sync(plain, "+2026-08|0 +2026-09|3")
}
