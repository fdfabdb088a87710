package writer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/test/must"
)

// stepTimers gives the timers one step, and reports whether they have more to do now. A crash loses the step's outcome.
func (s *simulation) stepTimers(crashes bool) (more bool) {
	outcomes := must.Get(s.timers.Step(s.index.Current, s.now().Time))
	if crashes {
		s.crash()
		return true
	}
	s.turn(func(g *Group) error { return g.RecordTimers(outcomes) })
	alarm, ever := s.timers.Alarm()
	return len(outcomes) > 0 || ever && !alarm.After(s.now().Time)
}

// keepTime lets the timers and the triggers do all that is due.
func (s *simulation) keepTime() {
	for s.stepTimers(false) {
	}
	s.catchUp()
}

var (
	berlin       = must.Get(time.LoadLocation("Europe/Berlin"))
	timedRegions = []string{"us", "eu"}
)

// TestRandomDeadlines takes hourly and daily deadlines, a trigger on lateness, one on ended windows and one that
// stops waiting across each day of a clock change, through crashes and outages. Its model uses only package time.
func TestRandomDeadlines(t *testing.T) {
	seen := map[string]int{}
	for seed := range *simulations / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, uint64(seed))
			s.seen = seen
			start := []time.Time{time.Date(2026, 10, 23, 0, 0, 0, 0, berlin), time.Date(2027, 3, 26, 0, 0, 0, 0, berlin)}[seed%2]
			s.clock = start.Add(time.Minute)
			zoned := fmt.Sprintf(`"timezone":"Europe/Berlin","start":%q`, start.Format(time.DateOnly))
			s.do(`{"type":"declare","artifact":"raw","keys":{"hour":{"kind":"hour","due":"45m",`+zoned+`},"region":{"kind":"static","keys":["us","eu"]}}}`,
				`{"type":"declare","artifact":"rates","keys":{"date":{"kind":"day","due":"7h",`+zoned+`}}}`,
				`{"type":"declare","artifact":"total","keys":{"date":{"kind":"day",`+zoned+`}}}`,
				`{"type":"trigger.set","trigger":"page","on":"late","inputs":[{"artifact":"raw","where":{"region":["eu"]}}]}`,
				`{"type":"trigger.set","trigger":"fetch","on":"ended","output":"rates"}`,
				`{"type":"trigger.set","trigger":"sum","output":"total","inputs":[{"artifact":"raw","wait_until":"due"}]}`)
			for s.clock.Before(start.AddDate(0, 0, 4)) {
				s.stepInTime(start)
			}
			s.keepTime()
			s.checkDeadlines(start)
		})
	}
	for _, what := range []string{"late", "caught_up", "trigger.tick", "timers.checkpoint", "on time", "logged together", "landed before it was logged", "stopped waiting"} {
		if seen[what] < *simulations/8 {
			t.Errorf("%q came up only %d times", what, seen[what])
		}
	}
}

func (s *simulation) stepInTime(start time.Time) {
	switch n := s.random.IntN(100); {
	case n < 45:
		hour := s.clock.Truncate(time.Hour).Add(-time.Duration(pick(s.random, []int{0, 0, 1, 1, 2, 5})) * time.Hour)
		if kind := pick(s.random, []string{"publish", "publish", "publish", "waive"}); !hour.Before(start) {
			reason := map[string]string{"waive": `,"reason":"lost"`}[kind]
			s.send(parseAll(fmt.Sprintf(`{"type":%q,"artifact":"raw","partitions":{"hour":%q,"region":%q}%s}`,
				kind, hour.Format(time.RFC3339), pick(s.random, timedRegions), reason))[0])
		}
	case n < 62:
		s.clock = s.clock.Add(time.Duration(s.random.IntN(70)) * time.Minute)
	case n < 63:
		s.crash()
		s.clock = s.clock.Add(time.Duration(s.random.IntN(30)) * time.Hour)
	case n < 66:
		s.stepTimers(true)
	case n < 68:
		s.crashing = true
		s.consume()
		s.crash()
	case n < 69:
		s.do(fmt.Sprintf(`{"type":"trigger.set","trigger":"fetch","on":"ended","output":"rates","attempts":%d}`, 1+s.random.IntN(9)))
	case n < 85:
		s.stepTimers(false)
	default:
		s.consume()
	}
}

// timedLog is a history by window, each named by its start in seconds.
type timedLog struct {
	// settled has the first publish or waiver of each hour and region.
	settled        map[string]*events.Event
	late, caughtUp map[string][]*events.Event
	runs           map[string][]*events.Run
}

func slotName(of string, start time.Time) string { return fmt.Sprint(of, " ", start.Unix()) }

