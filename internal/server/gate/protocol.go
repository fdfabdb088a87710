package gate

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
)

const lineEnd = "\r\n"

// These are the server's own words, which client libraries know.
const (
	unknownOperation   = "Unknown Protocol Operation"
	tooManyConnections = "maximum connections exceeded"
)

func errorLine(text string) []byte { return []byte("-ERR '" + text + "'" + lineEnd) }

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

// writeMessage publishes a message that the gate holds whole. Its header may be empty.
func writeMessage(w *bufio.Writer, subject, reply string, header, body []byte) error {
	line := operation{"PUB", []string{subject}}
	if reply != "" {
		line.words = append(line.words, reply)
	}
	if len(header) > 0 {
		line.verb, line.words = "HPUB", append(line.words, strconv.Itoa(len(header)))
	}
	line.words = append(line.words, strconv.Itoa(len(header)+len(body)))
	_ = line.writeTo(w) // A bufio.Writer's error stays, so the last write reports it.
	_, _ = w.Write(header)
	_, _ = w.Write(body)
	_, err := w.WriteString(lineEnd)
	return err
}

func parseSize(word string) (int, bool) {
	size, err := strconv.ParseUint(word, 10, 30)
	return int(size), err == nil
}

// parseDelivery reads the subscription's id and the size from the server's line "MSG subject id ... size".
func parseDelivery(line []byte) (id []byte, size int, ok bool) {
	rest, found := bytes.CutPrefix(bytes.TrimPrefix(line, []byte("H")), []byte("MSG "))
	if !found {
		return nil, 0, false
	}
	_, rest, _ = bytes.Cut(rest, []byte(" "))
	id, _, _ = bytes.Cut(rest, []byte(" "))
	size, ok = parseSize(string(bytes.TrimSpace(line[bytes.LastIndexByte(line, ' '):])))
	return id, size, ok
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
		_, _ = from.Discard(len(chunk)) // The bytes are buffered, so this cannot fail.
	}
	return nil
}
