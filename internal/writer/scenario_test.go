package writer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

// A scenario is lines of "step => answer" about one artifact, a. A step is a
// request without its artifact, or a question. "…" in an answer matches the rest.
func TestScenarios(t *testing.T) {
	for _, path := range must.Get(filepath.Glob("testdata/keys/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			l := newPaperLedger(t)
			defer l.close()
			for i, line := range strings.Split(string(must.Get(os.ReadFile(path))), "\n") {
				step, want, isStep := strings.Cut(line, " =>")
				if !isStep {
					continue
				}
				got := l.step(step)
				want, open := strings.CutSuffix(strings.TrimSpace(want), "…")
				if got != want && (!open || !strings.HasPrefix(got, want)) {
					t.Errorf("%s:%d: %s\n got: %s\nwant: %s", path, i+1, step, got, want)
				}
			}
		})
	}
}

func (l *paperLedger) step(step string) string {
	verb, rest, _ := strings.Cut(step, " ")
	if !strings.HasPrefix(rest, `"`) {
		answer, err := l.ask(verb, strings.Fields(rest))
		if err != nil {
			return fmt.Sprint(events.StatusOf(err), " ", err)
		}
		return answer
	}
	if !strings.HasPrefix(verb, "keys.") {
		rest = `"artifact":"a",` + rest
	}
	request, err := events.ParseRequest(fmt.Appendf(nil, `{"type":%q,%s}`, verb, rest))
	if err != nil {
		return fmt.Sprint("rejected ", events.StatusOf(err), " ", err)
	}
	switch v := l.commit(request)[0]; v.Status {
	case events.Rejected:
		return fmt.Sprint("rejected ", v.Code, " ", v.Reason)
	case events.Unchanged:
		return strings.TrimSpace(fmt.Sprint("unchanged at ", v.Position, " ", v.Reason))
	case events.Landed:
		return strings.TrimSpace("landed " + v.Partitions.String())
	default:
		return strings.TrimSpace(string(v.Status) + " " + v.Reason)
	}
}

func (l *paperLedger) ask(question string, args []string) (string, error) {
	view := l.index.Current()
	a, err := view.Artifact("a")
	if err != nil {
		return "", err
	}
	var ids []string
	note := func(data []byte) bool {
		version := must.Get(events.DecodeVersion(data))
		if version.Flagged {
			version.ID += "(flagged)"
		}
		ids = append(ids, version.ID)
		return true
	}
	switch question {
	case "schema":
		return string(must.Get(json.Marshal(a.Schema, json.Deterministic(true)))), nil
	case "version":
		version, err := view.Version(a, args[0])
		if err == nil && version.Deleted != nil {
			return "deleted: " + version.Deleted.Reason, nil
		} else if err != nil {
			return "", err
		}
		note(version.AppendJSON(nil))
	case "latest":
		var latest []byte
		if latest, err = view.Latest(a, must.Get(partition.ParseArgs(args))); latest != nil {
			note(latest)
		}
	case "partitions":
		var filter partition.Filter
		if filter, err = view.Select(a, must.Get(partition.ParseArgs(args))); err == nil {
			err = view.Partitions(a, filter, nil, false, func(_ []byte, v *events.Version) bool { return note(v.AppendJSON(nil)) })
		}
	case "versions", "flagged":
		q := index.VersionQuery{Selection: must.Get(partition.ParseArgs(args)), OnlyFlagged: question == "flagged"}
		err = view.Versions(a, q, func(_ uint64, data []byte) bool { return note(data) })
	default:
		l.t.Fatalf("unknown question %q", question)
	}
	return strings.Join(ids, " "), err
}
