package broker

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

const lineEnd = "\r\n"

// operation is one line that a NATS client sent.
type operation struct {
	verb  string
	words []string
}

// readOperation splits a line at every space and control character.
func readOperation(r *bufio.Reader) (operation, error) {
	line, err := r.ReadSlice('\n')
	words := strings.FieldsFunc(string(line), func(c rune) bool { return c <= ' ' })
	if err != nil || len(words) == 0 {
		return operation{}, err
	}
	return operation{strings.ToUpper(words[0]), words[1:]}, nil
}

func (o operation) writeTo(w *bufio.Writer) error {
	line := append(w.AvailableBuffer(), o.verb...)
	for _, word := range o.words {
		line = append(append(line, ' '), word...)
	}
	_, err := w.Write(append(line, lineEnd...))
	return err
}

// publication is what precedes a client's message.
type publication struct {
	subject, reply          string
	headerBytes, totalBytes int
}

// publication reads "PUB subject [reply] total" and "HPUB subject [reply] header total".
func (o operation) publication() (m publication, ok bool) {
	subjects := len(o.words) - 1
	if o.verb == "HPUB" {
		subjects--
	}
	if subjects != 1 && subjects != 2 {
		return m, false
	}
	if m.subject = o.words[0]; subjects == 2 {
		m.reply = o.words[1]
	}
	if m.totalBytes, ok = parseSize(o.words[len(o.words)-1]); ok && o.verb == "HPUB" {
		m.headerBytes, ok = parseSize(o.words[subjects])
	}
	return m, ok && m.headerBytes <= m.totalBytes
}

func parseSize(word string) (int, bool) {
	size, err := strconv.ParseUint(word, 10, 30)
	return int(size), err == nil
}

// deliveredBytes is the size of the message that follows a line from the server, if one does.
func deliveredBytes(line []byte) (int, bool) {
	if !bytes.HasPrefix(line, []byte("MSG ")) && !bytes.HasPrefix(line, []byte("HMSG ")) {
		return 0, false
	}
	return parseSize(string(bytes.TrimSpace(line[bytes.LastIndexByte(line, ' '):])))
}

// pipe is [io.CopyN] out of the reader's own buffer, which allocates nothing.
func pipe(to io.Writer, from *bufio.Reader, size int) error {
	for size > 0 {
		chunk, err := from.Peek(min(size, max(from.Buffered(), 1)))
		if err != nil {
			return err
		}
		if _, err := to.Write(chunk); err != nil {
			return err
		}
		size -= len(chunk)
		_, _ = from.Discard(len(chunk)) // they are buffered
	}
	return nil
}
