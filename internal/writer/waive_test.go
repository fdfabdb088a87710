package writer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
	"github.com/partledger/partledger/triggers"
)

const augustDays = `"date":{"kind":"day","start":"2026-08-01","end":"2026-08-08"}`

// about is a request of a kind for a day of August, and perhaps a region.
func about(kind, artifact string, day int, region ...string) string {
	request := fmt.Sprintf(`{"type":%q,"artifact":%q,"partitions":{"date":"2026-08-%02d"`, kind, artifact, day)
	for _, name := range region {
		request += fmt.Sprintf(`,"region":%q`, name)
	}
	if kind == "waive" {
		return request + `},"reason":"lost"}`
	}
	return request + "}}"
}

// waivedIn lists the days of August that are waived in an artifact.
func (s *simulation) waivedIn(artifact string) (days []int) {
	view := s.index.Current()
	s.check(view.Waived(view.FindArtifact(artifact), nil, nil, false, func(_ []byte, key partition.Key, _ uint64) bool {
		days = append(days, key[0].Window.Start.Day())
		return true
	}))
	return days
}

// expect sends requests, and checks the runs that they make, with a crash to have them evaluated twice.
func (s *simulation) expect(want string, requests ...string) {
	s.t.Helper()
	s.catchUp()
	position := s.index.Head().Position
	s.withoutCatchingUp(requests...)
	made := s.index.Head().Position
	s.crash()
	s.catchUp()
	if got := strings.ReplaceAll(strings.Join(s.runsMade(position), ", "), "date=2026-08-0", ""); got != want || s.index.Head().Position != made {
		s.t.Fatalf("%v made the runs %q, want %q; evaluating again added %d events", requests, got, want, s.index.Head().Position-made)
	}
}

// lastInputs describes what the newest run reads of each input.
func (s *simulation) lastInputs() (text string) {
	var last *events.Event
	for _, event := range s.history {
		if event.Type == events.KindRunCreate {
			last = event
		}
	}
	inputs := must.Get(triggers.At(s.index.Current()).InputsOf(last.State))
	for i, input := range inputs.List() {
		text += " " + input.Artifact + ":"
		s.check(inputs.Versions(i, 0, func(v *events.Version) bool { text += " " + v.Partitions.String(); return true }))
		s.check(inputs.Waived(i, func(key partition.Key) bool { text += " waived " + key.String(); return true }))
	}
	return strings.ReplaceAll(text[1:], "date=2026-08-0", "")
}

func TestWaiversFlowDownstream(t *testing.T) {
	s := newScript(t,
		`{"type":"declare","artifact":"raw","keys":{`+augustDays+`,"region":{"kind":"static","keys":["us","eu"]}}}`,
		`{"type":"declare","artifact":"daily","keys":{`+augustDays+`}}`,
		`{"type":"declare","artifact":"copy","keys":{`+augustDays+`}}`,
		`{"type":"trigger.set","trigger":"sum","output":"daily","inputs":[{"artifact":"raw"}]}`,
		`{"type":"trigger.set","trigger":"notify","inputs":[{"artifact":"daily"}]}`)
	waived := func(artifact string, want ...int) {
		t.Helper()
		if got := s.waivedIn(artifact); !slices.Equal(got, want) {
			t.Fatalf("%s has the waived days %v, want %v", artifact, got, want)
		}
	}
	s.expect("sum 1", about("publish", "raw", 1, "us"), about("waive", "raw", 1, "eu"))
	if got := s.lastInputs(); got != "raw: 1 region=us waived 1 region=eu" {
		t.Errorf("the run reads %s", got)
	}
	s.expect("sum 1", about("publish", "raw", 1, "eu"))
	waived("raw")

	s.expect("", about("waive", "raw", 2, "us"), about("waive", "raw", 2, "eu"), about("waive", "raw", 3, "us"), about("waive", "raw", 3, "eu"))
	waived("daily", 2, 3)
	if verdict := s.send(parseAll(about("unwaive", "daily", 2))[0]); !strings.Contains(verdict.Reason, "unwaive that input") {
		t.Errorf("unwaiving what the ledger has waived: %+v", verdict)
	}
	// A trigger that is set later passes them on too.
	s.expect("", `{"type":"trigger.set","trigger":"mirror","output":"copy","inputs":[{"artifact":"daily"}]}`)
	waived("copy", 2, 3)
	s.expect("", about("unwaive", "raw", 2, "eu"))
	waived("copy", 3)
	s.expect("sum 3", about("publish", "raw", 3, "us"))
	waived("copy")

	// Without eu, all that is left of day 2 is waived.
	s.expect("", `{"type":"declare","artifact":"raw","amend":true,"keys":{`+augustDays+`,"region":{"kind":"static","keys":["us",{"key":"eu","until":"2026-08-02"}]}}}`)
	waived("copy", 2)
}

