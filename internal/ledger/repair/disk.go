package repair

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// pageBytes is a multiple of any disk's sector. Go aligns a large buffer to it, as a direct read requires.
const pageBytes = 8 << 10

// readFromDisk reads a file past the system's cache, which may hold a sound
// copy of what the disk has lost. It leaves that cache as it is. Where the file
// system cannot do so, it reads as usual. With an error it returns what it has read.
func readFromDisk(path string) ([]byte, error) {
	content, err := readDirect(path)
	if errors.Is(err, syscall.EINVAL) {
		return os.ReadFile(path)
	}
	return content, err
}

func readDirect(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|directFlag, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, (info.Size()/pageBytes+8)*pageBytes)
	read, err := io.ReadAtLeast(file, buffer, int(info.Size()))
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // The file has become shorter.
	}
	// What was appended during the read may not be on the disk yet.
	return buffer[:min(int64(read), info.Size())], err
}

// isBadSector tells a disk that has lost a file's bytes from a passing failure, such as too many open files.
func isBadSector(err error) bool { return errors.Is(err, syscall.EIO) }
