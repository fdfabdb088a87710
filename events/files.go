package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"iter"
	"strings"
)

// MaxFileBytes is the largest file that the ledger stores.
const MaxFileBytes = 16 << 30

const (
	digestPrefix = "sha256:"
	digestLength = len(digestPrefix) + 2*sha256.Size
	fileScheme   = "partledger:"
)

// File is bytes that the ledger stores under their digest.
type File struct {
	// Digest is "sha256:" and 64 lower-case hex digits.
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// URI is the uri of a version whose data is the file.
func (f File) URI() string { return fileScheme + f.Digest }

// Reclaimed says what a reclaim removed, or would.
type Reclaimed struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Recent counts the unused files that were spared for having just been uploaded.
	Recent int `json:"recent"`
}

// CheckDigest refuses text that cannot name a stored file.
func CheckDigest(digest string) error {
	sum, prefixed := strings.CutPrefix(digest, digestPrefix)
	if !prefixed || len(digest) != digestLength || strings.Trim(sum, "0123456789abcdef") != "" {
		return Malformed("%.80q is not sha256: and 64 lower-case hex digits", digest)
	}
	return nil
}

// StoredDigest returns the digest of the stored file that a uri names, if it names one.
func StoredDigest(uri string) (digest string, ok bool) {
	digest, ok = strings.CutPrefix(uri, fileScheme)
	return digest, ok && CheckDigest(digest) == nil
}

// CitedFiles yields the digest of each stored file that the JSON of an event
// or commit names as a uri. It is far quicker than decoding.
func CitedFiles(encoded []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest, found := encoded, true; found; {
			_, rest, found = bytes.Cut(rest, []byte(`"uri":"`+fileScheme))
			digest := string(rest[:min(len(rest), digestLength)])
			if found && CheckDigest(digest) == nil && !yield(digest) {
				return
			}
		}
	}
}

// DescribeFile reads a file to its end.
func DescribeFile(r io.Reader) (File, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	return File{digestOf(sum), size}, err
}

func digestOf(sum hash.Hash) string { return digestPrefix + hex.EncodeToString(sum.Sum(nil)) }

// DigestError means that bytes are not the file that they were given as.
type DigestError struct{ Want, Got string }

func (e *DigestError) Error() string {
	return fmt.Sprintf("the bytes of file %s have the digest %s", e.Want, e.Got)
}

// CheckedReader reads r, and ends with a [*DigestError] in place of io.EOF
// unless its bytes have the digest.
func CheckedReader(r io.Reader, digest string) io.Reader {
	return &checkedReader{r, digest, sha256.New()}
}

type checkedReader struct {
	r      io.Reader
	digest string
	sum    hash.Hash
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.sum.Write(p[:n])
	if err == io.EOF && digestOf(c.sum) != c.digest {
		err = &DigestError{c.digest, digestOf(c.sum)}
	}
	return n, err
}
