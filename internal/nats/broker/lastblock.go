package broker

import (
	"errors"
	"os"

	"github.com/nats-io/nats-server/v2/server"
)

// A crash can leave a stream with an empty block after a compressed one. At
// its next start NATS drops the empty block, and before 2.15.4 it then appends
// plain records to the compressed one, which ruins all of that block.

// compressedLastBlocks lists the blocks that a server on this store would ruin by its next write.
func compressedLastBlocks(root string) (names []string) {
	streams, _ := os.ReadDir(streamsFolder(root)) // A new store has no such folder.
	for _, stream := range streams {
		folder := blocksFolder(root, stream.Name())
		if last, err := lastBlock(folder); err == nil && isCompressed(blockFile(folder, last)) {
			names = append(names, blockFile(folder, last))
		}
	}
	return names
}

func isCompressed(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var info server.CompressionInfo
	header := make([]byte, 16)
	size, _ := file.Read(header)
	_, err = info.UnmarshalMetadata(header[:size])
	return err == nil && info.Algorithm != server.NoCompression
}

// decompressBlock replaces a block with its plain form. The server must be stopped.
func decompressBlock(name string) error {
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var info server.CompressionInfo
	size, err := info.UnmarshalMetadata(content)
	if err != nil {
		return err
	}
	if content, err = info.Algorithm.Decompress(content[size:]); err != nil {
		return err
	}
	file, err := os.OpenFile(name+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
