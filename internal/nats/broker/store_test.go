package broker

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

func startStore(t *testing.T, dir string) (*Broker, jetstream.JetStream) {
	b := must.Get(Start(Config{Dir: dir}))
	t.Cleanup(b.Close)
	nc := must.Get(b.Connect(nats.NoReconnect()))
	t.Cleanup(nc.Close)
	return b, must.Get(jetstream.New(nc, jetstream.WithDefaultTimeout(time.Minute)))
}

func TestNoWriteIsAcknowledgedBeforeItsBlockIsNamedOnDisk(t *testing.T) {
	dir := storedir.New(t)
	b, js := startStore(t, dir)
	files := streamfile.Stream{Store: dir, Name: "S"}
	folder := files.Folder()
	var syncedBlock, syncs, parentSyncs atomic.Int64
	var failing atomic.Bool
	b.folders.syncFolder = func(name string) error {
		switch {
		case failing.Load():
			return &fs.PathError{Op: "sync", Path: name, Err: errors.New("the disk failed")}
		case name == folder:
			syncedBlock.Store(int64(must.Get(lastBlock(files))))
			syncs.Add(1)
		case name == filepath.Dir(filepath.Dir(folder)):
			parentSyncs.Add(1)
		}
		return nil
	}
	// This limit makes NATS use its smallest blocks, of 32,000 bytes.
	settings := jetstream.StreamConfig{Name: "S", MaxBytes: 120_000}
	must.Get(js.CreateStream(t.Context(), settings))
	for i := range 60 {
		must.Get(js.Publish(t.Context(), "S", make([]byte, 1800)))
		if last := must.Get(lastBlock(files)); syncedBlock.Load() != int64(last) {
			t.Fatalf("write %d was acknowledged in block %d, with only block %d synced", i, last, syncedBlock.Load())
		}
	}
	if blocks := syncedBlock.Load(); blocks < 3 || syncs.Load() > 2*blocks || parentSyncs.Load() == 0 {
		t.Errorf("60 writes in %d blocks cost %d syncs of their folder, and %d of the streams' folder", blocks, syncs.Load(), parentSyncs.Load())
	}

	must.Do(js.DeleteStream(t.Context(), "S"))
	must.Get(js.CreateStream(t.Context(), settings))
	failing.Store(true)
	ack := must.Get(js.Conn().SubscribeSync("ack"))
	must.Do(js.Conn().PublishRequest("S", "ack", nil))
	if _, err := ack.NextMsg(time.Minute); !errors.Is(err, nats.ErrConnectionClosed) || b.WriteFault("S") == nil {
		t.Errorf("after a failed sync, the write got %v and the broker reports %v", err, b.WriteFault("S"))
	}
}

func TestAnAcknowledgementIsFoundHoweverReadsCutIt(t *testing.T) {
	dir := storedir.New(t)
	must.Do(os.MkdirAll(streamfile.Stream{Store: dir, Name: "S"}.Folder(), 0o700))
	before := string(bytes.Repeat([]byte(`{"stream":"../x"} `), 30))
	for _, size := range []int{1, 2, 7, 100, 270, 545, 550, 4096} {
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(far, before+`{"stream":"S","seq":1}`); _ = far.Close() }()
		synced := false
		conn := &syncedConn{Conn: near, syncer: &folderSyncer{root: dir, syncFolder: func(string) error { synced = true; return nil }}}
		for read, buffer := 0, make([]byte, size); read < len(before+`{"stream":"S"`); {
			read += must.Get(conn.Read(buffer))
		}
		if _ = near.Close(); !synced {
			t.Errorf("in reads of %d bytes, the acknowledgement passed unseen", size)
		}
	}
}

func TestACrashAtTheStartOfABlockLosesNothing(t *testing.T) {
	dir := storedir.New(t)
	b, js := startStore(t, dir)
	must.Get(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", MaxBytes: 120_000, Compression: jetstream.S2Compression}))
	for range 4 {
		must.Get(js.Publish(t.Context(), "S", make([]byte, 10_000)))
	}
	files := streamfile.Stream{Store: dir, Name: "S"}
	folder := files.Folder()
	for deadline := time.Now().Add(time.Minute); !isCompressed(files.Path(1)); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("NATS did not compress the full block")
		}
	}
	b.Close()
	// The fourth message began the second block, and only a part of it reached the disk.
	must.Do(os.Truncate(files.Path(2), 10))
	must.Do(os.Remove(filepath.Join(folder, "index.db")))

	b, js = startStore(t, dir)
	must.Get(js.Publish(t.Context(), "S", []byte("after the crash")))
	b.Close()
	_, js = startStore(t, dir)
	stream := must.Get(js.Stream(t.Context(), "S"))
	for sequence := uint64(1); sequence <= 4; sequence++ {
		if _, err := stream.GetMsg(t.Context(), sequence); err != nil {
			t.Errorf("message %d: %v", sequence, err)
		}
	}
}
