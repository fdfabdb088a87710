package textfile

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
)

const spoolMemory = 16 << 20

// Spool keeps bytes that are written first and read afterwards, such as input
// that must be checked whole. What does not fit in memory goes to a temporary file.
// After a write has failed, so does every later write and read.
type Spool struct {
	// Memory is how many bytes stay in memory. Default: 16 MiB.
	Memory int

	file    *os.File
	spilled int64
	tail    []byte
	err     error
}

func (s *Spool) Write(data []byte) (int, error) {
	if s.err == nil && len(s.tail)+len(data) > cmp.Or(s.Memory, spoolMemory) {
		if err := s.spill(); err != nil {
			s.err = fmt.Errorf("a large input needs room in $TMPDIR: %w", err)
		}
	}
	if s.err != nil {
		return 0, s.err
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
	if s.err != nil {
		return 0, s.err
	}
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
func (s *Spool) Reader() io.Reader { return io.NewSectionReader(s, 0, math.MaxInt64) }

// Close gives up the temporary file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		_ = os.Remove(s.file.Name())
	}
}
