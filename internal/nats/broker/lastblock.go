package broker

import (
	"os"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

// A crash can leave a stream with an empty block after a compressed one. At
// its next start NATS drops the empty block, and before 2.15.4 it then appends
// plain records to the compressed one, which ruins all of that block.

// compressedLastBlocks finds the blocks that a server on this store would ruin by its next write.
func compressedLastBlocks(root string) map[streamfile.Stream]int {
	found := map[streamfile.Stream]int{}
	streams, _ := streamfile.List(root) // The server has just read the same folders.
	for _, stream := range streams {
		if last, err := lastBlock(stream); err == nil && isCompressed(stream.Path(last)) {
			found[stream] = last
		}
	}
	return found
}

func isCompressed(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, streamfile.MarkBytes)
	size, _ := file.Read(start)
	return streamfile.IsCompressed(start[:size])
}
