package ledger

import (
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

type metrics struct {
	verdicts                                 map[events.Status]prometheus.Counter
	commitSeconds, commitEvents, commitBytes prometheus.Histogram
}

func newMetrics(l *Ledger) *metrics {
	register := promauto.With(l.Registerer)
	histogram := func(name, help string, first, factor float64, buckets int) prometheus.Histogram {
		return register.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(first, factor, buckets)})
	}
	m := &metrics{
		verdicts:      map[events.Status]prometheus.Counter{},
		commitSeconds: histogram("ledger_commit_seconds", "Time to make a group of events durable.", 0.0001, 2, 17),
		commitEvents:  histogram("ledger_commit_events", "Events stored together.", 1, 2, 13),
		commitBytes:   histogram("ledger_commit_bytes", "Bytes stored together.", 256, 4, 8),
	}
	verdicts := register.NewCounterVec(prometheus.CounterOpts{Name: "ledger_verdicts_total", Help: "Requests answered by this server."}, []string{"status"})
	for _, status := range []events.Status{events.Landed, events.Flagged, events.Applied, events.Unchanged, events.Rejected} {
		m.verdicts[status] = verdicts.WithLabelValues(string(status))
	}
	register.NewGaugeFunc(prometheus.GaugeOpts{Name: "ledger_position", Help: "The last position in this server's index."},
		func() float64 { return float64(l.Index.Head().Position) })
	register.NewGaugeFunc(prometheus.GaugeOpts{Name: "ledger_writer", Help: "1 on the server that is the writer."}, func() float64 {
		if l.Writer() == nil {
			return 0
		}
		return 1
	})
	register.NewGaugeFunc(prometheus.GaugeOpts{Name: "ledger_clock_skew_seconds", Help: "How far this machine's clock is ahead of the ledger's time, while that does not follow it."},
		func() float64 { return l.clock.Skew().Seconds() })
	l.registerTriggerMetrics(register)
	return m
}

func (l *Ledger) registerTriggerMetrics(register promauto.Factory) {
	register.NewGaugeFunc(prometheus.GaugeOpts{Name: "ledger_trigger_lag_events", Help: "Events that triggers have yet to see; 0 except on the writer."}, func() float64 {
		if w := l.Writer(); w != nil {
			cursor := w.Cursor()
			return float64(l.Index.Head().Position - cursor)
		}
		return 0
	})
	for _, state := range events.RunStates {
		options := prometheus.GaugeOpts{Name: "ledger_runs", Help: "Runs by state.", ConstLabels: prometheus.Labels{"state": string(state)}}
		register.NewGaugeFunc(options, func() float64 {
			counts, err := l.Index.Current().RunCounts(index.AllRuns)
			if err != nil {
				return math.NaN()
			}
			return float64(counts.Of(state))
		})
	}
}

func (m *metrics) count(verdicts []events.Verdict) {
	for i := range verdicts {
		m.verdicts[verdicts[i].Status].Inc()
	}
}

func (m *metrics) committed(events, bytes int, took time.Duration) {
	m.commitSeconds.Observe(took.Seconds())
	m.commitEvents.Observe(float64(events))
	m.commitBytes.Observe(float64(bytes))
}
