package applyfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

func TestPartsOnlyWhereTheDifferencesExceedABatch(t *testing.T) {
	c := ledgertest.StartWith(t, daemon.Config{NoProjector: true}).Client()
	apply := func(owner string, wantParts int) {
		t.Helper()
		var text strings.Builder
		for i := range 1100 {
			fmt.Fprintf(&text, "---\nartifacts: {a%d: {keys: {}}}\n", i)
		}
		fmt.Fprintf(&text, "---\nartifacts: {last: {keys: {}, owner: %s}}\ntriggers: {t: {output: last, inputs: [{artifact: a0}]}}", owner)
		plan := must.Get(NewPlan(t.Context(), c, must.Get(parse(text.String())), Options{}))
		if plan.Parts() != wantParts || plan.Impact.Partial != (wantParts > 1) {
			t.Fatalf("%d parts and the impact %+v, want %d parts", plan.Parts(), plan.Impact, wantParts)
		}
		if err := plan.Apply(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	apply("growth", 2)
	apply("finance", 1)
	apply("finance", 0)
}

func TestAPlanThatHasBeenOvertakenWritesNothing(t *testing.T) {
	s := ledgertest.StartWith(t, daemon.Config{NoProjector: true})
	plan := must.Get(NewPlan(t.Context(), s.Client(), must.Get(parse("sets: {s: [a]}\nartifacts: {a: {keys: {date: day}}}")), Options{}))
	position := s.Post(`{"type":"declare","artifact":"a","keys":{"month":"month"}}`).Position
	if err := plan.Apply(t.Context()); err == nil || !strings.Contains(err.Error(), "nothing was written") || !strings.Contains(err.Error(), "f:2: ") {
		t.Errorf("got %v", err)
	}
	if head := must.Get(s.Client().Head(t.Context(), "")); head.Position != position {
		t.Errorf("the ledger has moved from %d to %d", position, head.Position)
	}
}