func (s *simulation) readTimedLog() timedLog {
	l := timedLog{map[string]*events.Event{}, map[string][]*events.Event{}, map[string][]*events.Event{}, map[string][]*events.Run{}}
	for _, event := range s.history {
		switch name := slotName(event.Artifact, event.Window.Start); event.Type {
		case events.KindPublish, events.KindWaive:
			if slot := slotName(event.Partitions.Get("region"), event.Window.Start); event.Artifact == "raw" && l.settled[slot] == nil {
				l.settled[slot] = event
			}
		case events.KindLate:
			l.late[name] = append(l.late[name], event)
		case events.KindCaughtUp:
			l.caughtUp[name] = append(l.caughtUp[name], event)
		case events.KindRunCreate:
			for _, key := range event.State.Partitions {
				name := slotName(event.Trigger, key[0].Window.Start)
				l.runs[name] = append(l.runs[name], event.State)
			}
			if event.State.State == events.Failed {
				s.t.Fatalf("%s", event.State.Error)
			}
		default:
		}
	}
	return l
}

// lacking counts the regions of an hour that no event which passes a test has settled.
func (l timedLog) lacking(hour time.Time, passes func(*events.Event) bool) (count int64) {
	for _, region := range timedRegions {
		if event := l.settled[slotName(region, hour)]; event == nil || !passes(event) {
			count++
		}
	}
	return count
}

func (s *simulation) checkDeadlines(start time.Time) {
	l, end := s.readTimedLog(), s.clock.Add(-time.Second)
	for hour := start; hour.Add(105 * time.Minute).Before(end); hour = hour.Add(time.Hour) {
		s.checkHour(l, hour)
	}
	for day := start; day.AddDate(0, 0, 1).Before(end); day = day.AddDate(0, 0, 1) {
		next := day.AddDate(0, 0, 1)
		if runs := l.runs[slotName("fetch", day)]; len(runs) != 1 || runs[0].Time.Before(next) {
			s.t.Fatalf("%s has the runs %+v on its end", day, runs)
		}
		due := time.Date(next.Year(), next.Month(), next.Day(), 7, 0, 0, 0, berlin)
		if late := l.late[slotName("rates", day)]; due.Before(end) && (len(late) != 1 || !late[0].Deadline.Due.Equal(due)) {
			s.t.Fatalf("%s, due at %s, has the late events %+v", day, due, late)
		}
		if next.Add(45 * time.Minute).Before(end) {
			s.checkTotal(l, day, next)
		}
	}
}

func (s *simulation) checkHour(l timedLog, hour time.Time) {
	due, late, caughtUp := hour.Add(105*time.Minute), l.late[slotName("raw", hour)], l.caughtUp[slotName("raw", hour)]
	pages := l.runs[slotName("page", hour)]
	count := l.lacking(hour, func(e *events.Event) bool { return e.Time.Before(due) })
	if s.count("on time", count == 0); count == 0 {
		if len(late)+len(caughtUp)+len(pages) > 0 {
			s.t.Fatalf("%s was on time, and has %v %v %v", hour, late, caughtUp, pages)
		}
		return
	}
	if len(late) != 1 || late[0].Deadline.Count != count || !late[0].Deadline.Due.Equal(due) || late[0].Time.Before(due) {
		s.t.Fatalf("%s lacked %d at its deadline, and has the late events %+v", hour, count, late)
	}
	before := func(other *events.Event) func(*events.Event) bool {
		return func(e *events.Event) bool { return e.Position < other.Position }
	}
	s.count("logged together", late[0].Deadline.More)
	s.count("landed before it was logged", l.lacking(hour, before(late[0])) == 0)
	if whole := l.lacking(hour, func(*events.Event) bool { return true }) == 0; !whole && len(caughtUp) > 0 ||
		whole && (len(caughtUp) != 1 || caughtUp[0].Position < late[0].Position || l.lacking(hour, before(caughtUp[0])) > 0) {
		s.t.Fatalf("%s is whole: %v, and has the caught_up events %+v", hour, whole, caughtUp)
	}
	wanted := 0
	if eu := l.settled[slotName("eu", hour)]; eu == nil || eu.Position > late[0].Position {
		wanted = 1
	}
	if len(pages) != wanted {
		s.t.Fatalf("%s has paged %d times, want %d", hour, len(pages), wanted)
	}
}

// checkTotal wants no run while a gap is not late, no two on the same inputs for one deadline, and one on every landing in the end.
func (s *simulation) checkTotal(l timedLog, day, next time.Time) {
	var lastLanding uint64
	for _, event := range s.history {
		if event.Landed() && !event.Window.Start.Before(day) && event.Window.Start.Before(next) {
			lastLanding = event.Position
		}
	}
	runs := l.runs[slotName("sum", day)]
	for _, run := range runs {
		for hour := day; hour.Before(next); hour = hour.Add(time.Hour) {
			if l.lacking(hour, func(e *events.Event) bool { return e.Position <= run.Position }) > 0 && hour.Add(105*time.Minute).After(run.Time) {
				s.t.Fatalf("%s ran at %s, before %s was late", day, run.Time, hour)
			}
		}
		s.count("stopped waiting", run.Cause == events.KindLate)
	}
	byDeadline := slices.DeleteFunc(slices.Clone(runs), func(run *events.Run) bool { return run.Cause != events.KindLate })
	if (lastLanding == 0) != (len(runs) == 0) || len(runs) > 0 && runs[len(runs)-1].Position < lastLanding || len(byDeadline) > 1 {
		s.t.Fatalf("%s last had a landing at %d, and has the runs %+v", day, lastLanding, runs)
	}
}
