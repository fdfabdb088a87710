package repair_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/projections"
)

var places = flag.Int("places", 1, "how many places of each stream to damage in each way")

var companions = map[string]string{
	"latest": "KV_LEDGER_LATEST", "schemas": "KV_LEDGER_SCHEMAS", "feed": "LEDGER_FEED",
	"tokens": "KV_LEDGER_TOKENS", "files": "OBJ_LEDGER_FILES", "leases": "LEDGER_LEASES",
}

// consumed is how many entries of the feed its consumer has acknowledged.
const consumed = 35

// stocked is a folder with something in every stream, and what those should hold.
type stocked struct {
	*folder
	admin, revoked string
	views          map[string]string
	files          map[string][]byte
}

func newStocked(t *testing.T) stocked {
	s := ledgertest.Start(t)
	f := stocked{folder: &folder{t: t, config: s.Config}, files: map[string][]byte{}}
	token := func(name string) string {
		var made events.AccessToken
		_, answer := s.Do(http.MethodPost, "/v1/tokens", fmt.Sprintf(`{"name":%q,"role":"admin"}`, name))
		must.Do(json.Unmarshal([]byte(answer), &made))
		return made.Secret
	}
	f.admin = token("first")
	f.token, s.Token = f.admin, f.admin
	f.revoked = token("second")
	s.Do(http.MethodDelete, "/v1/tokens/second", "")

	c, random := s.Client(), rand.NewChaCha8([32]byte{})
	for i := range 42 {
		content := make([]byte, 2000+i/41*40_000)
		_, _ = random.Read(content)
		file := must.Get(c.Upload(t.Context(), bytes.NewReader(content), int64(len(content))))
		f.files[file.Digest] = content
		s.Post(fmt.Sprintf(`{"type":"publish","artifact":"a%d","partitions":{"k":"v%d"},"uri":%q}`, i%5, i%3, file.URI()))
		if i%10 == 0 {
			f.readViews(s) // Waiting gives the feed several checkpoints.
		}
	}
	js := must.Get(jetstream.New(s.NATS(nats.Token(f.admin))))
	consumer := must.Get(js.CreateConsumer(t.Context(), "LEDGER_FEED", jetstream.ConsumerConfig{Durable: "reader"}))
	for range consumed {
		must.Do(must.Get(consumer.Next()).DoubleAck(t.Context()))
	}
	f.views = f.readViews(s)
	must.Do(s.Close())

	feed := f.stream("feed")
	entries := feed.Decode(1, must.Get(os.ReadFile(feed.Path(1)))).Messages
	for block := range 3 {
		must.Do(feed.Write(block+1, entries[block*len(entries)/3:(block+1)*len(entries)/3], block < 2))
	}
	must.Do(f.start().Close())
	return f
}

func (f stocked) clone(t *testing.T) stocked {
	f.folder = f.folder.clone(t)
	return f
}

func (f stocked) stream(part string) streamfile.Stream {
	return streamfile.Stream{Store: f.log().Store, Name: companions[part]}
}

// readViews returns each key of the buckets, and each entry of the feed by its sequence.
func (f stocked) readViews(s *ledgertest.Server) map[string]string {
	ctx, held := f.t.Context(), map[string]string{}
	js := must.Get(jetstream.New(s.NATS(nats.Token(f.admin)), jetstream.WithDefaultTimeout(time.Minute)))
	for _, view := range projections.Views {
		ledgertest.Eventually(f.t, "the views catch up", func() bool { return s.Projector.Position(view) == s.Ledger.Index.Head().Position })
		stream := must.Get(js.Stream(ctx, view.Stream(events.DefaultNamespace)))
		reader := must.Get(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, FilterSubject: view.Prefix(events.DefaultNamespace) + ">"}))
		for msg := range must.Get(reader.Fetch(max(int(reader.CachedInfo().NumPending), 1), jetstream.FetchMaxWait(20*time.Second))).Messages() {
			key := msg.Subject()
			if view == projections.Feed {
				key += fmt.Sprint(" ", must.Get(msg.Metadata()).Sequence.Stream)
			}
			held[key] = string(msg.Data())
		}
	}
	return held
}

