package writer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/partledger/partledger/events"
)

// MaxWaitingJobs bounds the requests and batches that wait for the writer.
const MaxWaitingJobs = 4096

// Past that limit there is room for ReservedJobs more, from actors that have fewer than fewJobs waiting.
const (
	ReservedJobs = 1024
	fewJobs      = 4
)

// A large job holds the writer for long. So it joins no other actor's group and, while another
// has had a small write within othersActiveFor, the next waits for as long as it took.
const (
	largeBatch, largeEventBytes = 100, 16 << 10
	othersActiveFor             = time.Second
	longestRest                 = 100 * time.Millisecond
)

var errFull = events.Busy("the writer is at its limit of %s waiting writes; try again shortly", events.FormatCount(MaxWaitingJobs))

// job is work that waits for the writer's turn.
type job struct {
	ctx   context.Context
	actor string
	work  func(*Group) error
	// large is set for a batch of largeBatch requests, and for the job after one whose events had largeEventBytes.
	large bool
	// admitted is set for the ledger's own work, and for the rest of a batch, which are never refused.
	admitted bool
	// atomic gives the job a group to itself, which is thrown away if the job is refused.
	atomic bool
	// refusal is the work's own answer, held back until its group is stored.
	refusal error
	done    chan error
}

// jobQueue hands out the jobs of each actor in turn, so that one with many waiting holds up no other.
type jobQueue struct {
	// arrived is signalled after each push.
	arrived chan struct{}

	mutex   sync.Mutex
	byActor map[string][]*job
	// turns lists the actors that have a job waiting.
	turns []string
	count int

	// bulkActor sent the last large job, and othersSeen is when another last had a small write served.
	bulkActor  string
	othersSeen time.Time
	resting    bool
}

func newJobQueue() *jobQueue {
	return &jobQueue{arrived: make(chan struct{}, 1), byActor: map[string][]*job{}}
}

func (q *jobQueue) push(j *job) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	own := q.byActor[j.actor]
	if !j.admitted && (q.count >= MaxWaitingJobs && len(own) >= fewJobs || q.count >= MaxWaitingJobs+ReservedJobs) {
		return errFull
	}
	if len(own) == 0 {
		q.turns = append(q.turns, j.actor)
	}
	q.byActor[j.actor], q.count = append(own, j), q.count+1
	signal(q.arrived)
	return nil
}

// pop returns the next job that may join a group, or nil. first began the group, and is nil for a new one.
// An actor whose job may not join keeps its place, and so begins the next.
func (q *jobQueue) pop(first *job) *job {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	i := slices.IndexFunc(q.turns, func(actor string) bool {
		j := q.byActor[actor][0]
		if j.large && q.resting {
			return false
		}
		return first == nil || !j.atomic && (!j.large || actor == first.actor)
	})
	if i < 0 {
		return nil
	}
	actor := q.turns[i]
	own := q.byActor[actor]
	j := own[0]
	own[0], q.turns, q.count = nil, slices.Delete(q.turns, i, i+1), q.count-1
	if len(own) == 1 {
		delete(q.byActor, actor)
	} else {
		q.byActor[actor], q.turns = own[1:], append(q.turns, actor)
	}
	return j
}

// note learns from the size of a job's events what its actor is doing.
func (q *jobQueue) note(j *job, eventBytes int) {
	if j.actor == ledgerActor {
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if waiting := q.byActor[j.actor]; eventBytes >= largeEventBytes && len(waiting) > 0 {
		waiting[0].large = true
	}
	if j.large || eventBytes >= largeEventBytes {
		q.bulkActor = j.actor
	} else if j.actor != q.bulkActor {
		q.othersSeen = time.Now()
	}
}

// restAfter holds large jobs back after a group with one that took so long, if others are writing.
func (q *jobQueue) restAfter(took time.Duration) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.resting = time.Since(q.othersSeen) < othersActiveFor; q.resting {
		time.AfterFunc(min(took, longestRest), func() {
			q.mutex.Lock()
			defer q.mutex.Unlock()
			q.resting = false
			signal(q.arrived)
		})
	}
}

func (q *jobQueue) len() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.count
}

// signal wakes whoever waits on a channel with room for one, now or later.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
