package eventlog

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	replicasMetric = prometheus.NewDesc("ledger_log_replicas", "Copies that the log should have.", nil, nil)
	currentMetric  = prometheus.NewDesc("ledger_log_replicas_current", "Copies of the log that are up to date; 0 without a leader.", nil, nil)
	missingMetric  = prometheus.NewDesc("ledger_log_missing_commits", "Commits that the leader's copy of the log has lost.", nil, nil)
	bytesMetric    = prometheus.NewDesc("ledger_log_bytes", "Size of one copy of the log, before compression.", nil, nil)
	damagedMetric  = prometheus.NewDesc("ledger_log_damaged_reads_total", "Times that a copy of the log could not be followed.", nil, nil)
)

// Describe implements [prometheus.Collector].
func (*Log) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{replicasMetric, currentMetric, missingMetric, bytesMetric, damagedMetric} {
		out <- metric
	}
}

// Collect implements [prometheus.Collector], by asking the log's leader.
func (l *Log) Collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value uint64) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value))
	}
	out <- prometheus.MustNewConstMetric(damagedMetric, prometheus.CounterValue, float64(l.damagedReads.Load()))
	gauge(replicasMetric, uint64(l.replicas))
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	info, err := l.info(ctx)
	if err != nil {
		gauge(currentMetric, 0)
		return
	}
	current := uint64(1)
	if info.Cluster != nil {
		for _, peer := range info.Cluster.Replicas {
			if inTouch(peer) && peer.Lag < 1000 {
				current++
			}
		}
	}
	gauge(currentMetric, current)
	gauge(missingMetric, info.State.LastSeq-info.State.Msgs)
	gauge(bytesMetric, info.State.Bytes)
}
