package streamfile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/nats/broker"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/test/brokertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/internal/test/storedir"
)

func payload(i int) []byte { return fmt.Appendf(nil, `{"message":%d}`, i) }

// stored has a real server store some messages, every other one with headers.
func stored(t *testing.T, count int) streamfile.Stream {
	s := streamfile.Stream{Store: storedir.New(t), Name: "S", Subject: "some.subject"}
	server := brokertest.Serve(t, broker.Config{Dir: s.Store})
	js := must.Get(jetstream.New(brokertest.Connect(t, server)))
	must.Get(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: s.Name, Subjects: []string{s.Subject}, Compression: jetstream.S2Compression}))
	for i := 1; i <= count; i++ {
		msg := &nats.Msg{Subject: s.Subject, Data: payload(i)}
		if i%2 == 0 {
			msg.Header = nats.Header{"Name": {"value"}}
		}
		must.Get(js.PublishMsg(t.Context(), msg))
	}
	server.Close()
	return s
}

func TestBlocksAreReadAndWrittenAsNATSDoes(t *testing.T) {
	s := stored(t, 6)
	original := must.Get(os.ReadFile(s.Path(1)))
	block := s.Decode(1, original)
	if block.Damaged || len(block.Messages) != 6 {
		t.Fatalf("read %+v", block)
	}
	must.Do(s.Write(1, block.Messages, false))
	if !bytes.Equal(must.Get(os.ReadFile(s.Path(1))), original) {
		t.Error("the block was written differently")
	}

	must.Do(s.Write(1, block.Messages[:3], true))
	must.Do(s.Write(10, block.Messages[3:], false))
	js := must.Get(jetstream.New(brokertest.Connect(t, brokertest.Serve(t, broker.Config{Dir: s.Store}))))
	stream := must.Get(js.Stream(t.Context(), s.Name))
	for i := 1; i <= 6; i++ {
		if msg := must.Get(stream.GetMsg(t.Context(), uint64(i))); !bytes.Equal(msg.Data, payload(i)) {
			t.Errorf("NATS reads message %d as %s", i, msg.Data)
		}
	}
}

func TestEveryFlippedBitIsFoundAndCorrected(t *testing.T) {
	s := stored(t, 3)
	content := must.Get(os.ReadFile(s.Path(1)))
	want := s.Decode(1, content).Messages
	for bit := range 8 * len(content) {
		flipped := bytes.Clone(content)
		flipped[bit/8] ^= 1 << (bit % 8)
		block := s.Decode(1, flipped)
		if !block.Damaged || len(block.Messages) != 2 {
			t.Fatalf("bit %d: damaged is %v, with %d messages", bit, block.Damaged, len(block.Messages))
		}
		if block.Correct(); !reflect.DeepEqual(block.Messages, want) || block.Torn() {
			t.Fatalf("bit %d: corrected to %+v", bit, block.Messages)
		}
	}
	for length := range len(content) {
		if block := s.Decode(1, content[:length]); block.Damaged != block.Torn() {
			t.Fatalf("a block cut at byte %d is not taken for torn", length)
		}
	}
}

func TestDamageToACompressedBlockSparesItsOtherChunks(t *testing.T) {
	s, random := stored(t, 1), rand.New(rand.NewPCG(1, 1))
	messages := make([]streamfile.Message, 300)
	for i := range messages {
		messages[i] = streamfile.Message{Sequence: uint64(i + 1), Data: bytes.Repeat(payload(random.Int()), 400)}
	}
	must.Do(s.Write(1, messages, true))
	content := must.Get(os.ReadFile(s.Path(1)))
	for range 10 {
		flipped, at := bytes.Clone(content), random.IntN(len(content))
		flipped[at] ^= 1 << random.IntN(8)
		block := s.Decode(1, flipped)
		if len(block.Messages) < 200 || !block.Damaged && len(block.Messages) < 300 {
			t.Errorf("byte %d: damaged is %v, with %d messages", at, block.Damaged, len(block.Messages))
		}
		for _, message := range block.Messages {
			if !bytes.Equal(message.Data, messages[message.Sequence-1].Data) {
				t.Fatalf("byte %d: message %d has changed", at, message.Sequence)
			}
		}
	}
}

func TestABucketWithDeletionsIsReadAndCorrected(t *testing.T) {
	s := streamfile.Stream{Store: storedir.New(t), Name: "KV_B"}
	server := brokertest.Serve(t, broker.Config{Dir: s.Store})
	bucket := must.Get(must.Get(jetstream.New(brokertest.Connect(t, server))).CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "B"}))
	must.Get(bucket.Create(t.Context(), "kept", payload(1)))
	must.Get(bucket.Update(t.Context(), "changed", payload(3), must.Get(bucket.Create(t.Context(), "changed", payload(2)))))
	must.Do(bucket.Delete(t.Context(), "changed"))
	server.Close()

	content := must.Get(os.ReadFile(s.Path(1)))
	block := s.Decode(1, content)
	if block.Damaged || len(block.Messages) < 4 || !s.Summarized() {
		t.Fatalf("read %+v; summarized is %v", block, s.Summarized())
	}
	for bit := range 8 * len(content) {
		flipped := bytes.Clone(content)
		flipped[bit/8] ^= 1 << (bit % 8)
		if got := s.Decode(1, flipped); !got.Damaged || !got.Correct() || !reflect.DeepEqual(got.Messages, block.Messages) {
			t.Fatalf("bit %d: corrected to %+v", bit, got)
		}
	}
	for length := range len(content) {
		if cut := s.Decode(1, content[:length]); cut.Damaged != cut.Unfinished() {
			t.Fatalf("a block cut at byte %d is not taken for unfinished", length)
		}
	}
	must.Do(s.Write(1, block.Messages, false))
	if !bytes.Equal(must.Get(os.ReadFile(s.Path(1))), content) || s.Summarized() {
		t.Error("the block was written differently, or its summary was kept")
	}
}

func TestNATSSaysWhenItCutsABlockShort(t *testing.T) {
	s := stored(t, 3)
	brokertest.FlipBit(t, s.Path(1), 2.5/float64(must.Get(os.Stat(s.Path(1))).Size()))
	var damaged atomic.Value
	server := brokertest.Serve(t, broker.Config{Dir: s.Store, Damaged: func(stream string, _ error) { damaged.Store(stream) }})
	_, _ = must.Get(must.Get(jetstream.New(brokertest.Connect(t, server))).Stream(t.Context(), s.Name)).GetMsg(t.Context(), 2)
	if damaged.Load() != s.Name {
		t.Error("the server reported no damage to the stream")
	}
}
