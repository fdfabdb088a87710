package lake

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func newLedger(t testing.TB) *client.Client {
	c := ledgertest.Start(t).Client()
	if _, err := c.Declare(t.Context(), "raw", partition.Schema{"date": {Kind: partition.Day}, "tag": {Kind: partition.String}}); err != nil {
		t.Fatal(err)
	}
	return c
}

// describe gives the versions that a file would add, one a line, or its fault.
func describe(t *testing.T, c *client.Client, file string) string {
	source, err := ReadText("f", textfile.NewReader(strings.NewReader(file), textfile.MaxBytes), "", Options{})
	if err != nil {
		return err.Error()
	}
	plan, err := Prepare(t.Context(), c, source, Options{Artifact: "raw"})
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, index := range plan.items {
		it, err := plan.item(index)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprintf("%s|%s|%v", it.key, it.record.uri, it.attrs))
	}
	return strings.Join(lines, "\n")
}

func TestFiles(t *testing.T) {
	c := newLedger(t)
	const row, folder = "date=2026-08-02 tag=a|u|map[]", "date=2026-08-02 tag=a|t/date=2026-08-02/tag=a|map[]"
	for name, test := range map[string]struct{ file, want string }{
		"plain":                 {"date,tag,uri\n2026-08-02,a,u", row},
		"from a spreadsheet":    {"\uFEFFsep=;\r\nAugust\r\n\r\nDate;Tag;URI;\r\n2026-08-02 00:00:00;a;u;\r\n;;;\r\n", row},
		"carriage returns":      {"title\rdate,tag,uri\r2026-08-02,a,u\r", row},
		"cell of two lines":     {"date,n,tag,uri\n\n2026-08-02,\"1\n2\",\" a\", u \n", "date=2026-08-02 tag= a|u|map[n:1\n2]"},
		"typed":                 {"date, tag, uri\n 2026/8/2 , a , u \n", row},
		"tabs":                  {"note\tdate\ttag\turi\n\t2026-08-02\ta\tu\n", row},
		"data frame index":      {",date,tag,uri\n0,2026-08-02,a,u\n", row},
		"joined files":          {"date,tag,uri\n2026-08-02,a,u\ndate,tag,uri\n2026-08-02,a,u\n", row},
		"quoted spaces":         {"date,tag,uri,n\n2026-08-02,\" a,b \",u,007\n", "date=2026-08-02 tag= a,b |u|map[n:007]"},
		"JSON array":            {`[{"date":"2026-08-02","tag":1.10,"uri":"u","o":{"b":1, "a":2}}]`, `date=2026-08-02 tag=1.10|u|map[o:{"a":2,"b":1}]`},
		"find":                  {".\n./t\n./t/date=2026-08-02\n./t/date=2026-08-02/tag=a\n./t/date=2026-08-02/tag=a/f\n./t/date=2026-08-03/tag=empty\n", folder},
		"folders only":          {"t/date=2026-08-02/\nt/date=2026-08-02/tag=a/\n", folder},
		"hdfs":                  {"-rw-r--r--   3 etl hadoop  1024 2026-08-03 10:00 t/date=2026-08-02/tag=a/f\n", folder},
		"rclone ls":             {"     1200 t/date=2026-08-02/tag=a/f\n", folder},
		"rclone lsl":            {"     1200 2026-08-03 10:00:00.123456789 t/date=2026-08-02/tag=a/f\n", folder},
		"mc ls -r":              {"[2026-08-03 10:00:00 UTC] 1.2KiB STANDARD t/date=2026-08-02/tag=a/f\n", folder},
		"aws, human readable":   {"2026-08-03 10:00:00    1.2 KiB t/date=2026-08-02/tag=a/f\n\nTotal Objects: 1\n   Total Size: 1.2 KiB\n", folder},
		"s3cmd":                 {"2026-08-03 10:00         1200  t/date=2026-08-02/tag=a/f\n", folder},
		"s5cmd":                 {"2026/08/03 10:00:00              1200  t/date=2026-08-02/tag=a/f\n", folder},
		"gsutil ls -l":          {"      1200  2026-08-03T10:00:00Z  t/date=2026-08-02/tag=a/f\nTOTAL: 1 objects, 1200 bytes (1.17 KiB)\n", folder},
		"gsutil ls -r":          {"t/date=2026-08-02/tag=a/:\nt/date=2026-08-02/tag=a/f\n\nt/date=2026-08-03/tag=a/:\nt/date=2026-08-03/tag=a/_SUCCESS\n", folder},
		"ls -R":                 {"t:\ndate=2026-08-02\n\nt/date=2026-08-02:\ntag=a\ntag=b\n\nt/date=2026-08-02/tag=a:\nf\n\nt/date=2026-08-02/tag=b:\n", folder},
		"find -ls":              {"  71  4 drwxr-xr-x 2 etl etl 4096 Aug  3 10:00 t/date=2026-08-02/tag=b\n  72  4 -rw-r--r-- 1 etl etl 12 Aug  3  2025 t/date=2026-08-02/tag=a/f\n", folder},
		"a file named as a key": {"t/date=2026-08-02/tag=a/a=b.parquet\n", folder},
		"a write under way":     {"t/date=2026-08-02/tag=a/f\nt/date=2026-08-03/tag=a/f\nt/date=2026-08-03/tag=a/_temporary/0/f\n", folder},
		"DuckDB's nulls":        {"t/date=2026-08-02/tag=a/f\nt/date=NULL/tag=a/f\nt/date=2026-08-02/tag=/f\n", folder},
		"a hidden copy":         {"t/_backup/date=2026-08-02/tag=a/f\nt/date=2026-08-02/tag=a/f\nt/_temporary/0/date=2026-08-03/tag=a/f", folder},
		"a hidden root":         {"_raw/date=2026-08-02/tag=a/f\n_raw/_temporary/0/date=2026-08-03/tag=a/f", "date=2026-08-02 tag=a|_raw/date=2026-08-02/tag=a|map[]"},
		"spaces in a path":      {"my lake/date=2026-08-02/tag=a 1/f", "date=2026-08-02 tag=a 1|my lake/date=2026-08-02/tag=a 1|map[]"},
		"escapes":               {"date=2026-08-02/tag=a%2Fb+100%/f", "date=2026-08-02 tag=a/b+100%|date=2026-08-02/tag=a%2Fb+100%|map[]"},
	} {
		if got := describe(t, c, test.file); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
	for file, want := range map[string]string{
		"date,tag,uri\n2026-08-02,a,b,u\n":                              `f:2: cell 4, "u", is under no column name`,
		"date,tag,uri,n\n2026-08-02,a,u\n":                              "f:2: the row has only 3 of the header's 4 cells",
		"title\ndate,tag,uri\n2026-08-02,\"a,u\n":                       "f:3: ",
		"4\tt/date=2026-08-02/tag=a\n":                                  "f:1: the line seems to have columns",
		"1200;t/date=2026-08-02/tag=a/f\n":                              "f:1: the line seems to have columns",
		"1200 date=2026-08-02/tag=a/f\n":                                "f:1: the line seems to have columns",
		"\"lake\",\"t/date=2026-08-02/tag=a/f\"\n":                      "f:1: the line seems to have columns",
		"2026-08-03 10:00:00 1200 3a7bd3e2 t/date=2026-08-02/tag=a/f\n": "f:1: the line seems to have columns",
		"date,tag,tag,uri\n":                                            `f:1: two columns are named "tag"`,
		"date,tag,uri\n2026-08-02,Z\xfcrich,u\n":                        "line 2 is not UTF-8",
		"date,tag,uri\n":                                                "f has no rows",
		"date,tag,uri,version\n2026-08-02,a,u,1\n2026-08-03,a,u,1":      "f:3: version 1 is also at f:2",
		`{"date":"2026-08-02","tag":null,"uri":"u"}`:                    "f:1: key tag needs one value",
		"{\"date\":\"2026-08-02\",\"tag\":1,\"uri\":\"u\"}\n{oops":      "f:2: malformed JSON",
		"a/date=2026-08-02/tag=a/f\nb/date=2026-08-02/tag=a/f":          "f:2: date=2026-08-02 tag=a is also in f:1",
		"date=2026-08-02/tag=a/hour=1/f":                                "f:1: the path has hour beyond the keys",
	} {
		if got := describe(t, c, file); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestLimitsAreCheckedBeforeWriting(t *testing.T) {
	got := describe(t, newLedger(t), "date,tag,uri\n2026-08-02,a,u\n2026-08-02,"+strings.Repeat("*", 700)+",u\n2026-08-02,b,"+strings.Repeat("u", 70_000))
	if !strings.HasPrefix(got, "2 faults:") || !strings.Contains(got, "f:3: ") || !strings.Contains(got, "f:4: ") {
		t.Errorf("got %.500s", got)
	}
}

// A changed id would make every earlier import land again, over its corrections.
func TestContentIDIsFixed(t *testing.T) {
	it := item{formerURI: "s3://a", key: partition.Key{{Name: "date", Text: "2026-08-02"}}, attrs: map[string]string{"rows": "1"}}
	if got, want := it.contentID(), "import-2yj5hnqq9gv0dqvgjs3gmkx4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func writeTree(t testing.TB, folders int) string {
	root := t.TempDir()
	for i := range folders {
		folder := filepath.Join(root, fmt.Sprintf("at=2026-08-%02dT%02d%%3A00", 1+i/24%28, i%24), fmt.Sprintf("tag=t%d", i/(24*28)))
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, "part-0"), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func importTree(t testing.TB, c *client.Client, artifact, root string) (written, present int) {
	source, err := ReadLocation(t.Context(), root, Options{})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Prepare(t.Context(), c, source, Options{Artifact: artifact})
	if err != nil {
		t.Fatal(err)
	}
	if written, err = plan.Write(t.Context()); err != nil {
		t.Fatal(err)
	}
	return written, plan.Present
}

func TestSecondImportAddsNoEvent(t *testing.T) {
	const folders = 1100 // more than one batch
	c, root := newLedger(t), writeTree(t, folders)
	if written, _ := importTree(t, c, "clicks", root); written != folders {
		t.Fatalf("wrote %d", written)
	}
	if schema, err := c.Schema(t.Context(), "clicks", client.Query{}); err != nil || schema.Keys["at"].Kind != partition.Hour {
		t.Errorf("inferred %v, %v", schema, err)
	}
	if written, present := importTree(t, c, "clicks", root); written != 0 || present != folders {
		t.Errorf("again: wrote %d, found %d", written, present)
	}
	// A subfolder keeps the keys of the folders above it.
	if written, present := importTree(t, c, "clicks", filepath.Join(root, "at=2026-08-01T00%3A00")); written != 0 || present != 2 {
		t.Errorf("subfolder: wrote %d, found %d", written, present)
	}
	if position, err := c.Position(t.Context()); err != nil || position != 1+folders {
		t.Errorf("position %d, %v", position, err)
	}
}

func TestImportOfFolders(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("year=2026/month=8/day=2/hour=9/0", "year=2026/month=8/day=2/hour=10/0", "year=2026/month=8/day=2/hour=11/0", "year=2026/month=8/day=2/hour=11/_temporary/0", "old/year=2026/0")
		options := mapped("hour={year}-{month}-{day}T{hour}")
		must.Do(options.Exclude.Add("old/"))
		plan := must.Get(w.importAll(options))
		w.expectNote(plan.Notes, "a write under way: 1")
		if first := w.versions()[0]; first.Window.Start.Hour() != 9 || first.URI != w.uri("year=2026/month=8/day=2/hour=9") || plan.New() != 2 {
			w.Errorf("got %+v of %d", first, plan.New())
		}
	})
}

func TestImportAfterTheChangeOfLocalURIs(t *testing.T) {
	w := newWorld(t, newLedger(t))
	w.write("k=a%3Ab/0", "k=c%3Ad/0")
	earlier := item{formerURI: w.uri("k=a%253Ab"), key: partition.Key{{Name: "k", Text: "a:b"}}}
	must.Get(w.client.Publish(t.Context(), events.Publish{Artifact: w.artifact, Partitions: earlier.key.Values(), Version: earlier.contentID(), URI: earlier.formerURI}))
	must.Get(w.importAll(Options{}))
	if w.expect("+a:b ~c:d"); w.versions()[1].URI != w.uri("k=c%3Ad") {
		t.Errorf("got %s", w.versions()[1].URI)
	}
	if w.sync(plain, "~a:b ~c:d"); w.versions()[0].URI != w.uri("k=a%3Ab") {
		t.Errorf("got %s", w.versions()[0].URI)
	}
}

func BenchmarkImport100kFolders(b *testing.B) {
	const folders = 100_000
	c, root := newLedger(b), writeTree(b, folders)
	for i := 0; b.Loop(); i++ {
		if written, _ := importTree(b, c, fmt.Sprint("clicks", i), root); written != folders {
			b.Fatalf("wrote %d", written)
		}
	}
}