func TestAChainStepsOverItsWaivedWindows(t *testing.T) {
	s := newScript(t,
		`{"type":"declare","artifact":"raw","keys":{`+augustDays+`}}`,
		`{"type":"declare","artifact":"balance","keys":{`+augustDays+`}}`,
		`{"type":"trigger.set","trigger":"roll","output":"balance","inputs":[{"artifact":"raw"},{"artifact":"balance","mapping":{"kind":"time_window","offset":-1}}]}`)
	s.expect("roll 1", about("publish", "raw", 1), about("waive", "raw", 2), about("publish", "raw", 3), about("publish", "raw", 4), about("publish", "raw", 5))
	s.expect("roll 2", about("publish", "balance", 1))
	if got := s.lastInputs(); got != "raw: waived 2 balance: 1" {
		t.Errorf("the day that carries forward reads %s", got)
	}
	s.expect("roll 4", about("waive", "balance", 3), about("publish", "balance", 2))
	s.expect("roll 5", about("waive", "balance", 4))
	if got := s.lastInputs(); got != "raw: 5 balance: 2" {
		t.Errorf("the day after two waived ones reads %s", got)
	}
	s.expect("roll 5", about("publish", "balance", 2))
	s.expect("roll 3", about("unwaive", "balance", 3))
}

func TestWaiversAndRetirementAreRefusedWithTheirCause(t *testing.T) {
	s := newScript(t,
		`{"type":"declare","artifact":"raw","keys":{`+augustDays+`}}`, about("publish", "raw", 1),
		`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"raw"}]}`)
	const retire, revive = `{"type":"artifact.retire","artifact":"raw"}`, `{"type":"artifact.revive","artifact":"raw"}`
	for _, step := range []struct{ request, want string }{
		{about("waive", "raw", 1), "rejected waive raw: the partition has the live version"},
		{about("waive", "raw", 9), "rejected waive raw: that is not one of its partitions: key date: 2026-08-09 is after the last window"},
		{about("waive", "raw", 2, "us"), "rejected waive raw: that is not one of its partitions: unknown key"},
		{about("waive", "none", 2), "rejected artifact none: nothing has been declared"},
		{about("waive", "raw", 2), "applied"},
		{about("waive", "raw", 2), "unchanged"},
		{about("unwaive", "raw", 3), "unchanged"},
		{retire, "rejected artifact.retire raw: the trigger t uses it"},
		{`{"type":"trigger.remove","trigger":"t"}`, "applied"},
		{retire, "applied"},
		{retire, "unchanged"},
		{about("publish", "raw", 3), "rejected publish: raw is retired"},
		{`{"type":"trigger.set","trigger":"t","inputs":[{"artifact":"raw"}]}`, "rejected trigger t: raw is retired"},
		{revive, "applied"},
		{`{"type":"declare","artifact":"raw","keys":{` + augustDays + `}}`, "unchanged"},
		{about("publish", "raw", 3), "landed"},
	} {
		if v := s.send(parseAll(step.request)[0]); !strings.HasPrefix(string(v.Status)+" "+v.Reason, step.want) {
			t.Errorf("%s: %s %s, want %s", step.request, v.Status, v.Reason, step.want)
		}
	}
}
