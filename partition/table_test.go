package partition_test

import (
	"testing"

	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

func TestATableSplitsAPeriodThatHoldsTooManyWindows(t *testing.T) {
	for schema, want := range map[string]int{
		`{"at":{"kind":"interval","seconds":1,"start":"2020-01-15T10:00:00","end":"2020-01-15T11:00:00"}}`: 12,
		`{"at":{"kind":"hour","start":"2020-01-15","end":"2020-01-16"}}`:                                   12,
		`{"at":{"kind":"day","start":"2020-01-15","end":"2020-01-16"}}`:                                    1,
	} {
		space := defined(define(schema), "", partition.At(at("2021-01-01T00:00:00Z")))
		if table := must.Get(space.Table(partition.TableSpec{MaxColumns: 12, MaxRows: 1})); len(table.Columns) != want {
			t.Errorf("%s: %d columns, want %d", schema, len(table.Columns), want)
		}
	}
}
