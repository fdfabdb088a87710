package files_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

func secretOf(name string) string { return "the-secret-of-token-" + name }

func TestConfinedTokensReachOnlyTheirFiles(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{AdminToken: secretOf("admin")})
	for _, name := range []string{"a-writer", "a-reader", "b-writer"} {
		s.Do("POST", "/v1/tokens", fmt.Sprintf(`{"name":%q,"role":"write","prefixes":["%c."],"secret":%q}`, name, name[0], secretOf(name)))
	}
	file := must.Get(events.DescribeFile(strings.NewReader("model")))
	path := "/v1/files/" + file.Digest
	publish := func(artifact string) string {
		return fmt.Sprintf(`{"type":"publish","artifact":%q,"uri":%q}`, artifact, file.URI())
	}
	expect := func(want int, token, method, path, body string) {
		t.Helper()
		s.Token = secretOf(token)
		if got, answer := s.Do(method, path, body); got != want {
			t.Errorf("%s: %s %s %s: got %d %s, want %d", token, method, path, body, got, answer, want)
		}
	}
	expect(403, "b-writer", "GET", path, "")
	expect(403, "b-writer", "POST", "/v1/events", publish("b.early"))
	expect(201, "a-writer", "PUT", path, "model")
	expect(200, "a-writer", "GET", path, "")
	expect(403, "a-reader", "GET", path, "")
	expect(201, "a-writer", "POST", "/v1/events", publish("a.model"))
	expect(200, "a-reader", "GET", path, "")
	expect(201, "a-reader", "POST", "/v1/events", publish("a.copy"))
	expect(200, "admin", "GET", path, "")

	expect(403, "b-writer", "POST", "/v1/events", publish("b.copy"))
	reply := must.Get(s.NATS(nats.Token(secretOf("b-writer"))).Request("ledger.events.b-writer", []byte(publish("b.copy")), time.Minute))
	if !bytes.Contains(reply.Data, []byte(`"code":403`)) {
		t.Errorf("over NATS: %s", reply.Data)
	}
	expect(400, "b-writer", "PUT", path, "a guess")
	expect(403, "b-writer", "GET", path, "")
	expect(201, "admin", "POST", "/v1/events", publish("b.shared"))
	expect(200, "b-writer", "GET", path, "")
}

func TestUploadsAreRefusedBeforeTheStoreIsFull(t *testing.T) {
	const limit = 16 << 20
	b := must.Get(broker.Start(broker.Config{Dir: storedir.New(t), MaxStoreBytes: limit}))
	defer b.Close()
	conn := must.Get(b.Connect())
	defer conn.Close()
	store := must.Get(files.New(conn, events.DefaultNamespace, 1))
	store.Usage = b.StoreUsage
	for _, c := range []struct {
		size           int
		announced, fit bool
	}{{10 << 20, true, true}, {4 << 20, true, false}, {5 << 20, false, false}, {10 << 20, true, true}, {2 << 20, false, true}} {
		content := bytes.NewReader(noise(c.size))
		upload := files.Upload{Digest: must.Get(events.DescribeFile(bytes.NewReader(noise(c.size)))).Digest}
		if c.announced {
			upload.Size = int64(c.size)
		}
		_, err := store.Put(t.Context(), upload, content)
		if c.fit != (err == nil) || !c.fit && events.StatusOf(err) != http.StatusInsufficientStorage {
			t.Errorf("%+v: %v", c, err)
		}
		if !c.fit && c.announced && content.Len() < c.size {
			t.Errorf("%+v was read before it was refused", c)
		}
		if used, _, _ := b.StoreUsage(); used > limit*files.MaxStorePercent/100 {
			t.Errorf("after %+v the store holds %d bytes", c, used)
		}
	}
}
