package status

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	model "github.com/prometheus/client_model/go"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// Gatherer adds a monitor's metrics, as of the present view, to a registry's. It is no
// collector, since a registry would check and sort tens of thousands of series at each scrape.
// After a failed read it adds nothing, so that the registry's metrics can tell of the damage.
func (m *Monitor) Gatherer(ctx context.Context, registry prometheus.Gatherer, present func() index.View, logger *slog.Logger) prometheus.Gatherer {
	return prometheus.GathererFunc(func() ([]*model.MetricFamily, error) {
		families, err := registry.Gather()
		failure := m.inspect(ctx, present().WithContext(ctx), func(view index.View) {
			for _, own := range slices.Concat(m.artifactMetrics(), m.triggerMetrics(view)) {
				if len(own.Metric) > 0 {
					families = append(families, own.MetricFamily)
				}
			}
		})
		if failure != nil && ctx.Err() == nil {
			logger.Warn("the metrics of artifacts and triggers could not be read", "cause", failure)
		}
		return families, err
	})
}

// gauges is one metric. The names of its labels are in order.
type gauges struct {
	*model.MetricFamily
	labels []string
}

func newGauges(name, help string, labels ...string) gauges {
	return gauges{&model.MetricFamily{Name: &name, Help: &help, Type: model.MetricType_GAUGE.Enum()}, labels}
}

func (g gauges) add(value float64, labels ...string) {
	metric := &model.Metric{Gauge: &model.Gauge{Value: &value}, Label: make([]*model.LabelPair, len(labels))}
	for i := range labels {
		metric.Label[i] = &model.LabelPair{Name: &g.labels[i], Value: &labels[i]}
	}
	g.Metric = append(g.Metric, metric)
}

func (m *Monitor) artifactMetrics() []gauges {
	late := newGauges("ledger_partitions_late", "Partitions that are missing and past due, for each artifact with a due.", "artifact", "owner")
	landed := newGauges("ledger_last_landed_timestamp_seconds", "When a version last landed, for each artifact with a due.", "artifact")
	for _, name := range slices.Sorted(maps.Keys(m.artifacts)) {
		s := m.artifacts[name]
		if s.artifact.Retired || s.artifact.Due() == "" {
			continue
		}
		late.add(float64(s.late.Count), name, s.artifact.Owner)
		if !s.lastLanded.IsZero() {
			landed.add(float64(s.lastLanded.UnixMilli())/1000, name)
		}
	}
	return []gauges{late, landed}
}

func (m *Monitor) triggerMetrics(view index.View) []gauges {
	runs := newGauges("ledger_trigger_runs", "Runs by trigger and state.", "state", "trigger")
	oldest := newGauges("ledger_trigger_oldest_waiting_seconds", "Time since the cause of a trigger's oldest waiting run; 0 if none waits.", "trigger")
	unmended := newGauges("ledger_trigger_unmended_failures", "Failed runs that nothing has mended since.", "trigger")
	noWorker := newGauges("ledger_trigger_no_worker", "1 while a trigger has runs that could start, and no worker starts one.", "trigger")
	for _, name := range slices.Sorted(maps.Keys(m.triggers)) {
		s := m.triggers[name]
		for _, state := range events.RunStates {
			runs.add(float64(s.line.Counts.Of(state)), string(state), name)
		}
		var waited, idle float64
		if !s.line.Oldest.IsZero() {
			waited = max(view.Now().Sub(s.line.Oldest).Seconds(), 0)
		}
		if s.line.HasNoWorker(view.Now()) {
			idle = 1
		}
		oldest.add(waited, name)
		noWorker.add(idle, name)
		unmended.add(float64(s.unmended(events.ConcernFailed).Count), name)
	}
	return []gauges{runs, oldest, unmended, noWorker}
}
