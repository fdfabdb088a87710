package textfile

import (
	"fmt"
	"io"
	"os"
)

const spoolMemory = 16 << 20

// Spool keeps input that must be checked whole before any of it is used. What
// does not fit a little memory goes to a temporary file.
type Spool struct {
	file    *os.File
	spilled int64
	tail    []byte
}

func (s *Spool) Write(data []byte) (int, error) {
	if len(s.tail)+len(data) > spoolMemory {
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("a large input needs room in $TMPDIR: %w", err)
		}
	}
	s.tail = append(s.tail, data...)
	return len(data), nil
}

func (s *Spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "ledgerctl-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; on Windows, Close does it
	}
	if _, err = s.file.Write(s.tail); err == nil {
		s.spilled, s.tail = s.spilled+int64(len(s.tail)), s.tail[:0]
	}
	return err
}

// Size is how much has been written.
func (s *Spool) Size() int64 { return s.spilled + int64(len(s.tail)) }

// ReadAt reads what has been written.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.spilled {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.spilled-offset)], offset); err != nil {
			return n, err
		}
	}
	if n += copy(p[n:], s.tail[min(max(offset-s.spilled, 0), int64(len(s.tail))):]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader reads from the start.
func (s *Spool) Reader() io.Reader { return io.NewSectionReader(s, 0, s.Size()) }

// Close gives up the temporary file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		_ = os.Remove(s.file.Name())
	}
}
