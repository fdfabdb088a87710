package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 1 << 30

// NewReader streams UTF-8 text without a byte-order mark; with one, the file may
// be UTF-16. It fails past limit bytes of file, and at once if r knows its size.
func NewReader(r io.Reader, limit int64) io.Reader {
	bounded := &boundedReader{r: r, limit: limit, left: limit}
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			bounded.left = -1
		}
	}
	decoded := transform.NewReader(bufio.NewReaderSize(bounded, 64<<10), unicode.BOMOverride(transform.Nop))
	return transform.NewReader(decoded, &textChecker{})
}

type boundedReader struct {
	r           io.Reader
	limit, left int64
}

func (b *boundedReader) Read(p []byte) (n int, err error) {
	if b.left >= 0 {
		n, err = b.r.Read(p)
		b.left -= int64(n)
	}
	switch {
	case b.left >= 0:
		return n, err
	case b.limit >= 1<<30:
		return 0, fmt.Errorf("the file is past the limit of %d GiB; split it", b.limit>>30)
	}
	return 0, fmt.Errorf("the file is past the limit of %d MiB; split it", b.limit>>20)
}

// textChecker passes text on, and names the first line that is not text.
type textChecker struct {
	transform.NopResetter
	breaks int
}

func (c *textChecker) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	text := src
	if len(text) > len(dst) {
		text, err = text[:len(dst)], transform.ErrShortDst
	}
	if whole := wholeRunes(text); len(whole) < len(text) && (err != nil || !atEOF) {
		if text = whole; err == nil {
			err = transform.ErrShortSrc
		}
	}
	if isText(text) {
		c.breaks += bytes.Count(text, newline)
		return copy(dst, text), len(text), err
	}
	for line := range bytes.Lines(text) {
		if c.breaks++; !isText(line) {
			break
		}
	}
	return 0, 0, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8, uncompressed", c.breaks)
}

func isText(text []byte) bool { return utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 }

// wholeRunes leaves out a last character that is cut short.
func wholeRunes(text []byte) []byte {
	for i := max(len(text)-utf8.UTFMax+1, 0); i < len(text); i++ {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}
