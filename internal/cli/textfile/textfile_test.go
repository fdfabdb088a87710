package textfile

import (
	"bytes"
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
