// Package streamfile reads and writes the files in which the embedded NATS
// server keeps a stream. NATS itself answers from its cache, and cuts a damaged
// block short when it starts, so damage must be found and mended beneath it.
//
// The layout is that of nats-server's filestore.go, without encryption. The
// tests hold this package against the real server.
package streamfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// BlockBytes is the size, before compression, at which NATS begins another block.
const BlockBytes = 8 << 20

// Stream is the files of one stream.
type Stream struct {
	// Store is the server's store folder.
	Store string
	Name  string
	// Subject is set for a log, whose messages all have it and are never deleted.
	Subject string
}

func streamsFolder(store string) string { return filepath.Join(store, "jetstream", "$G", "streams") }

// List returns the streams of a store, without their subjects.
func List(store string) (streams []Stream, err error) {
	entries, err := readFolder(streamsFolder(store))
	for _, entry := range entries {
		if entry.IsDir() {
			streams = append(streams, Stream{Store: store, Name: entry.Name()})
		}
	}
	return streams, err
}

// Folder holds the stream's blocks.
func (s Stream) Folder() string { return filepath.Join(streamsFolder(s.Store), s.Name, "msgs") }

// Spare is the number of a block that NATS never reads, and removes with the stream.
const Spare = 0

// Path is the file of a block.
func (s Stream) Path(block int) string {
	if block == Spare {
		return filepath.Join(filepath.Dir(s.Folder()), "spare")
	}
	return filepath.Join(s.Folder(), strconv.Itoa(block)+".blk")
}

// Blocks returns the numbers of the stream's blocks, oldest first.
func (s Stream) Blocks() (numbers []int, err error) {
	entries, err := readFolder(s.Folder())
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// readFolder takes a missing folder for an empty one.
func readFolder(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Write replaces or creates a block, so that a crash leaves the old one or the
// new. The server must be stopped, unless the block is the [Spare].
func (s Stream) Write(block int, messages []Message, compressed bool) error {
	content, err := s.encode(block, messages, compressed)
	if err != nil {
		return err
	}
	return s.replace(block, content)
}

// Decompress replaces a compressed block with its plain form. The server must be stopped.
func (s Stream) Decompress(block int) error {
	file, err := os.ReadFile(s.Path(block))
	if err != nil || !IsCompressed(file) {
		return err
	}
	content, _ := decompress(file) // The records' own checksums show any damage.
	return s.replace(block, content)
}

func (s Stream) replace(block int, content []byte) error {
	if block != Spare {
		if err := s.removeSummary(); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(s.Path(block)+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), s.Path(block)); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(s.Path(block)))
}

// Remove deletes a block. The server must be stopped.
func (s Stream) Remove(block int) error {
	if err := s.removeSummary(); err != nil {
		return err
	}
	return errors.Join(os.Remove(s.Path(block)), SyncFolder(s.Folder()))
}

// Delete removes the stream with its settings and consumers. The server must be stopped.
func (s Stream) Delete() error {
	return errors.Join(os.RemoveAll(filepath.Dir(s.Folder())), SyncFolder(streamsFolder(s.Store)))
}

// SyncFolder puts the names in a folder on disk.
func SyncFolder(name string) error {
	if runtime.GOOS == "windows" { // Windows cannot sync a folder.
		return nil
	}
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
