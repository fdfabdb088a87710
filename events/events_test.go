package events

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/partition"
)

var noon = time.Date(2026, 8, 2, 12, 0, 0, 1000, time.UTC)

func mustBeFull(t *testing.T, value any) {
	for field, v := range reflect.ValueOf(value).Fields() {
		if v.IsZero() {
			t.Fatalf("give %T.%s a value here, and write it in encode.go", value, field.Name)
		}
	}
}

func TestFastEncodingFollowsTheTags(t *testing.T) {
	key := partition.Key{{Name: "date", Text: "2026-08-02"}, {Name: "tag", Text: "a\"<b>\n"}}
	window := partition.Window{Start: noon, End: noon.Add(time.Hour)}
	version := Version{
		"a", "v1", key, window, []partition.Window{window}, "s3://x", "sha256:0", map[string]string{"b": "1", "a": "2"}, "text",
		[]Ref{{"b", "v0"}}, "run", 2, 7, noon, "http:anonymous", true, "why", &Deletion{8, noon, "nats:etl", "bad", true},
	}
	verdict := Verdict{Flagged, 7, noon, "a", "v1", key, true, "why", 409, "run", 2, "backfill", &Impact{Partial: true}}
	mustBeFull(t, version)
	mustBeFull(t, verdict)
	bare := Version{Artifact: "a", ID: "v1", Position: 1, Time: noon, Actor: "nats:etl"}
	for _, value := range []interface{ AppendJSON([]byte) []byte }{&version, &bare, &verdict, &Verdict{Status: Unchanged}} {
		want, err := json.Marshal(value, json.Deterministic(true))
		if got := value.AppendJSON(nil); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got  %s\nwant %s (%v)", got, want, err)
		}
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	for request, want := range map[string]string{
		``:                                    "malformed JSON",
		`{"type":"publish","artifact":"a"`:    "malformed JSON at byte 32",
		`{"type":"publish","artifact":"a"}x`:  "malformed JSON at byte 33",
		`[]`:                                  "the request must be an object",
		`null`:                                "the request is null",
		`{"artifact":"a"}`:                    "type is required",
		`{"type":"publsh"}`:                   `type: "publsh" is not a request`,
		`{"type":"publish"}`:                  "artifact",
		`{"type":"publish","artifact":"a b"}`: `"a b"`,
		`{"type":"publish","artifact":"a","urx":"x"}`:                    `unknown field "urx"`,
		`{"type":"publish","artifact":"a","URI":"x"}`:                    `unknown field "URI"`,
		`{"type":"publish","artifact":"a","uri":"x","uri":"y"}`:          "duplicate",
		`{"type":"publish","artifact":"a","uri":null}`:                   "uri is null",
		`{"type":"publish","artifact":"a","attrs":{"rows":7}}`:           "attrs.rows must be a string",
		`{"type":"publish","artifact":"a","partitions":{"d":[]}}`:        "partitions",
		`{"type":"publish","artifact":"a","attempt":1}`:                  "needs a run",
		`{"type":"publish","artifact":"a","parents":[{"artifact":"b"}]}`: "parents[0]",
		`{"type":"delete","artifact":"a","version":"v","uri":"x"}`:       `unknown field "uri"`,
		`{"type":"delete","artifact":"a","version":"v","id":"a b"}`:      `"a b"`,
		`{"type":"declare","artifact":"a"}`:                              "keys is required",
		`{"type":"declare","artifact":"a","keys":{"d":"float"}}`:         "float",
		`{"type":"keys.add","set":"s","keys":[""]}`:                      "keys[0] is empty",
		`{"type":"keys.add","set":"s","keys":["a"],"from":"soon"}`:       `from: "soon"`,
		"{\"type\":\"publish\",\"artifact\":\"a\",\"uri\":\"\xff\"}":     "UTF-8",
	} {
		if _, err := ParseRequest([]byte(request)); StatusOf(err) != 400 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a 400 with %q", request, err, want)
		}
	}
}

func TestSplitBatch(t *testing.T) {
	for batch, want := range map[string]string{
		` [ {"a":1} , {"b":2} ] `:      `[{"a":1} {"b":2}] <nil>`,
		"{\"a\":1}\r\n\r\n{\"b\":2}\n": `[{"a":1} {"b":2}] <nil>`,
		`[]`:                           `[] <nil>`,
		`[{"a":1},`:                    `[] request 2 of the batch: malformed JSON`,
		`[{"a":1}] x`:                  `[] malformed JSON at byte 10`,
		strings.Repeat("{}\n", 1001):   `[] the batch is past the limit of 1,000 requests`,
	} {
		items, err := SplitBatch([]byte(batch))
		if got := fmt.Sprintf("%s %v", items, err); !strings.HasPrefix(got, want) {
			t.Errorf("%.40q: got %s, want %s", batch, got, want)
		}
	}
}

