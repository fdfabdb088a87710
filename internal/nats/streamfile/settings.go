package streamfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// DropDamagedSettings removes a stream's settings if they fail their checksum, and reports whether
// the stream then has blocks but no settings. NATS passes over such a stream, and takes its blocks
// up once it is made anew, but would keep a damaged file. The server must be stopped.
func (s Stream) DropDamagedSettings() (lacking bool, err error) {
	if blocks, err := s.Blocks(); len(blocks) == 0 {
		return false, err
	}
	path := filepath.Join(filepath.Dir(s.Folder()), server.JetStreamMetaFile)
	settings, err := os.ReadFile(path)
	checksum, checksumErr := os.ReadFile(filepath.Join(filepath.Dir(path), server.JetStreamMetaFileSum))
	if err := errors.Join(err, checksumErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	key := sha256.Sum256([]byte(s.Name))
	if hex.EncodeToString(little.AppendUint64(nil, highwayhash.Sum64(settings, key[:]))) == string(checksum) {
		return false, nil
	}
	return true, os.RemoveAll(path)
}
