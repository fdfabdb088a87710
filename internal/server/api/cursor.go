package api

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// A cursor holds the moment of a list's first page, so that all its pages show
// the same one; then the bookmark of the last item sent; then a checksum of these
// and of the list's name, since a bookmark means something else in any other list.
const (
	cursorHeader   = 16
	cursorChecksum = crc32.Size
)

// list names what a call lists: its path, and the parameters that choose and order the items.
func (c *call) list() string {
	params := maps.Clone(c.params)
	for _, name := range []string{"cursor", "limit", "as_of"} {
		delete(params, name)
	}
	if len(params) == 0 {
		return c.request.URL.Path
	}
	return c.request.URL.Path + "?" + params.Encode()
}

func encodeCursor(list string, view index.View, bookmark []byte) string {
	cursor := binary.BigEndian.AppendUint64(nil, view.Position())
	cursor = binary.BigEndian.AppendUint64(cursor, uint64(view.Now().UnixMicro()))
	cursor = append(cursor, bookmark...)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(cursor, checksum(list, cursor)))
}

func decodeCursor(list, text string, current index.View) (index.View, []byte, error) {
	cursor, err := base64.RawURLEncoding.DecodeString(text)
	end := len(cursor) - cursorChecksum
	if err != nil || end < cursorHeader || binary.BigEndian.Uint32(cursor[end:]) != checksum(list, cursor[:end]) ||
		binary.BigEndian.Uint64(cursor) > current.Position() {
		return current, nil, events.Malformed(`cursor: this is not a "next" of this list; send it with the path and parameters of the first page`)
	}
	now := time.UnixMicro(int64(binary.BigEndian.Uint64(cursor[8:]))).UTC()
	return current.Rewind(binary.BigEndian.Uint64(cursor), now), cursor[cursorHeader:end], nil
}

func checksum(list string, cursor []byte) uint32 {
	return crc32.ChecksumIEEE(slices.Concat([]byte(list), cursor))
}
