package audit_test

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
)

// holdings is the partitions, schemas and set keys as of a position, by name.
func (s server) holdings(position uint64) map[string]string {
	ctx, q, held := s.t.Context(), client.Query{AsOf: client.AtPosition(position)}, map[string]string{}
	for _, name := range must.Get(client.Collect(s.client.Artifacts(ctx, "", q))) {
		if schema := must.Get(s.client.Schema(ctx, name, q)); schema.Declared || len(schema.Keys) > 0 {
			held[name] = schemaText(&schema)
		}
		for _, version := range must.Get(client.Collect(s.client.Partitions(ctx, name, q))) {
			held[name+" "+version.Partitions.String()] = version.ID
		}
	}
	for _, key := range must.Get(client.Collect(s.client.Keys(ctx, "set", q))) {
		held["key "+key] = "member"
	}
	return held
}

func schemaText(schema *events.Schema) string {
	if schema == nil {
		return ""
	}
	return fmt.Sprint(schema.Keys.Names(), schema.Declared)
}

func idOf(version *events.Version) string {
	if version == nil {
		return ""
	}
	return version.ID
}

func TestADiffLeadsFromOneMomentToTheOther(t *testing.T) {
	s, random := start(t, daemon.Config{NoProjector: true}), rand.New(rand.NewPCG(1, 2))
	var requests, live []string
	for i := range 400 {
		artifact, pick := fmt.Sprint("a", i/50, "-", random.IntN(2)), random.IntN(20)
		switch {
		case pick < 8:
			partitions := []string{``, `"k":"x"`, `"k":"x"`, `"k":"y"`, `"other":"x"`}[random.IntN(5)]
			live = append(live, fmt.Sprintf(`"artifact":%q,"version":"v%d"`, artifact, i))
			requests = append(requests, fmt.Sprintf(`{"type":"publish",%s,"partitions":{%s}}`, live[len(live)-1], partitions))
		case pick < 15 && len(live) > 0:
			at := max(len(live)-1-random.IntN(3), 0)
			requests, live = append(requests, `{"type":"delete",`+live[at]+`}`), append(live[:at], live[at+1:]...)
		case pick == 15:
			requests = append(requests, fmt.Sprintf(`{"type":"declare","artifact":%q,"keys":{"k":"string"}}`, artifact))
		default:
			requests = append(requests, fmt.Sprintf(`{"type":"keys.%s","set":"set","keys":["%d","9"]}`, []string{"add", "remove"}[pick%2], random.IntN(3)))
		}
	}
	s.Do("POST", "/v1/events/batch", strings.Join(requests, "\n"))
	last := s.head().Position
	if last < 300 {
		t.Fatalf("only %d events", last)
	}
	for range 60 {
		from := random.Uint64N(last)
		to := min(from+random.Uint64N(60), last)
		held := s.holdings(from)
		apply := func(name, before, after string) {
			if held[name] != before || before == after {
				t.Fatalf("from %d to %d: %s goes from %q to %q, but is %q", from, to, name, before, after, held[name])
			}
			held[name] = after
		}
		for _, c := range must.Get(client.Collect(s.client.Diff(t.Context(), "", client.AtPosition(from), client.Query{AsOf: client.AtPosition(to), PageSize: 2}))) {
			switch c.Change {
			case events.SchemaChanged:
				apply(c.Artifact, schemaText(c.SchemaBefore), schemaText(c.SchemaAfter))
			case events.SetKeysAdded:
				for _, key := range c.Keys {
					apply("key "+key, "", "member")
				}
			case events.SetKeysRemoved:
				for _, key := range c.Keys {
					apply("key "+key, "member", "")
				}
			default:
				apply(c.Artifact+" "+c.Partitions.String(), idOf(c.Before), idOf(c.After))
			}
		}
		maps.DeleteFunc(held, func(_, value string) bool { return value == "" })
		if diff := cmp.Diff(s.holdings(to), held); diff != "" {
			t.Fatalf("from %d to %d: %s", from, to, diff)
		}
	}
}

func TestHistoryIsNarrowedAndSafeInASpreadsheet(t *testing.T) {
	s := start(t, daemon.Config{NoProjector: true})
	s.publish("raw", "01", "v1")
	s.publish("raw", "02", "v2")
	deleted := s.Post(`{"type":"delete","artifact":"raw","version":"v2","reason":" =SUM(A1);@x\n+1"}`)
	s.publish("other", "02", "v1")
	when := string(client.AtTime(deleted.Time))
	for flags, want := range map[string]string{
		"":                               "1 2 3 4",
		"raw -p date=2026-08-02":         "2 3",
		"--type publish --desc -n 2":     "4 2",
		"--actor nats:etl":               "",
		"--since " + when:                "3 4",
		"--after 1 --until " + when:      "2 3",
		"--as-of 3 --until " + when[:10]: "1 2 3",
	} {
		var positions []string
		for _, row := range must.Get(csv.NewReader(strings.NewReader(s.run(strings.Fields("history --csv " + flags)...))).ReadAll())[1:] {
			if positions = append(positions, row[0]); row[0] == "3" && row[11] != `' =SUM(A1);'@x\n+1` {
				t.Errorf("the reason is %q", row[11])
			}
		}
		if got := strings.Join(positions, " "); got != want {
			t.Errorf("history %s: got %q, want %q", flags, got, want)
		}
	}
	s.refuses("earlier moment first", "diff", "--from", "3", "--to", "2")
}
