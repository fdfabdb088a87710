// Package backup writes and reads the backup file: a header, commits exactly
// as the log holds them, stored files, and a trailer. docs/format.md defines it.
package backup

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// Format is the newest backup format that this code writes and reads.
const Format = 1

// Header is a backup's first line.
type Header struct {
	Format int `json:"backup"`
	// After is the head that the first commit follows: zero in a whole backup.
	After events.Head `json:"after"`
	// Head is that of the last commit.
	Head events.Head `json:"head"`
}

// record is any line after the commits. Exactly one of File, End and Error is set.
type record struct {
	File *events.File `json:"file,omitzero"`
	End  *trailer     `json:"end,omitzero"`
	// Error is why the writer gave up.
	Error string `json:"error,omitzero"`
}

type trailer struct {
	Hash  string `json:"hash"`
	Files int    `json:"files"`
	// FilesHash is the SHA-256 of the files' digests, each with a newline, in order.
	FilesHash string `json:"files_hash"`
}

// fileList sums up the files of a backup, so that none can be dropped unseen.
type fileList struct {
	count int
	sum   hash.Hash
}

func newFileList() *fileList { return &fileList{sum: sha256.New()} }

func (l *fileList) add(file events.File) {
	l.count++
	l.sum.Write([]byte(file.Digest + "\n"))
}

func (l *fileList) trailer(head events.Head) trailer {
	return trailer{head.Hash, l.count, hex.EncodeToString(l.sum.Sum(nil))}
}

// Writer writes one backup: its commits, then its files, then Close.
type Writer struct {
	out   *bufio.Writer
	head  events.Head
	files *fileList
}

// NewWriter starts a backup of the commits between two heads.
func NewWriter(w io.Writer, after, head events.Head) (*Writer, error) {
	writer := &Writer{out: bufio.NewWriterSize(w, 256<<10), head: head, files: newFileList()}
	return writer, writer.writeJSON(Header{Format, after, head})
}

// Commit writes one commit's bytes.
func (w *Writer) Commit(data []byte) error {
	_, _ = w.out.Write(data) // a bufio.Writer's error stays
	return w.out.WriteByte('\n')
}

// File writes one stored file.
func (w *Writer) File(file events.File, content io.Reader) error {
	w.files.add(file)
	if err := w.writeJSON(record{File: &file}); err != nil {
		return err
	}
	if _, err := io.Copy(w.out, content); err != nil {
		return err
	}
	return w.out.WriteByte('\n')
}

// Close ends the backup. With a failure it leaves one that no reader accepts,
// and that tells the reader why.
func (w *Writer) Close(failure error) error {
	end := w.files.trailer(w.head)
	last := record{End: &end}
	if failure != nil {
		last = record{Error: failure.Error()}
	}
	if err := w.writeJSON(last); err != nil {
		return err
	}
	return w.out.Flush()
}

func (w *Writer) writeJSON(value any) error {
	if err := json.MarshalWrite(w.out, value, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	return w.out.WriteByte('\n')
}
