package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

// folderSyncer makes up for nats-server before 2.15.4, which syncs a new block's
// data but not its name in the stream's folder. A power cut could then take the
// block, with its acknowledged writes. So an acknowledgement leaves the server
// only once that folder is synced. Unless it has changed, that costs two stats.
type folderSyncer struct {
	// root is the server's store.
	root string
	// syncFolder is replaced by tests.
	syncFolder func(string) error
	// streams maps a stream's name to its *streamFolder.
	streams sync.Map
	// failure is final, because a second fsync can succeed without having written anything.
	failure atomic.Pointer[error]
}

// streamFolder is what a stream's folder of blocks was like just before its last sync.
type streamFolder struct {
	mutex     sync.Mutex
	synced    fs.FileInfo
	nextBlock string
}

// lastBlock returns the highest number of a stream's blocks, or 0.
func lastBlock(stream streamfile.Stream) (int, error) {
	blocks, err := stream.Blocks()
	if len(blocks) == 0 {
		return 0, err
	}
	return blocks[len(blocks)-1], err
}

// syncAll covers the blocks that a killed server left, which are read before any is written.
func (s *folderSyncer) syncAll() error {
	streams, err := streamfile.List(s.root)
	for _, stream := range streams {
		if err := s.syncStream(stream.Name); err != nil {
			return err
		}
	}
	return err
}

// syncStream returns once every block that the stream had at the call has its name on disk.
func (s *folderSyncer) syncStream(stream string) error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	files := streamfile.Stream{Store: s.root, Name: stream}
	now, err := os.Stat(files.Folder())
	if err == nil {
		known, _ := s.streams.LoadOrStore(stream, new(streamFolder))
		err = s.syncIfChanged(known.(*streamFolder), files, now)
	}
	if errors.Is(err, fs.ErrNotExist) {
		s.streams.Delete(stream) // The stream is kept in memory, or has been deleted.
		return nil
	}
	return err
}

func (s *folderSyncer) syncIfChanged(folder *streamFolder, files streamfile.Stream, now fs.FileInfo) error {
	folder.mutex.Lock()
	defer folder.mutex.Unlock()
	if os.SameFile(folder.synced, now) && folder.synced.ModTime().Equal(now.ModTime()) {
		// A folder's time is too coarse to show a block that was made just after the last look.
		if _, err := os.Stat(folder.nextBlock); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	last, err := lastBlock(files)
	// The folders above may be as new as the stream, up to the store's own entry in its parent.
	for name, top := files.Folder(), false; err == nil && !top; name = filepath.Dir(name) {
		err, top = s.syncFolder(name), name == filepath.Dir(s.root)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "sync" {
		s.failure.CompareAndSwap(nil, &err)
	}
	if err == nil {
		folder.synced, folder.nextBlock = now, files.Path(last+1)
	}
	return err
}

// ackPrefix begins every acknowledgement of a stored message. The stream's name follows.
const ackPrefix = `{"stream":"`

// syncedConn is a connection to the server that holds each acknowledgement back
// until its stream's folder is synced. Other text that looks like one costs only a stat.
type syncedConn struct {
	net.Conn
	syncer *folderSyncer
	// unfinished is the end of the last read, where an acknowledgement may have begun.
	unfinished []byte
}

func (c *syncedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	const longest = len(ackPrefix) + server.JSMaxNameLen + 1
	carried := len(c.unfinished)
	seam := append(c.unfinished, p[:min(n, longest)]...)
	synced := ""
	for _, text := range [][]byte{seam, p[:n]} {
		for at := 0; ; {
			found := bytes.Index(text[at:], []byte(ackPrefix))
			if found < 0 {
				break
			}
			at += found + len(ackPrefix)
			name, _, whole := bytes.Cut(text[at:min(len(text), at+server.JSMaxNameLen+1)], []byte(`"`))
			seenBefore := at+len(name) < carried
			if !whole || seenBefore || string(name) == synced || strings.ContainsAny(string(name), "./\\\x00") {
				continue
			}
			if synced = string(name); synced != "" {
				if err := c.syncer.syncStream(synced); err != nil {
					return 0, fmt.Errorf("sync the folder of stream %s: %w", synced, err)
				}
			}
		}
		carried = 0
	}
	if n >= longest {
		seam = p[:n]
	}
	c.unfinished = append(c.unfinished[:0], seam[max(0, len(seam)-longest):]...)
	return n, err
}