// expectMended finds the tokens, the views and the feed's consumer as they were. It uploads lost files again, and counts them.
func (f stocked) expectMended() (metrics string, lostFiles int) {
	f.t.Helper()
	s, err := f.startSettled()
	if err != nil {
		f.t.Fatal(err)
	}
	for _, s.Token = range []string{"", f.revoked} {
		if status, _ := s.Do(http.MethodGet, "/v1/artifacts", ""); status != http.StatusUnauthorized {
			f.t.Errorf("the token %q got %d", s.Token, status)
		}
	}
	s.Token = f.admin
	if diff := cmp.Diff(f.views, f.readViews(s)); diff != "" {
		f.t.Errorf("the views have changed: %.2000s", diff)
	}
	consumer := must.Get(must.Get(jetstream.New(s.NATS(nats.Token(f.admin)))).Consumer(f.t.Context(), "LEDGER_FEED", "reader"))
	// Of a feed that has lost its end, the consumer gets those entries again.
	if next := must.Get(must.Get(consumer.Next()).Metadata()).Sequence.Stream; next > consumed+1 || next <= 2*uint64(len(f.files))/3 {
		f.t.Errorf("the consumer goes on at %d", next)
	}
	verified(f.t, get(f.t, s, "/v1/backup"))
	c := s.Client()
	for digest, content := range f.files {
		_, err := c.Download(f.t.Context(), digest, io.Discard)
		if client.IsNotFound(err) {
			lostFiles++
			must.Get(c.Upload(f.t.Context(), bytes.NewReader(content), int64(len(content))))
			_, err = c.Download(f.t.Context(), digest, io.Discard)
		}
		if err != nil {
			f.t.Error(err)
		}
	}
	s.Post(`{"type":"publish","artifact":"afterwards"}`)
	metrics = get(f.t, s, "/metrics")
	must.Do(s.Close())
	return metrics, lostFiles
}

func wasMended(metrics, part string) bool {
	return !strings.Contains(metrics, fmt.Sprintf("\nledger_mended_timestamp_seconds{part=%q} 0\n", part))
}

// spoil changes some bytes of a stream, at a place that leaves a block damaged. It reports whether that could pass for a torn write.
func (f stocked) spoil(part string, length int, random *rand.Rand) (torn bool) {
	stream := f.stream(part)
	numbers := must.Get(stream.Blocks())
	for {
		number := numbers[random.IntN(len(numbers))]
		content := must.Get(os.ReadFile(stream.Path(number)))
		if len(content) == 0 {
			continue
		}
		at := random.IntN(len(content))
		for i := at; i < min(at+length, len(content)); i++ {
			content[i] ^= 1 << random.IntN(8)
		}
		if block := stream.Decode(number, content); block.Damaged && !block.Unfinished() {
			f.t.Logf("damage at byte %d of %d in block %d", at, len(content), number)
			must.Do(os.WriteFile(stream.Path(number), content, 0o600))
			block.Correct()
			return block.Torn()
		}
	}
}

// flipText flips a bit of the last place in a stream's files that holds the text.
func (f stocked) flipText(part, text string) {
	stream := f.stream(part)
	for _, number := range slices.Backward(must.Get(stream.Blocks())) {
		content := must.Get(os.ReadFile(stream.Path(number)))
		if at := bytes.LastIndex(content, []byte(text)); at >= 0 {
			file := must.Get(os.OpenFile(stream.Path(number), os.O_WRONLY, 0))
			_, err := file.WriteAt([]byte{content[at] ^ 1}, int64(at))
			must.Do(errors.Join(err, file.Close()))
			return
		}
	}
	f.t.Fatalf("the %s do not hold %s", part, text)
}

