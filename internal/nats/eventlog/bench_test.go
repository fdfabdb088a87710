package eventlog

import (
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
)

// BenchmarkAppend stores one commit of one event, with its fsync.
func BenchmarkAppend(b *testing.B) {
	log := open(b, brokertest.Start(b))
	b.ResetTimer()
	grow(b, log, events.Head{}, b.N)
}

// BenchmarkCatchUp reads and verifies one event, from commits of a hundred.
func BenchmarkCatchUp(b *testing.B) {
	log := open(b, brokertest.Start(b))
	var head events.Head
	for int(head.Position) < b.N {
		commits := seal(head, 100, 100)
		if err := log.Append(b.Context(), head, commits); err != nil {
			b.Fatal(err)
		}
		head = commits[0].Head
	}
	b.ResetTimer()
	wantReplay(b, log, events.Head{}, head)
}
