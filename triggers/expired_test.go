package triggers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func TestExpiryRestatesNothing(t *testing.T) {
	for _, optional := range []bool{false, true} {
		t.Run(fmt.Sprint("optional ", optional), func(t *testing.T) {
			s := start(t)
			s.declare("raw", `{"day":{"kind":"day","start":"2025-08-30","end":"2025-09-01","keep":"90d"}}`)
			s.declare("config", `{}`)
			s.declare("monthly", `{"month":{"kind":"month","start":"2025-08","end":"2025-09"}}`)
			older := s.publish("raw", "day=2025-08-30")
			newer := s.publish("raw", "day=2025-08-30")
			s.publish("raw", "day=2025-08-31")
			s.set("monthly", fmt.Sprintf(`"output":"monthly","inputs":[{"artifact":"raw","optional":%t},{"artifact":"config"}]`, optional))
			s.set("notify", `"inputs":[{"artifact":"raw"}]`)
			s.publish("config", "")
			s.build("monthly")
			s.publish("child", "", parent(newer))

			for _, version := range []events.Verdict{newer, older} {
				s.delete(version)
				s.nothingToClaim("monthly")
				s.nothingToClaim("notify")
				s.hasStale("monthly")
				s.hasStale("child")
				s.hasMissing("raw", "")
			}

			s.publish("raw", "day=2025-08-31")
			s.nothingToClaim("monthly")
			s.hasStale("monthly", "monthly month=2025-08")
			if reason := get[events.Explanation](s, "/v1/triggers/monthly/explain?p.month=2025-08").Reason; !strings.Contains(reason, "has expired") {
				t.Errorf("the reason is %q", reason)
			}
			s.publish("raw", "day=2025-08-30")
			s.builds("monthly", "month=2025-08", "day=2025-08-30", "day=2025-08-31", "")
			s.hasStale("monthly")
			s.hasStale("child", "child")
		})
	}
}
