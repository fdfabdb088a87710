package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// ErrDamaged marks a file that is not a whole, unchanged backup.
var ErrDamaged = errors.New("the backup cannot be trusted")

// maxLineBytes is above the size of any commit.
const maxLineBytes = 2 << 20

// Reader verifies a backup as it reads it.
type Reader struct {
	Header
	source *countingReader
	in     *bufio.Reader
	// line is the number of the last line read. Files' bytes do not count.
	line uint64
}

// Visitor receives a backup's contents. Either function may be nil. Nothing
// that they get is vouched for until [Reader.Read] has returned nil.
type Visitor struct {
	// Commits gets batches of linked commits, in order, and may keep them.
	Commits func([]*events.Commit) error
	// File gets each stored file. Its content ends in an error if it is damaged.
	File func(file events.File, content io.Reader) error
}

// NewReader reads a backup's header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{source: &countingReader{r: source}}
	r.in = bufio.NewReaderSize(r.source, 128<<10)
	const opening = `{"backup":`
	switch start, err := r.in.Peek(len(opening)); {
	case err != nil && err != io.EOF:
		return nil, err
	case len(start) == 0:
		return nil, fmt.Errorf("%w: it is empty", ErrDamaged)
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return nil, fmt.Errorf("%w: it is compressed; unpack it with gunzip first", ErrDamaged)
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")), bytes.HasPrefix(start, []byte("\xff\xfe")):
		return nil, fmt.Errorf("%w: it starts with a byte order mark, so an editor or shell has saved it as text; copy the original as binary", ErrDamaged)
	case !bytes.HasPrefix([]byte(opening), start):
		return nil, fmt.Errorf("%w: line 1: this is not a partledger backup", ErrDamaged)
	}
	line, err := r.readLine()
	if err != nil {
		return nil, err
	}
	switch err := json.Unmarshal(line, &r.Header, json.RejectUnknownMembers(true)); {
	case r.Format > Format:
		return nil, r.fault("it has format %d, and this program reads up to %d; upgrade it", r.Format, Format)
	case bytes.HasSuffix(line, []byte("\r")):
		return nil, r.fault("its line ends have been changed to CRLF; copy the original as binary")
	case err != nil:
		return nil, r.fault("the header is unreadable: %v", err)
	case r.Format < 1 || r.After.Commits > r.Head.Commits || r.After.Commits == 0 && !r.After.Equal(events.Head{}):
		return nil, r.fault("the header contradicts itself")
	}
	return r, nil
}

// Offset is how many bytes have been read. At the start of a call to
// [Visitor.File] it is where that file's content begins.
func (r *Reader) Offset() int64 { return r.source.n - int64(r.in.Buffered()) }

// Read verifies the rest of the backup, passing its contents to visit.
func (r *Reader) Read(visit Visitor) error {
	if err := r.readCommits(visit.Commits); err != nil {
		return err
	}
	for files := newFileList(); ; {
		line, err := r.readLine()
		if err != nil {
			return err
		}
		var next record
		switch err := json.Unmarshal(line, &next, json.RejectUnknownMembers(true)); {
		case err == nil && next.Error != "":
			return gaveUp(next.Error)
		case err == nil && next.End != nil:
			return r.checkEnd(*next.End, files)
		case err != nil || next.File == nil || next.File.Size < 0 || events.CheckDigest(next.File.Digest) != nil:
			return r.fault("a stored file or the trailer should follow position %d", r.Head.Position)
		}
		files.add(*next.File)
		if err := r.readFile(*next.File, visit.File); err != nil {
			return err
		}
	}
}

func gaveUp(cause string) error {
	return fmt.Errorf("%w: the server could not finish it: %s", ErrDamaged, cause)
}

func (r *Reader) readFile(file events.File, visit func(events.File, io.Reader) error) (err error) {
	limited := &io.LimitedReader{R: r.in, N: file.Size}
	content := events.CheckedReader(limited, file.Digest)
	if visit != nil {
		err = visit(file, content)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	_, changed := errors.AsType[*events.DigestError](err)
	switch {
	case changed && limited.N > 0:
		return r.fault("it is cut short, %d bytes before the end of file %s", limited.N, file.Digest)
	case changed:
		return r.fault("%v", err)
	case err != nil:
		return err
	}
	if end, _ := r.in.ReadByte(); end != '\n' {
		return r.fault("file %s does not end where it should", file.Digest)
	}
	return nil
}

func (r *Reader) checkEnd(end trailer, files *fileList) error {
	switch want := files.trailer(r.Head); {
	case end.Hash != want.Hash:
		return r.fault("the trailer names hash %q, but the commits end in %q", end.Hash, want.Hash)
	case end != want:
		return r.fault("the %d stored files are not the %d that the trailer names", want.Files, end.Files)
	}
	switch _, err := r.in.ReadByte(); err {
	case nil:
		return r.fault("something follows the trailer")
	case io.EOF:
		return nil
	default:
		return err
	}
}

// readLine returns a copy of the next line, without its newline.
func (r *Reader) readLine() ([]byte, error) {
	r.line++
	for line := []byte(nil); len(line) <= maxLineBytes; {
		piece, err := r.in.ReadSlice('\n')
		switch line = append(line, piece...); err {
		case nil:
			if line = line[:len(line)-1]; len(line) <= maxLineBytes {
				return line, nil
			}
		case io.EOF, io.ErrUnexpectedEOF:
			return nil, r.fault("it is cut short, after %d bytes", r.Offset())
		case bufio.ErrBufferFull:
		default:
			return nil, err
		}
	}
	return nil, r.fault("it is past the limit of %s, which is longer than any commit", events.FormatBytes(maxLineBytes))
}

func (r *Reader) fault(format string, args ...any) error { return faultAt(r.line, format, args...) }

func faultAt(line uint64, format string, args ...any) error {
	return fmt.Errorf("%w: line %d: %s", ErrDamaged, line, fmt.Sprintf(format, args...))
}

type countingReader struct {
	r io.Reader
	n int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}
