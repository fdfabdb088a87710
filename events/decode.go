package events

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/partition"
)

// Most of a log is plain publishes, and every replay, audit and restore reads
// them all. So a commit laid out exactly as this package writes one skips
// reflection. Anything else, damage included, is left to the general decoder,
// and a test holds the two to the same result.

// decodeUsualCommit returns nil unless data is a sound commit in the usual layout.
func decodeUsualCommit(data []byte) *Commit {
	const opening = `,"events":[`
	head, rest, found := bytes.Cut(data, []byte(opening))
	if !found {
		return nil
	}
	s := scanner{rest: string(head)}
	format := s.number(`{"format":`)
	commit := &Commit{Format: int(format), Ledger: s.text(`,"ledger":`), Prev: s.text(`,"prev":`), Cursor: s.number(`,"cursor":`), Data: data}
	if !s.done() || commit.Ledger == "" || format < 1 || format > Format {
		return nil
	}
	var general *jsontext.Decoder
	for {
		event := new(Event)
		size := event.decodePlainPublish(rest)
		if size == 0 {
			if general == nil {
				general = new(jsontext.Decoder)
			}
			general.Reset(bytes.NewReader(rest), jsontext.AllowDuplicateNames(true))
			if *event = (Event{}); !bytes.HasPrefix(rest, []byte("{")) || json.UnmarshalDecode(general, event) != nil {
				return nil
			}
			size = int(general.InputOffset())
		}
		event.decoded(rest[:size:size])
		commit.Events, rest = append(commit.Events, event), rest[size:]
		if string(rest) == "]}" {
			return commit
		}
		if rest, found = bytes.CutPrefix(rest, []byte(",")); !found {
			return nil
		}
	}
}

// decodePlainPublish returns the length of the event that data starts with, or
// 0 unless that is a landing with only the common members and no escapes.
func (e *Event) decodePlainPublish(data []byte) int {
	const opening, last = `{"type":"publish"`, `,"flagged":`
	if !bytes.HasPrefix(data, []byte(opening)) {
		return 0
	}
	members, tail, _ := bytes.Cut(data[len(opening):], []byte(last))
	ending := "false}"
	if !bytes.HasPrefix(tail, []byte(ending)) {
		ending, e.Quiet = `false,"quiet":true}`, true
	}
	if !bytes.HasPrefix(tail, []byte(ending)) {
		return 0
	}
	// The event's texts share this one copy.
	s := scanner{rest: string(members)}
	e.Type, e.Artifact = KindPublish, s.text(`,"artifact":`)
	if s.version(&e.Version); !s.done() {
		return 0
	}
	return len(opening) + len(members) + len(last) + len(ending)
}

// decodePlain is decodePlainPublish for all of a version's JSON.
func (v *Version) decodePlain(data []byte) bool {
	s := scanner{rest: string(data)}
	v.Artifact = s.text(`{"artifact":`)
	s.version(v)
	s.expect(`,"flagged":false}`)
	return s.done() && v.Artifact != ""
}

// version reads the common members between a version's artifact and its flag.
func (s *scanner) version(v *Version) {
	v.ID = s.text(`,"version":`)
	s.pairs(`,"partitions":{`, func(name, text string) {
		if v.Partitions == nil {
			v.Partitions = make(partition.Key, 0, 2)
		}
		v.Partitions = append(v.Partitions, partition.Coord{Name: name, Text: text})
	})
	if s.take(`,"window":{`) {
		v.Window = partition.Window{Start: s.time(`"start":`), End: s.time(`,"end":`)}
		s.expect("}")
	}
	v.URI, v.Digest = s.text(`,"uri":`), s.text(`,"digest":`)
	s.pairs(`,"attrs":{`, func(name, text string) {
		if v.Attrs == nil {
			v.Attrs = map[string]string{}
		}
		v.Attrs[name] = text
	})
	v.Description, v.Run = s.text(`,"description":`), s.text(`,"run":`)
	attempt := s.number(`,"attempt":`)
	v.Attempt, s.failed = int(attempt), s.failed || attempt > math.MaxInt32
	v.Position, v.Time, v.Actor = s.number(`,"position":`), s.time(`,"time":`), s.text(`,"actor":`)
}

// scanner reads members in a known order. One that is absent reads as zero.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) done() bool { return !s.failed && s.rest == "" }

func (s *scanner) take(literal string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, literal)
	return found
}

func (s *scanner) expect(literal string) {
	if !s.take(literal) {
		s.failed = true
	}
}

func (s *scanner) quoted() string {
	s.expect(`"`)
	for i := 0; i < len(s.rest) && s.rest[i] >= ' ' && s.rest[i] != '\\'; i++ {
		if text := s.rest[:i]; s.rest[i] == '"' {
			s.rest = s.rest[i+1:]
			s.failed = s.failed || !utf8.ValidString(text)
			return text
		}
	}
	s.failed = true
	return ""
}

func (s *scanner) text(name string) string {
	if !s.take(name) {
		return ""
	}
	return s.quoted()
}

func (s *scanner) number(name string) uint64 {
	if !s.take(name) {
		return 0
	}
	size := 0
	for size < len(s.rest) && '0' <= s.rest[size] && s.rest[size] <= '9' {
		size++
	}
	n, err := strconv.ParseUint(s.rest[:size], 10, 64)
	s.failed = s.failed || err != nil || size > 1 && s.rest[0] == '0'
	s.rest = s.rest[size:]
	return n
}

// time is required, and in UTC. The lengths keep out what only Go's parser would take.
func (s *scanner) time(name string) time.Time {
	const seconds = len("2006-01-02T15:04:05")
	text := s.text(name)
	t, err := time.Parse(time.RFC3339, text)
	s.failed = s.failed || err != nil || len(text) <= seconds || text[seconds-3] != ':' || text[seconds] == ',' || text[len(text)-1] != 'Z'
	return t
}

// pairs reads an object of texts.
func (s *scanner) pairs(opening string, add func(name, text string)) {
	if !s.take(opening) || s.take("}") {
		return
	}
	for more := true; more && !s.failed; more = s.take(",") {
		name := s.quoted()
		s.expect(":")
		add(name, s.quoted())
	}
	s.expect("}")
}
