package broker

import (
	"cmp"
	"errors"
	"os"

	"github.com/partledger/partledger/internal/nats/streamfile"
)

// tailBytes is more than any one write to a stream, a view's atomic batch being the largest.
const tailBytes = 12 << 20

// secureTails puts the end of every stream on disk. After a kill or a failed
// fsync, its last write may be in the system's cache alone; NATS would recover
// that as stored, and the ledger would confirm it and build on it.
func secureTails(dir string) error {
	streams, err := streamfile.List(dir)
	for _, stream := range streams {
		err = cmp.Or(err, secureTail(stream))
	}
	return err
}

func secureTail(stream streamfile.Stream) error {
	blocks, err := stream.Blocks()
	for i, done := len(blocks)-1, 0; i >= 0 && done < tailBytes && err == nil; i-- {
		var size int
		size, err = rewrite(stream.Path(blocks[i]))
		done += size
	}
	return err
}

// rewrite writes a file's own bytes over it and syncs them. A sync alone
// would skip the pages whose write failed, which Linux marks as clean.
func rewrite(name string) (size int, err error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return 0, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	size, err = file.Write(content)
	return size, errors.Join(err, file.Sync(), file.Close())
}
