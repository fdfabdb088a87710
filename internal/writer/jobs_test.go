package writer

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/partledger/partledger/internal/test/must"
)

// queueOf has a job for each word. A capital letter is a large batch of that actor, and "!" makes it atomic.
func queueOf(jobs string) *jobQueue {
	q := newJobQueue()
	for _, word := range strings.Fields(jobs) {
		actor := strings.ToLower(word[:1])
		must.Do(q.push(&job{actor: actor, large: actor != word[:1], atomic: strings.HasSuffix(word, "!")}))
	}
	return q
}

// takeGroup returns the actors of the next group. As in the writer, a large batch or an atomic job fills one.
func takeGroup(q *jobQueue) (actors string) {
	first := q.pop(nil)
	for j := first; j != nil; j = q.pop(first) {
		q.note(j, 0)
		if actors += j.actor; j.large || j.atomic {
			break
		}
	}
	return actors
}

func TestAllSmallWritesGoBetweenTwoLargeBatches(t *testing.T) {
	for jobs, want := range map[string]string{
		"A A A b b b c": "a bcbb a a",
		"b b A A C C":   "bb a c a c",
		"b a! a! b b":   "bbb a a",
		"a A b b":       "aba b",
	} {
		var groups []string
		for q := queueOf(jobs); q.len() > 0; {
			groups = append(groups, takeGroup(q))
		}
		if got := strings.Join(groups, " "); got != want {
			t.Errorf("%s: got the groups %s, want %s", jobs, got, want)
		}
	}
}

func TestALargeRequestMakesItsSendersNextWaitLikeABatch(t *testing.T) {
	q := queueOf("a a a b b")
	q.note(q.pop(nil), largeEventBytes)
	if got := takeGroup(q) + " " + takeGroup(q) + " " + takeGroup(q); got != "bb a a" {
		t.Errorf("got the groups %s", got)
	}
}

func TestLargeBatchesRestOnlyWhileOthersWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const took = 20 * time.Millisecond
		q := queueOf("A a A A A A")
		expect := func(want string) {
			t.Helper()
			if got := takeGroup(q); got != want {
				t.Fatalf("got the group %q, want %q", got, want)
			}
		}
		expect("a")
		q.restAfter(took)
		expect("aa")
		q.restAfter(took)
		must.Do(q.push(&job{actor: "b"}))
		expect("a")
		expect("b")

		q.restAfter(took)
		must.Do(q.push(&job{actor: "b"}))
		expect("b")
		expect("")
		<-q.arrived
		began := time.Now()
		if <-q.arrived; time.Since(began) != took {
			t.Errorf("the rest took %v", time.Since(began))
		}
		expect("a")

		time.Sleep(othersActiveFor)
		q.restAfter(took)
		expect("a")
	})
}
