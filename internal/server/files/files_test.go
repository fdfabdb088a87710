package files_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/files"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

type fixture struct {
	*ledgertest.Server
	t      testing.TB
	client *client.Client
}

func start(t testing.TB) fixture {
	s := ledgertest.Start(t)
	return fixture{s, t, s.Client()}
}

func (f fixture) upload(content string) events.File {
	return must.Get(f.client.Upload(f.t.Context(), strings.NewReader(content), int64(len(content))))
}

func (f fixture) has(file events.File) bool {
	_, err := f.client.Download(f.t.Context(), file.Digest, io.Discard)
	if err != nil && !client.IsNotFound(err) {
		f.t.Fatal(err)
	}
	return err == nil
}

func (f fixture) stream() jetstream.Stream {
	return must.Get(must.Get(jetstream.New(f.NATSAsServer())).Stream(f.t.Context(), "OBJ_LEDGER_FILES"))
}

func (f fixture) reclaim(before time.Time, dryRun bool) events.Reclaimed {
	return must.Get(f.Files.Reclaim(f.t.Context(), files.Reclaim{Read: f.Ledger.Read, UploadedBefore: before, DryRun: dryRun}))
}

func noise(size int) []byte {
	content := make([]byte, size)
	must.Get(rand.NewChaCha8([32]byte{}).Read(content))
	return content
}

func TestFilesComeBack(t *testing.T) {
	f := start(t)
	for _, size := range []int{0, 1, 512 << 10, 512<<10 + 1, 9 << 20} {
		content := noise(size)
		file := f.upload(string(content))
		var got bytes.Buffer
		must.Get(f.client.Download(t.Context(), file.Digest, &got))
		objects := must.Get(must.Get(jetstream.New(f.NATS())).ObjectStore(t.Context(), "LEDGER_FILES"))
		if !bytes.Equal(got.Bytes(), content) || !bytes.Equal(must.Get(objects.GetBytes(t.Context(), file.Digest)), content) {
			t.Errorf("%d bytes came back changed", size)
		}
	}
}

func TestTheSameBytesAreStoredOnce(t *testing.T) {
	f, content := start(t), noise(2<<20)
	var uploads errgroup.Group
	for range 6 {
		uploads.Go(func() error {
			_, err := f.client.Upload(t.Context(), bytes.NewReader(content), int64(len(content)))
			return err
		})
	}
	must.Do(uploads.Wait())
	if file, state := f.upload(string(content)), f.stream().CachedInfo().State; !f.has(file) || state.Msgs != 4+1 {
		t.Errorf("the store has %d messages", state.Msgs)
	}
}

func TestBadUploadsStoreNothing(t *testing.T) {
	f := start(t)
	digest := must.Get(events.DescribeFile(strings.NewReader("right"))).Digest
	for path, want := range map[string]string{digest: "have the digest", "sha256:ABC": "64 lower-case"} {
		if status, answer := f.Do("PUT", "/v1/files/"+path, string(noise(1<<20))); status != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("got %d %s, want %q", status, answer, want)
		}
	}
	if state := f.stream().CachedInfo().State; state.Msgs != 0 {
		t.Errorf("%d messages stayed", state.Msgs)
	}
	if _, err := f.client.Upload(t.Context(), nil, events.MaxFileBytes+1); events.StatusOf(err) != http.StatusRequestEntityTooLarge {
		t.Errorf("past the limit: %v", err)
	}
}

func TestDamageIsNotDelivered(t *testing.T) {
	f := start(t)
	file := f.upload(string(noise(2 << 20)))
	must.Do(f.stream().DeleteMsg(t.Context(), 2))
	if _, err := f.client.Download(t.Context(), file.Digest, io.Discard); err == nil {
		t.Error("a file with a hole was downloaded")
	}
}

func TestReclaimTakesOnlyWhatNothingUses(t *testing.T) {
	f := start(t)
	f.Post(`{"type":"declare","artifact":"a","keys":{}}`)
	stored := map[string]events.File{}
	publish := func(version, content, partitions string) {
		stored[content] = f.upload(content)
		f.Post(fmt.Sprintf(`{"type":"publish","artifact":"a","version":%q,"uri":%q,"partitions":{%s}}`, version, stored[content].URI(), partitions))
	}
	publish("1", "older", "")
	publish("2", "flagged", `"extra":"key"`)
	publish("3", "shared", "")
	publish("4", "shared", "")
	publish("5", "deleted", "")
	publish("6", "uploaded again", "")
	for _, version := range []string{"4", "5", "6"} {
		f.Post(`{"type":"delete","artifact":"a","version":"` + version + `"}`)
	}
	stored["never published"] = f.upload("never published")
	must.Get(must.Get(jetstream.New(f.NATSAsServer())).Publish(t.Context(), "$O.LEDGER_FILES.C.interrupted", []byte("half a file")))

	if got := must.Get(f.client.ReclaimFiles(t.Context(), 0, false)); got != (events.Reclaimed{Recent: 3}) {
		t.Errorf("by default: %+v", got)
	}
	if _, err := f.client.ReclaimFiles(t.Context(), time.Second, false); events.StatusOf(err) != http.StatusBadRequest {
		t.Errorf("with no grace: %v", err)
	}
	cutoff := time.Now()
	f.upload("uploaded again")
	want := events.Reclaimed{Files: 2, Bytes: int64(len("deleted" + "never published")), Recent: 1}
	for _, dryRun := range []bool{true, false} {
		if got := f.reclaim(cutoff, dryRun); got != want {
			t.Errorf("dry run %v: got %+v, want %+v", dryRun, got, want)
		}
	}
	for content, file := range stored {
		if gone := content == "deleted" || content == "never published"; f.has(file) == gone {
			t.Errorf("the file %q is kept: %v", content, gone)
		}
	}
	if chunks := must.Get(f.stream().Info(t.Context(), jetstream.WithSubjectFilter("$O.LEDGER_FILES.C.>"))).State.Subjects; len(chunks) != 4 {
		t.Errorf("chunks remain of %v", chunks)
	}
	if !f.has(f.upload("deleted")) {
		t.Error("a reclaimed file cannot be stored again")
	}
}

func TestChunksAmongOthersGoInSeveralStretches(t *testing.T) {
	f := start(t)
	var kept []events.File
	js := must.Get(jetstream.New(f.NATSAsServer()))
	for i := range 30 {
		kept = append(kept, f.upload(fmt.Sprint("file ", i)))
		f.Post(fmt.Sprintf(`{"type":"publish","artifact":"a","uri":%q}`, kept[i].URI()))
		must.Get(js.Publish(t.Context(), "$O.LEDGER_FILES.C.interrupted", []byte("part of a file")))
	}
	f.reclaim(time.Now(), false)
	ledgertest.Eventually(t, "the last stretch", func() bool {
		return len(must.Get(f.stream().Info(t.Context(), jetstream.WithSubjectFilter("$O.LEDGER_FILES.C.>"))).State.Subjects) == len(kept)
	})
	for _, file := range kept {
		if !f.has(file) {
			t.Errorf("%s has gone", file.Digest)
		}
	}
}
