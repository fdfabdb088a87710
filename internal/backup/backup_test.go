package backup_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/test/must"
)

// chain makes commits of two events each.
func chain(count int) (commits []*events.Commit) {
	var head events.Head
	for range count {
		var group []*events.Event
		for i := range uint64(2) {
			position := head.Position + 1 + i
			event := &events.Event{Type: events.KindPublish, Version: events.Version{
				Artifact: "a", ID: fmt.Sprint("v", position), Position: position, Time: time.Unix(int64(position), 0).UTC(), Actor: "http:test",
			}}
			event.Raw = must.Get(event.AppendJSON(nil))
			group = append(group, event)
		}
		commit := head.Seal(group, head.Position)[0]
		commits, head = append(commits, commit), commit.Head
	}
	return commits
}

func write(after events.Head, commits []*events.Commit, failure error, files ...string) []byte {
	var out bytes.Buffer
	w := must.Get(backup.NewWriter(&out, after, commits[len(commits)-1].Head))
	for _, commit := range commits {
		must.Do(w.Commit(commit.Data))
	}
	for _, content := range files {
		must.Do(w.File(must.Get(events.DescribeFile(strings.NewReader(content))), strings.NewReader(content)))
	}
	must.Do(w.Close(failure))
	return out.Bytes()
}

func read(data []byte, visit backup.Visitor) error {
	r, err := backup.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return r.Read(visit)
}

func TestContentsComeBackInOrder(t *testing.T) {
	commits, files := chain(3000), []string{"", "two\nlines\n", "{\"end\":{}}\n\x00\xff"}
	var gotFiles []string
	rest := commits
	err := read(write(events.Head{}, commits, nil, files...), backup.Visitor{
		Commits: func(batch []*events.Commit) error {
			for _, commit := range batch {
				if !commit.Head.Equal(rest[0].Head) {
					return fmt.Errorf("got %+v, want %+v", commit.Head, rest[0].Head)
				}
				rest = rest[1:]
			}
			return nil
		},
		File: func(_ events.File, content io.Reader) error {
			gotFiles = append(gotFiles, string(must.Get(io.ReadAll(content))))
			return nil
		},
	})
	if err != nil || len(rest) > 0 || !slices.Equal(gotFiles, files) {
		t.Fatalf("%v; %d commits unread, files %q", err, len(rest), gotFiles)
	}
}

func TestAnyChangedByteOrCutIsSeen(t *testing.T) {
	sound := write(events.Head{}, chain(2), nil, "content")
	for i := range sound {
		changed := slices.Clone(sound)
		changed[i] ^= 1
		if err := read(changed, backup.Visitor{}); !errors.Is(err, backup.ErrDamaged) {
			t.Fatalf("byte %d changed, after %q: %v", i, sound[max(i-20, 0):i], err)
		}
		if err := read(sound[:i], backup.Visitor{}); !errors.Is(err, backup.ErrDamaged) {
			t.Fatalf("cut at byte %d: %v", i, err)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	commits := chain(4)
	sound := string(write(events.Head{}, commits, nil, "one", "two"))
	lines := strings.SplitAfter(sound, "\n")
	pick := func(numbers ...int) (text string) {
		for _, number := range numbers {
			text += lines[number-1]
		}
		return text
	}
	first, second := string(commits[1].Events[0].Raw), string(commits[1].Events[1].Raw)
	for name, c := range map[string]struct{ text, want string }{
		"edited":           {strings.Replace(sound, `"v3"`, `"x3"`, 1), "line 3: the commit of positions 3 to 4"},
		"last edited":      {strings.Replace(sound, `"v8"`, `"x8"`, 1), "line 5: the last commit, of positions 7 to 8"},
		"event dropped":    {strings.Replace(sound, first+",", "", 1), "line 3: position 3 should come here, not 4"},
		"events swapped":   {strings.Replace(sound, first+","+second, second+","+first, 1), "line 3: position 3 should come here"},
		"commit dropped":   {pick(1, 2, 4, 5, 6, 7, 8, 9, 10), "line 3: position 3 should come here, not 5"},
		"last dropped":     {pick(1, 2, 3, 4, 6, 7, 8, 9, 10), "line 5: position 7 should come here"},
		"commits swapped":  {pick(1, 2, 4, 3, 5, 6, 7, 8, 9, 10), "line 3: position 3 should come here, not 5"},
		"foreign commit":   {pick(1, 2) + string(chain(2)[1].Data) + "\n" + pick(4, 5), "line 3: commit 2, at position 3: it belongs to ledger"},
		"cut":              {pick(1, 2, 3), "reach position 4 of 8"},
		"no trailer":       {pick(1, 2, 3, 4, 5), "line 6: it is cut short"},
		"file dropped":     {pick(1, 2, 3, 4, 5, 8, 9, 10), "1 stored files are not the 2"},
		"file edited":      {strings.Replace(sound, "\ntwo\n", "\ntoo\n", 1), "line 7: the bytes of file sha256:3fc4"},
		"two joined":       {sound + sound, "something follows the trailer"},
		"line ends":        {strings.ReplaceAll(sound, "\n", "\r\n"), "CRLF"},
		"saved as text":    {"\ufeff" + sound, "byte order mark"},
		"compressed":       {"\x1f\x8b\x08", "gunzip"},
		"something else":   {"date,uri\n", "not a partledger backup"},
		"newer":            {strings.Replace(sound, `"backup":1`, `"backup":2,"more":1`, 1), "format 2"},
		"server broke off": {string(write(events.Head{}, commits, errors.New("NATS is down"))), "NATS is down"},
	} {
		if err := read([]byte(c.text), backup.Visitor{}); !errors.Is(err, backup.ErrDamaged) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestASeriesHasNoGap(t *testing.T) {
	commits, dir := chain(3), t.TempDir()
	var paths []string
	var after events.Head
	for i, commit := range commits {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		must.Do(os.WriteFile(paths[i], write(after, commits[i:i+1], nil), 0o600))
		after = commit.Head
	}
	series := must.Get(backup.OpenSeries(paths[2], paths[0], paths[1]))
	if err := errors.Join(series.Read(backup.Visitor{}), series[0].CheckEnd()); err != nil || !series.Head().Equal(after) {
		t.Errorf("%v; ends at %+v", err, series.Head())
	}
	if _, err := backup.OpenSeries(paths[0], paths[2]); err == nil || !strings.Contains(err.Error(), "starts after position 4") {
		t.Errorf("with a gap: %v", err)
	}
	must.Do(os.Truncate(paths[0], series[0].Size-1))
	if err := must.Get(backup.OpenSeries(paths[0]))[0].CheckEnd(); !errors.Is(err, backup.ErrDamaged) {
		t.Errorf("cut short: %v", err)
	}
}
