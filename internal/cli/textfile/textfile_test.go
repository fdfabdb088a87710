package textfile

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

func TestCharactersMaySpanReads(t *testing.T) {
	text := strings.Repeat("aé€😀\n", 10_000)
	for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		if got, err := io.ReadAll(NewReader(source, int64(len(text)))); err != nil || string(got) != text {
			t.Errorf("got %d of %d bytes, and %v", len(got), len(text), err)
		}
	}
	for _, bad := range []string{"\xf0\x9f", "\xff\n", "\x00"} {
		if _, err := io.ReadAll(NewReader(strings.NewReader(text+bad), MaxBytes)); err == nil || !strings.HasPrefix(err.Error(), "line 10001 is not UTF-8") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestSpoolReadsAcrossItsFileAndMemory(t *testing.T) {
	data := make([]byte, 2*spoolMemory+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var spool Spool
	defer spool.Close()
	if _, err := io.CopyBuffer(&spool, struct{ io.Reader }{bytes.NewReader(data)}, make([]byte, 9973)); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(spool.Reader()); err != nil || !bytes.Equal(got, data) || spool.file == nil {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(data), err)
	}
}

func TestSpoolNeverHidesAFailedWrite(t *testing.T) {
	missing := t.TempDir() + "/missing"
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	spool := Spool{Memory: 1}
	defer spool.Close()
	_, written := spool.Write([]byte("ab"))
	if _, read := io.ReadAll(spool.Reader()); written == nil || read == nil {
		t.Errorf("the write gave %v, and the read %v", written, read)
	}
}

func TestCells(t *testing.T) {
	for text, want := range map[string]string{
		"acme\rglobex\r":                      "1:acme 2:globex ",
		"a\r\n\r\n b \nc":                     "1:a 3:b 4:c ",
		`"acme"` + "\n" + `" a, ""b"" "`:      `1:acme 2: a, "b"  `,
		"5\" disk\nacme,,\n,\n\"\"":           `1:5" disk 2:acme `,
		strings.Repeat("a", 255) + "\r\nb,12": "1:" + strings.Repeat("a", 255) + " line 2 is not one value",
		"sep=,\nsep=,":                        "2:sep= ",
		`"open`:                               "line 1 is not one value",
	} {
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got strings.Builder
			if err := EachCell(source, func(line int, cell string) error {
				_, err := fmt.Fprintf(&got, "%d:%s ", line, cell)
				return err
			}); err != nil {
				cause, _, _ := strings.Cut(err.Error(), ";")
				got.WriteString(cause)
			}
			if got.String() != want {
				t.Errorf("%q: got %q, want %q", text, got.String(), want)
			}
		}
	}
}
