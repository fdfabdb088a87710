//go:build slow && linux

package limits_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestMissingRanges(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	for _, count := range pastLimit(5_000_000) {
		artifact := fmt.Sprint("a", count)
		c.declareSeconds(artifact, count)
		c.refuses(fmt.Sprintf("%d partitions are missing, and the limit of --ranges is 5000000", count), "missing", artifact, "--ranges")
		c.succeeds("3600", "missing", artifact, "--ranges", "-p", "at=2001-01-01T00:00:00..2001-01-01T00:59:59")
	}
}

func TestWaitHasNoLimit(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	c.declareSeconds("a", 100_000_000)
	c.refuses("still lacks 100000000 of the selected partitions", "wait", "a", "--timeout", "2s")
}

func TestWaivedPartitions(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	for _, count := range pastLimit(100_000) {
		artifact := fmt.Sprint("a", count)
		c.declareSeconds(artifact, count)
		c.refuses("limit of 100,000 partitions to waive", "waive", artifact, "--reason", "lost", "--yes")
	}
}

func TestCompletions(t *testing.T) {
	t.Parallel()
	const limit = 1000
	c := newTerminal(t)
	made := 0
	for _, count := range append([]int{limit}, pastLimit(limit)...) {
		for made < count {
			var batch strings.Builder
			for end := min(made+1000, count); made < end; made++ {
				fmt.Fprintf(&batch, `{"type":"keys.add","set":"s%06d","keys":["k"]}`+"\n", made)
			}
			if status, answer := c.do(t, whole("POST /v1/events/batch", batch.String())); status != 200 {
				t.Fatalf("%d %.200s", status, answer)
			}
		}
		// On a busy machine completion gives up early, with fewer names.
		var offered []string
		for try := 0; try < 30 && len(offered) < limit; try++ {
			offered = nil
			for line := range strings.Lines(c.succeeds("", "__complete", "keys", "list", "s")) {
				if strings.HasPrefix(line, "s") {
					offered = append(offered, line)
				}
			}
		}
		if len(offered) != limit || offered[limit-1] != "s000999\n" {
			t.Errorf("%d of %d names are offered", len(offered), count)
		}
	}
}