func sealed(t testing.TB, head Head, count, size int) []*Commit {
	events := make([]*Event, count)
	for i := range events {
		events[i] = &Event{Type: KindPublish, Version: Version{
			Artifact: "a", ID: fmt.Sprint("v", i), URI: strings.Repeat("x", size), Position: head.Position + uint64(i) + 1, Time: noon, Actor: "nats:etl",
		}}
		var err error
		if events[i].Raw, err = events[i].AppendJSON(nil); err != nil {
			t.Fatal(err)
		}
	}
	return head.Seal(events, 0)
}

func TestALargeGroupBecomesAChainOfCommits(t *testing.T) {
	commits := sealed(t, Head{}, 40, 60<<10)
	var head Head
	for _, commit := range commits {
		read, err := head.Next(commit.Data)
		if err != nil || read.Head != commit.Head || len(commit.Data) > 1<<20-1024 {
			t.Fatalf("%d bytes read back as %+v, %v", len(commit.Data), read, err)
		}
		for i, event := range read.Events {
			if !bytes.Equal(event.Raw, commit.Events[i].Raw) {
				t.Fatalf("position %d lost its bytes", event.Position)
			}
		}
		head = read.Head
	}
	if head.Position != 40 || head.Commits != 3 {
		t.Errorf("ended at %+v", head)
	}
}

func TestAnyChangedBitBreaksTheChain(t *testing.T) {
	first := sealed(t, Head{}, 2, 1)[0]
	second := sealed(t, first.Head, 1, 1)[0]
	for i := range first.Data {
		changed := bytes.Clone(first.Data)
		changed[i] ^= 1
		commit, err := Head{}.Next(changed)
		if err == nil {
			_, err = commit.Head.Next(second.Data)
		}
		if !errors.Is(err, ErrChain) {
			t.Errorf("byte %d: got %v", i, err)
		}
	}
	newer := bytes.Replace(first.Data, []byte(`"format":1`), []byte(`"format":3`), 1)
	if _, err := (Head{}).Next(newer); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format: got %v", err)
	}
}

func FuzzParseRequest(f *testing.F) {
	f.Add([]byte(`{"type":"publish","artifact":"a","partitions":{"d":{"time":"2026-08-15","granularity":"month"},"n":7},"attrs":{"a":"b"}}`))
	f.Add([]byte(`{"type":"declare","id":"x","artifact":"a","keys":{"d":{"kind":"day","skip":["sat"]},"r":"string"}}`))
	f.Add([]byte(`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"a","where":{"r":["us"]},"mapping":{"kind":"overlap","from":-6}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, err := ParseRequest(data)
		if err != nil {
			if StatusOf(err) >= 500 {
				t.Fatalf("not the caller's fault: %v", err)
			}
			return
		}
		once, err := EncodeRequest(request)
		if err != nil {
			t.Fatal(err)
		}
		again, err := DecodeRequest(once)
		if err != nil {
			t.Fatalf("%s: %v", once, err)
		}
		if twice, _ := EncodeRequest(again); !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s", once, twice)
		}
	})
}

func FuzzCommit(f *testing.F) {
	f.Add(sealed(f, Head{}, 2, 1)[0].Data)
	f.Fuzz(func(t *testing.T, data []byte) {
		commit, err := Head{}.Next(data)
		if err != nil {
			if !errors.Is(err, ErrChain) {
				t.Fatal(err)
			}
			return
		}
		for _, event := range commit.Events {
			if !bytes.Contains(data, event.Raw) || event.Raw[0] != '{' {
				t.Fatalf("position %d has the bytes %q", event.Position, event.Raw)
			}
		}
	})
}

func FuzzToken(f *testing.F) {
	f.Add("a.b *>", "a=2Eb")
	f.Fuzz(func(t *testing.T, a, b string) {
		if strings.ContainsAny(Token(a), ". *>\t\r\n") || a != b && Token(a) == Token(b) {
			t.Fatalf("%q and %q became %q and %q", a, b, Token(a), Token(b))
		}
	})
}
