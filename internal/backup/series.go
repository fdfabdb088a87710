package backup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
)

// Part is one file of a [Series].
type Part struct {
	Path string
	Size int64
	Header
}

// Series is backup files of one ledger, each starting where the one before ends.
type Series []Part

// OpenSeries reads the headers of backup files, given in any order.
func OpenSeries(paths ...string) (Series, error) {
	series := make(Series, len(paths))
	for i, path := range paths {
		series[i].Path = path
		err := series[i].open(func(file *os.File, r *Reader) error {
			info, err := file.Stat()
			if err != nil {
				return err
			}
			if !info.Mode().IsRegular() {
				return errors.New("a backup is read more than once, so it must be a file and not a pipe")
			}
			series[i].Size, series[i].Header = info.Size(), r.Header
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(series, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.After.Commits, b.After.Commits), cmp.Compare(a.Head.Commits, b.Head.Commits))
	})
	for i := 1; i < len(series); i++ {
		if before, next := series[i-1], series[i]; !next.After.Equal(before.Head) {
			return nil, fmt.Errorf("%s does not continue %s: it starts after %s, and that one ends at %s",
				next.Path, before.Path, Describe(next.After), Describe(before.Head))
		}
	}
	return series, nil
}

// Describe names a head in a message.
func Describe(head events.Head) string {
	if head.Position == 0 {
		return "position 0"
	}
	return fmt.Sprintf("position %d of ledger %s (hash %.12s)", head.Position, head.Ledger, head.Hash)
}

// After is the head that the series starts after.
func (s Series) After() events.Head { return s[0].After }

// Head is where the series ends.
func (s Series) Head() events.Head { return s[len(s)-1].Head }

// Read verifies every file, passing its contents to visit.
func (s Series) Read(visit Visitor) error {
	for _, part := range s {
		if err := part.Read(func(r *Reader) error { return r.Read(visit) }); err != nil {
			return err
		}
	}
	return nil
}

// Read opens the file again, and lends use a reader that has read its header.
func (p Part) Read(use func(*Reader) error) error {
	return p.open(func(_ *os.File, r *Reader) error {
		if !r.After.Equal(p.After) || !r.Head.Equal(p.Head) {
			return errors.New("it has changed while being read")
		}
		return use(r)
	})
}

func (p Part) open(use func(*os.File, *Reader) error) error {
	file, err := os.Open(p.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	r, err := NewReader(file)
	if err == nil {
		err = use(file, r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Path, err)
	}
	return nil
}

// Section opens size bytes of the file, from an offset that [Reader.Offset] gave.
func (p Part) Section(offset, size int64) (io.ReadCloser, error) {
	file, err := os.Open(p.Path)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, size), file}, nil
}

// CheckEnd is a quick check that the file has not been cut short. It verifies nothing else.
func (p Part) CheckEnd() error {
	const trailerBytes = 512
	tail, err := p.Section(max(p.Size-trailerBytes, 0), trailerBytes)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(tail)
	if err := errors.Join(err, tail.Close()); err != nil {
		return err
	}
	text, ended := bytes.CutSuffix(text, []byte("\n"))
	var last record
	if !ended || json.Unmarshal(text[bytes.LastIndexByte(text, '\n')+1:], &last) != nil || last.End == nil || last.End.Hash != p.Head.Hash {
		return fmt.Errorf("%s: %w: it does not end with its trailer", p.Path, ErrDamaged)
	}
	return nil
}

// CommitsAfter returns some of the commits that follow head, up to commit number
// last, or none if the series lacks them. Each call reads a whole file.
func (s Series) CommitsAfter(head events.Head, last uint64) (found []*events.Commit, err error) {
	const mostBytes = 32 << 20
	i := slices.IndexFunc(s, func(p Part) bool { return p.After.Commits <= head.Commits && head.Commits < p.Head.Commits })
	if i < 0 {
		return nil, nil
	}
	size := 0
	// The file is read to its end, since only that vouches for the last commit taken.
	err = s[i : i+1].Read(Visitor{Commits: func(commits []*events.Commit) error {
		for _, commit := range commits {
			if commit.Prev == head.Hash && head.Commits < last && size < mostBytes {
				found, head, size = append(found, commit), commit.Head, size+len(commit.Data)
			}
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return found, nil
}
