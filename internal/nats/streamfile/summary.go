package streamfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// NATS saves a summary of a stream's blocks now and then, and when it stops. It
// ends with the last checksum of the last block, and then a checksum of its own.

func (s Stream) summaryPath() string { return filepath.Join(s.Folder(), "index.db") }

// Summarized reports whether the summary is up to date with the last block. If
// not, NATS reads every block when it starts, and cuts each off at any damage.
func (s Stream) Summarized() bool {
	blocks, _ := s.Blocks()
	if len(blocks) == 0 {
		return true
	}
	noted, ok := checksumBeforeEnd(s.summaryPath(), checksumBytes)
	actual, _ := checksumBeforeEnd(s.Path(blocks[len(blocks)-1]), 0) // An empty block is noted as zeros.
	return ok && noted == actual
}

func checksumBeforeEnd(path string, distance int64) (checksum [checksumBytes]byte, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return checksum, false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil {
		_, err = file.ReadAt(checksum[:], info.Size()-distance-checksumBytes)
	}
	return checksum, err == nil
}

// removeSummary has NATS read all the blocks when it starts.
func (s Stream) removeSummary() error {
	err := os.Remove(s.summaryPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, SyncFolder(s.Folder()))
}