func TestDamageToTheOtherStreamsIsMended(t *testing.T) {
	t.Parallel()
	original := newStocked(t)
	t.Run("nothing", func(t *testing.T) {
		f := original.clone(t)
		f.remove("nats/jetstream/*/streams/*/msgs/index.db")
		metrics, lost := f.expectMended()
		if lost > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(companions)), func(part string) bool { return wasMended(metrics, part) }) {
			t.Errorf("%d files are lost, or something was mended:\n%s", lost, metrics)
		}
	})
	for seed, part := range slices.Sorted(maps.Keys(companions)) {
		for try := range 4 * *places {
			length, crashed := 1+try%2*63, try/2%2 == 1
			t.Run(fmt.Sprintf("%s, %d bytes, crashed %v", part, length, crashed), func(t *testing.T) {
				t.Parallel()
				f := original.clone(t)
				torn := f.spoil(part, length, rand.New(rand.NewPCG(uint64(seed), uint64(try))))
				if crashed {
					f.remove("nats/jetstream/*/streams/*/msgs/index.db")
				}
				metrics, lost := f.expectMended()
				if !torn && !wasMended(metrics, part) {
					t.Error("no metric tells of the repair")
				}
				// A flipped bit is past correction only in the one large file.
				if lost > min(length, 2) || lost > 0 && part != "files" {
					t.Errorf("%d files are lost", lost)
				}
			})
		}
	}

	for name, damage := range map[string]func(stocked){
		"the tokens' block is gone": func(f stocked) { f.remove("nats/jetstream/*/streams/KV_LEDGER_TOKENS/msgs/*") },
		"NATS has cut off the newest tokens": func(f stocked) {
			brokertest.FlipBit(f.t, f.stream("tokens").Path(1), 0.8)
			f.remove("nats/jetstream/*/streams/*/msgs/index.db")
			brokertest.Serve(f.t, broker.Config{Dir: f.log().Store}).Close()
		},
		"the spare copy of the tokens": func(f stocked) { brokertest.FlipBit(f.t, f.stream("tokens").Path(streamfile.Spare), 0.5) },
		"the start of the feed":        func(f stocked) { brokertest.FlipBit(f.t, f.stream("feed").Path(1), 0) },
		"the feed and an old block of the log": func(f stocked) {
			log := f.log()
			commits := log.Decode(1, must.Get(os.ReadFile(log.Path(1)))).Messages
			must.Do(errors.Join(log.Write(1, commits[:30], true), log.Write(2, commits[30:], false)))
			f.flipLog(1, 0.5)
			brokertest.FlipBit(f.t, f.stream("feed").Path(1), 0)
		},
		"every stream's settings": func(f stocked) {
			for _, path := range f.glob("nats/jetstream/*/streams/*/meta.inf") {
				brokertest.FlipBit(f.t, path, 0.5)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := original.clone(t)
			damage(f)
			if _, lost := f.expectMended(); lost > 0 {
				t.Errorf("%d files are lost", lost)
			}
		})
	}

	// These hit a message's text, since NATS may itself load the block, and does not survive every flip in a sequence.
	for part, text := range map[string]string{"latest": `"artifact"`, "tokens": `"role"`} {
		t.Run(part+", under a running server", func(t *testing.T) {
			t.Parallel()
			f := original.clone(t)
			f.config.ScrubRest = time.Millisecond
			s := must.Get(f.startSettled())
			f.flipText(part, text)
			ledgertest.Eventually(t, "the damage is found", func() bool { return len(s.Failed()) > 0 })
			if err := <-s.Failed(); !errors.Is(err, daemon.ErrStartAgain) || !strings.Contains(err.Error(), companions[part]+" is damaged") {
				t.Fatal(err)
			}
			must.Do(s.Close())
			if metrics, _ := f.expectMended(); !wasMended(metrics, part) {
				t.Error("no metric tells of the repair")
			}
		})
	}

	t.Run("the tokens and their spare copy", func(t *testing.T) {
		f := original.clone(t)
		tokens := f.stream("tokens")
		for _, block := range []int{1, streamfile.Spare} {
			must.Do(os.WriteFile(tokens.Path(block), bytes.Repeat([]byte("x"), 500), 0o600))
		}
		if _, err := f.startSettled(); err == nil || !strings.Contains(err.Error(), "--admin-token-file") {
			t.Fatalf("the server started with %v", err)
		}
		must.Do(os.RemoveAll(filepath.Dir(tokens.Folder())))
		f.config.AdminToken = f.admin
		f.expectMended()
	})
}
