package broker

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

// The real server lays out the files, and the test finds them by their content,
// so a change of layout in NATS cannot leave the end of a stream unsynced unseen.
func TestTheEndOfAStreamIsWrittenAgainBeforeNATSStarts(t *testing.T) {
	config := Config{Dir: filepath.Join(storedir.New(t), "data [1]")}
	server := must.Get(Start(config))
	conn := must.Get(server.Connect())
	js := must.Get(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))
	must.Get(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"}))
	const count, size = 30, 1_000_000
	message := func(i int) []byte { return bytes.Repeat([]byte{'A' + byte(i)}, size) }
	for i := range count {
		must.Get(js.Publish(t.Context(), "S", message(i)))
	}
	conn.Close()
	server.Close()

	longAgo, contents, fileOf := time.Unix(1e9, 0), map[string][]byte{}, map[int]string{}
	must.Do(filepath.WalkDir(config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents[path] = must.Get(os.ReadFile(path))
		for i := range count {
			if bytes.Contains(contents[path], message(i)[:1000]) {
				fileOf[i] = path
			}
		}
		return os.Chtimes(path, longAgo, longAgo)
	}))
	must.Get(Start(config)).Close()

	written := func(i int) bool { return must.Get(os.Stat(fileOf[i])).ModTime().After(longAgo) }
	for i := count - tailBytes/size; i < count; i++ {
		if !written(i) || !bytes.Equal(must.Get(os.ReadFile(fileOf[i])), contents[fileOf[i]]) {
			t.Errorf("message %d, in %s, was not written again as it was", i, fileOf[i])
		}
	}
	if written(0) {
		t.Error("the start of the stream was written again too")
	}
}
