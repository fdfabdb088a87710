//go:build slow

package eventlog

import (
	"errors"
	"sync"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/brokertest"
)

func leader(t *testing.T, log *Log) string {
	ctx := testContext(t)
	for {
		if info, err := log.info(ctx); err == nil {
			return info.Cluster.Leader
		} else if log.pause(ctx, retryPause) != nil {
			t.Fatal(err)
		}
	}
}

func TestRacingWritersHaveOneWinnerOnACluster(t *testing.T) {
	t.Parallel()
	ctx, cluster := testContext(t), brokertest.StartCluster(t)
	logs := []*Log{open(t, cluster.Connect()), open(t, cluster.Connect()), open(t, cluster.Connect())}
	if replicas := logs[0].Replicas(); replicas != 3 {
		t.Fatalf("the log has %d replicas", replicas)
	}
	var head events.Head
	for round := range 40 {
		var racing sync.WaitGroup
		winners := make(chan events.Head, len(logs))
		for i, log := range logs {
			commits := seal(head, 1, 0)
			if round%10 == i {
				commits = seal(head, 25, 50_000)
			}
			racing.Go(func() {
				if err := log.Append(ctx, head, commits); err == nil {
					winners <- commits[len(commits)-1].Head
				} else if !errors.Is(err, ErrFenced) {
					t.Error(err)
				}
			})
		}
		if racing.Wait(); len(winners) != 1 {
			t.Fatalf("round %d had %d winners", round, len(winners))
		}
		head = <-winners
	}
	wantReplay(t, logs[0], events.Head{}, head)

	compressed := logs[0].settings(1)
	compressed.Replicas = 3
	wantError(t, logs[0].checkSettings(compressed), nil, "compression")
}

func TestLogOutlastsTheLossOfEachLeader(t *testing.T) {
	t.Parallel()
	cluster := brokertest.StartCluster(t)
	log := open(t, cluster.Connect())
	await := follow(t, open(t, cluster.Connect()))
	head := grow(t, log, events.Head{}, 5)
	for range 2 {
		await(head)
		lost := leader(t, log)
		cluster.Stop(lost)
		head = grow(t, log, head, 5)
		await(head)
		cluster.Start(lost)
	}
	wantReplay(t, log, events.Head{}, head)
}

func TestDamagedReplicaIsPassedOverForASoundOne(t *testing.T) {
	t.Parallel()
	cluster := brokertest.StartCluster(t)
	log := open(t, cluster.Connect())
	head := grow(t, log, events.Head{}, 6)
	damaged := leader(t, log)
	cluster.Stop(damaged)
	if !brokertest.Damage(t, cluster.Dir(damaged), log.name, `"position":3,`) {
		t.Fatal("found nothing to damage")
	}
	cluster.Start(damaged)
	head = grow(t, log, head, 1)
	// Each read is given a replica at random, once that server is back.
	for ctx := testContext(t); log.damagedReads.Load() == 0; {
		if ctx.Err() != nil {
			t.Fatal("no read met the damage")
		}
		wantReplay(t, log, events.Head{}, head)
	}
}
