package writer

import (
	"context"
	"sync"

	"github.com/partledger/partledger/events"
)

// MaxWaitingJobs bounds the requests and batches that wait for the writer.
const MaxWaitingJobs = 4096

// Past that limit there is room for ReservedJobs more, from actors that have fewer than fewJobs waiting.
const (
	ReservedJobs = 1024
	fewJobs      = 4
)

var errFull = events.Busy("the writer is at its limit of %s waiting writes; try again shortly", events.FormatCount(MaxWaitingJobs))

// job is work that waits for the writer's turn.
type job struct {
	ctx   context.Context
	actor string
	work  func(*Group) error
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

// pop returns the next job, or nil.
func (q *jobQueue) pop() *job {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.count == 0 {
		return nil
	}
	actor := q.turns[0]
	own := q.byActor[actor]
	j := own[0]
	own[0], q.turns, q.count = nil, q.turns[1:], q.count-1
	if len(own) == 1 {
		delete(q.byActor, actor)
	} else {
		q.byActor[actor], q.turns = own[1:], append(q.turns, actor)
	}
	return j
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
