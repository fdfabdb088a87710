//go:build slow

package audit_test

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/projections"
)

func TestAForgedKVEntryIsNamed(t *testing.T) {
	s := start(t, daemon.Config{})
	s.publish("raw", "01", "old")
	js := must.Get(jetstream.New(s.NATSAsServer()))
	open := func(view projections.View) jetstream.KeyValue {
		return must.Get(js.KeyValue(t.Context(), view.Name("ledger")))
	}
	s.awaitViews()
	old := must.Get(open(projections.Latest).Get(t.Context(), "raw.2026-08-01")).Value()
	s.publish("raw", "01", "new")
	for i, c := range []struct {
		view      projections.View
		key, want string
		value     []byte
	}{
		{projections.Latest, "raw.2026-08-01", "differs from the log, which last sets it at position 2", old},
		{projections.Latest, "raw.2026-08-01", "is missing", nil},
		{projections.Latest, "raw.2026-08-09", "comes from no event", old},
		{projections.Schemas, "raw", "differs from the log", []byte("not even JSON\n")},
	} {
		s.awaitViews()
		s.run("audit", "verify", "--nats", s.NATSURL)
		if c.value == nil {
			must.Do(open(c.view).Delete(t.Context(), c.key))
		} else {
			must.Get(open(c.view).Put(t.Context(), c.key, c.value))
		}
		want := fmt.Sprintf("key %s of %s %s", c.key, c.view.Name("ledger"), c.want)
		s.refuses(want, "audit", "verify")
		// It is seen just as well once the view's checkpoint has moved past it.
		s.publish(fmt.Sprint("other", i), "01", "v")
		s.awaitViews()
		s.refuses(want, "audit", "verify", "--nats", s.NATSURL)
		s.run("audit", "verify", "--skip-views")
		must.Do(s.Projector.Discard(t.Context(), c.view, false))
	}
}
