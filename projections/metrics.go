package projections

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	activeMetric   = prometheus.NewDesc("ledger_projector_active", "1 while this projector keeps the views, 0 while it stands by.", nil, nil)
	restartsMetric = prometheus.NewDesc("ledger_projector_restarts_total", "Times that a failure sent the projector back to its checkpoints.", nil, nil)
	positionMetric = prometheus.NewDesc("ledger_projector_position", "The last event that a view shows.", []string{"view"}, nil)
	lagMetric      = prometheus.NewDesc("ledger_projector_lag_events", "Events in the log that a view does not show yet.", []string{"view"}, nil)
)

// collector asks for the log's end at each scrape: a projector that is behind
// has not read that far.
type collector struct{ projector *Projector }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{activeMetric, restartsMetric, positionMetric, lagMetric} {
		out <- metric
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	p := c.projector
	out <- prometheus.MustNewConstMetric(restartsMetric, prometheus.CounterValue, float64(p.restarts.Load()))
	if !p.active.Load() {
		out <- prometheus.MustNewConstMetric(activeMetric, prometheus.GaugeValue, 0)
		return
	}
	out <- prometheus.MustNewConstMetric(activeMetric, prometheus.GaugeValue, 1)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	end, err := p.config.Log.End(ctx)
	for _, view := range Views {
		position := p.Position(view)
		out <- prometheus.MustNewConstMetric(positionMetric, prometheus.GaugeValue, float64(position), string(view))
		if err == nil {
			out <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, float64(max(end.Position, position)-position), string(view))
		}
	}
}
