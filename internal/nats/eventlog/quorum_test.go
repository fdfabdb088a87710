package eventlog

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestLeaderOutOfTouchIsNotBelieved(t *testing.T) {
	heard := func(ago ...time.Duration) bool {
		info := &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: 3}, Cluster: &jetstream.ClusterInfo{Leader: "n0"}}
		for _, active := range ago {
			info.Cluster.Replicas = append(info.Cluster.Replicas, &jetstream.PeerInfo{Active: active})
		}
		return hasQuorum(info)
	}
	if !heard(time.Second, time.Hour) || heard(4*time.Second, time.Hour) || heard(0, 0) {
		t.Error("a leader counts only with one of its two replicas heard from lately")
	}
}
