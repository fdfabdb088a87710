package bucket

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// A relayed view is the Bucket as a line of JSON; then for each entry a line
// "LATE SIZE KEY" and SIZE bytes, none for a deleted key, whose SIZE is -1;
// then the line "end". A forged value need not be JSON, or even text.
const endLine = "end\n"

// maxValueBytes is the most that any NATS message holds.
const maxValueBytes = 64 << 20

// Encode scans a bucket into w.
func Encode(ctx context.Context, w io.Writer, b *Bucket) error {
	out := bufio.NewWriterSize(w, 256<<10)
	header, err := json.Marshal(b)
	if err != nil {
		return err
	}
	_, _ = out.Write(append(header, '\n')) // a bufio.Writer's error stays
	err = b.Scan(ctx, func(entry Entry) error {
		size := len(entry.Value)
		if entry.Value == nil {
			size = -1
		}
		line := append(strconv.AppendBool(out.AvailableBuffer(), entry.Late), ' ')
		line = append(append(strconv.AppendInt(line, int64(size), 10), ' '), entry.Key...)
		_, _ = out.Write(append(line, '\n'))
		_, err := out.Write(entry.Value)
		return err
	})
	if err == nil {
		_, _ = out.WriteString(endLine)
	}
	return errors.Join(err, out.Flush())
}

// Decode opens what Encode wrote.
func Decode(r io.Reader) (*Bucket, error) {
	in, b := bufio.NewReaderSize(r, 256<<10), new(Bucket)
	header, err := in.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(header, b)
	}
	if err != nil {
		return nil, fmt.Errorf("read a KV view from the server: %w", err)
	}
	b.Scan = func(_ context.Context, visit func(Entry) error) error {
		for buffer := make([]byte, 0, 1024); ; {
			entry, err := readEntry(in, buffer)
			if err == errEnd {
				return nil
			}
			if err != nil {
				return fmt.Errorf("the server broke off sending %s (%w); its log says why", b.Name, err)
			}
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
	return b, nil
}

var errEnd = errors.New("no more entries")

func readEntry(in *bufio.Reader, buffer []byte) (Entry, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return Entry{}, err
	}
	if string(line) == endLine {
		return Entry{}, errEnd
	}
	late, rest, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
	sizeText, key, _ := bytes.Cut(rest, []byte(" "))
	size, err := strconv.Atoi(string(sizeText))
	if err != nil || size > maxValueBytes {
		return Entry{}, fmt.Errorf("%.80q is not an entry", line)
	}
	entry := Entry{Key: string(key), Late: string(late) == "true"}
	if size >= 0 {
		entry.Value = slices.Grow(buffer, size)[:size]
		_, err = io.ReadFull(in, entry.Value)
	}
	return entry, err
}
