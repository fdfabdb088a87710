package status

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

var (
	lateMetric       = describe("ledger_partitions_late", "Partitions that are missing and past due, for each artifact with a due.", "artifact", "owner")
	lastLandedMetric = describe("ledger_last_landed_timestamp_seconds", "When a version last landed, for each artifact with a due.", "artifact")
	runsMetric       = describe("ledger_trigger_runs", "Runs by trigger and state.", "trigger", "state")
	oldestMetric     = describe("ledger_trigger_oldest_waiting_seconds", "Time since the cause of a trigger's oldest waiting run; 0 if none waits.", "trigger")
	unmendedMetric   = describe("ledger_trigger_unmended_failures", "Failed runs that nothing has mended since.", "trigger")
	noWorkerMetric   = describe("ledger_trigger_no_worker", "1 while a trigger has runs that could start, and no worker starts one.", "trigger")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Collector exports a monitor's metrics as of the present view, until ctx ends.
// After a failed read it exports none of them, so that the server's other metrics can tell of the damage.
func (m *Monitor) Collector(ctx context.Context, present func() index.View, logger *slog.Logger) prometheus.Collector {
	return collector(func(metrics chan<- prometheus.Metric) {
		err := m.inspect(ctx, present().WithContext(ctx), func(view index.View) { m.collect(view, metrics) })
		if err != nil && ctx.Err() == nil {
			logger.Warn("the metrics of artifacts and triggers could not be read", "cause", err)
		}
	})
}

// collector describes nothing, since a registry would otherwise have it read the ledger as it is registered.
type collector func(chan<- prometheus.Metric)

func (collector) Describe(chan<- *prometheus.Desc)           {}
func (c collector) Collect(metrics chan<- prometheus.Metric) { c(metrics) }

func (m *Monitor) collect(view index.View, metrics chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
	}
	for name, s := range m.artifacts {
		if s.artifact.Retired || s.artifact.Due() == "" {
			continue
		}
		gauge(lateMetric, float64(s.late.Count), name, s.artifact.Owner)
		if !s.lastLanded.IsZero() {
			gauge(lastLandedMetric, float64(s.lastLanded.UnixMilli())/1000, name)
		}
	}
	for name, s := range m.triggers {
		for _, state := range events.RunStates {
			gauge(runsMetric, float64(s.line.Counts.Of(state)), name, string(state))
		}
		var waited, noWorker float64
		if !s.line.Oldest.IsZero() {
			waited = max(view.Now().Sub(s.line.Oldest).Seconds(), 0)
		}
		if s.line.HasNoWorker(view.Now()) {
			noWorker = 1
		}
		gauge(oldestMetric, waited, name)
		gauge(noWorkerMetric, noWorker, name)
		gauge(unmendedMetric, float64(s.unmended(events.ConcernFailed).Count), name)
	}
}
