package events

import "fmt"

// Rebuild makes again, from its events' JSON, the commit that follows h and
// ends at end. The hash in end proves the bytes, and so tells which format
// they had. Its error wraps [ErrChain].
func (h Head) Rebuild(end Head, eventJSON [][]byte) (*Commit, error) {
	draft, size := &Commit{Ledger: end.Ledger, Prev: h.Hash, Cursor: end.Cursor}, 0
	for _, raw := range eventJSON {
		draft.Events, size = append(draft.Events, &Event{Raw: raw}), size+len(raw)+1
	}
	for draft.Format = 1; draft.Format <= Format; draft.Format++ {
		if draft.encode(size); Hash(draft.Data) == end.Hash {
			return h.Next(draft.Data)
		}
	}
	return nil, h.broken("its events do not make a commit with hash %s", end.Hash)
}

// HeadOf returns the head of the chain whose commit number commits has these
// bytes. Only following the chain shows that it leads there.
func HeadOf(commits uint64, data []byte) (Head, error) {
	commit, err := DecodeCommit(data)
	if err != nil {
		return Head{}, fmt.Errorf("%w: commit %d: %v", ErrChain, commits, err)
	}
	return commit.end(Head{Commits: commits - 1}), nil
}
