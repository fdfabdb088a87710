package impact_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
)

var benchmarkDevices = flag.Int("devices", 1000, "how many devices the benchmark's pipeline has, each with 1,000 days")

// BenchmarkPlan times plans over HTTP, on a million inputs and a million outputs that a trigger has built from them.
func BenchmarkPlan(b *testing.B) {
	p := build(b, ledgertest.StartWith(b, daemon.Config{NoProjector: true}), 1000, *benchmarkDevices)
	c := p.Client()
	for _, plan := range p.plans() {
		b.Run(plan.name, func(b *testing.B) {
			for p.t = b; b.Loop(); {
				p.check(c, plan)
			}
		})
	}
	added := 0
	for _, from := range []string{"", `,"from":"always"`} {
		b.Run(map[bool]string{true: "keys.add with its impact", false: "keys.add without"}[from == ""], func(b *testing.B) {
			for ; b.Loop(); added++ {
				p.Post(fmt.Sprintf(`{"type":"keys.add","set":"devices","keys":["new%d"]%s}`, added, from))
			}
		})
	}
}
