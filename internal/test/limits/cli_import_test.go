//go:build slow && linux

package limits_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/test/must"
)

func newImporter(t *testing.T) terminal {
	c := newTerminal(t)
	c.post(t, `{"type":"declare","artifact":"raw","keys":{"k":"string"}}`)
	return c
}

func TestImportVersions(t *testing.T) {
	t.Parallel()
	const limit = 2_000_000
	c := newImporter(t)
	for _, form := range []struct{ header, row string }{{"k,uri\n", "#,u\n"}, {"", `{"k":#,"uri":"u"}` + "\n"}, {"", "k=#/f\n"}} {
		for _, count := range pastLimit(limit) {
			// A listing's versions are known only at its end, so TestListedFolders has the limit that a long one meets.
			if isListing := strings.HasPrefix(form.row, "k="); !isListing || count == limit+1 {
				c.piping(numberedRows(form.header, form.row, count)).refuses("2,000,000 versions", "import", "raw", "-")
			}
		}
	}
	// Both limits at once: this is just under 1 GiB.
	full := numberedRows("k,uri\n", "#,"+strings.Repeat("u", 528)+"\n", limit+1)
	c.piping(full).refuses("limit of 2,000,000 versions", "import", "raw", "-")
	c.succeeds("would import 2000000 versions", "import", "raw", c.saved(numberedRows("k,uri\n", "#,u\n", limit)), "--dry-run")
}

func TestListedFolders(t *testing.T) {
	t.Parallel()
	c := newImporter(t)
	for _, count := range pastLimit(8_000_000) {
		c.piping(numberedRows("", "k=#/\n", count)).refuses("limit of 8,000,000", "import", "raw", "-")
	}
}

func TestImportFileSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 1 << 30
	c := newImporter(t)
	for _, size := range pastLimit(limit) {
		c.refuses("limit of 1 GiB", "import", "raw", c.sparse("k,uri\na,u\n", size))
		c.piping(filledTo(size, "k=a/f\n", "#"+strings.Repeat("-", 4000)+"\n")).refuses("limit of 1 GiB", "import", "raw", "-")
	}
	c.piping(filledTo(limit, "k=a/f\n", "#"+strings.Repeat("-", 4000)+"\n")).succeeds("imported 1 version", "import", "raw", "/dev/stdin")
}

func TestImportRowSize(t *testing.T) {
	t.Parallel()
	const limit int64 = 1 << 20
	c := newImporter(t)
	for _, form := range []struct{ header, start, filler, end, after string }{
		{"k,uri\n", "a,u", " ", "\n", ""},
		{"k,uri\n", "a,u", ",", "\n", ""},
		{"", `{"k":"b",`, " ", `"uri":"u"}`, "\n"},
		{"", "k=c/", "f", "", "\n"},
	} {
		file := func(size int64) io.Reader {
			return io.MultiReader(strings.NewReader(form.header), filledTo(size-int64(len(form.end)), form.start, form.filler), strings.NewReader(form.end+form.after))
		}
		for _, size := range pastLimit(limit) {
			c.piping(file(size)).refuses("limit of 1 MiB", "import", "raw", "-")
		}
		c.piping(file(limit)).succeeds("would import 1 version", "import", "raw", "-", "--dry-run")
	}
	c.piping(filledTo(1<<30, "k,uri\na,u\n\"b,u\n", "c,u\n")).refuses("row at line 3 is past the limit of 1 MiB", "import", "raw", "-")
	// The rows of an array may share a line.
	array := io.MultiReader(numberedRows("[", `{"k":#,"uri":"u"},`, 100_000), strings.NewReader(`{"k":"last","uri":"u"}]`))
	c.piping(array).succeeds("would import 100001 versions", "import", "raw", "-", "--dry-run")
}

func TestImportTreeDepth(t *testing.T) {
	t.Parallel()
	const limit = 32
	c := newImporter(t)
	tree := func(depth int) string {
		root, leaf := must.Get(os.OpenRoot(t.TempDir())), strings.Repeat("d/", depth-1)+"k=a"
		defer func() { _ = root.Close() }()
		must.Do(root.MkdirAll(leaf, 0o755))
		must.Do(root.WriteFile(leaf+"/part-0", nil, 0o644))
		return root.Name()
	}
	for _, depth := range pastLimit(limit) {
		c.refuses("limit of 32 folders deep", "import", "raw", tree(depth))
	}
	c.succeeds("imported 1 version", "import", "raw", tree(limit))
}

func TestImportHeaderSearch(t *testing.T) {
	t.Parallel()
	const limit = 20
	c := newImporter(t)
	headerAt := func(line int) terminal {
		return c.piping(strings.NewReader(strings.Repeat("title\n", line-1) + "k,uri\na,u\n"))
	}
	for _, line := range pastLimit(limit) {
		headerAt(line).refuses("first 20 lines", "import", "raw", "-", "--format", "csv")
	}
	headerAt(limit).succeeds("imported 1 version", "import", "raw", "-")
}

func TestFaultsSpelledOut(t *testing.T) {
	t.Parallel()
	const limit = 20
	c := newImporter(t)
	for _, count := range append(pastLimit(limit), limit) {
		named := fmt.Sprintf(": %d faults", count)
		for _, output := range []string{
			c.piping(numberedRows("k,uri\ngood,u\n", "#,\n", count)).refuses(named, "import", "raw", "-"),
			c.piping(numberedRows("sets:\n  good: [a]\n", "  s#: no list\n", count)).refuses(named, "apply", "-"),
		} {
			if shown := strings.Count(output, "\n  -:"); shown != limit {
				t.Errorf("%d of %d faults are spelled out:\n%.2000s", shown, count, output)
			}
		}
	}
}
