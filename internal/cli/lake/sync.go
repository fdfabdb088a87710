package lake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/internal/cli/lake/table"
	"github.com/partledger/partledger/internal/retry"
	"github.com/partledger/partledger/partition"
)

// SyncOptions says when a sync takes a partition to be written, or gone.
type SyncOptions struct {
	Options
	// Marker is the name of the file that a finished folder holds, if there is one.
	Marker string
	// Settle is how long a folder must be left alone before it lands.
	Settle time.Duration
	// GoneAfter is how long a watched partition must be absent before it is
	// deleted, and how long a job's unfinished output counts as a sign of life.
	GoneAfter time.Duration
	DryRun    bool
	// Confirm is asked before more than half of the partitions are deleted. Without it they are left, and reported.
	Confirm func(gone, live int) error
	// OnChange, if set, is told of each change once it is made, or in a dry run planned.
	OnChange func(Change)
	// OnWait, if set, is told that a single sync is waiting for partitions to settle.
	OnWait func(partitions int, wait time.Duration)
}

// Action is what a sync does about a partition.
type Action string

// The actions.
const (
	New     Action = "new"
	Changed Action = "changed"
	Gone    Action = "gone"
)

// Change is one partition that differs between the lake and the ledger.
type Change struct {
	Action     Action        `json:"action"`
	Partitions partition.Key `json:"partitions"`
	URI        string        `json:"uri"`
	Files      int64         `json:"files"`
	Bytes      int64         `json:"bytes"`
	// Quiet is set where the change fires no trigger.
	Quiet bool `json:"quiet"`
}

// Report counts the partitions of a sync by what became of them.
type Report struct {
	New       int `json:"new"`
	Changed   int `json:"changed"`
	Gone      int `json:"gone"`
	Unchanged int `json:"unchanged"`
	// Waiting counts those left for later, and Quiet those of the new and changed that fired no trigger.
	Waiting int `json:"waiting"`
	Quiet   int `json:"quiet"`
	// Notes say what was passed over, and why.
	Notes []string `json:"-"`
}

// Syncer makes an artifact match one table. Any number may do so at once, as
// each of its publishes names the version that it expects to displace.
type Syncer struct {
	client   *client.Client
	options  SyncOptions
	location *location
	watching bool

	// mutex guards the rest. A pass holds it from the end of its listing.
	mutex sync.Mutex
	// started is set once the whole table has been adopted, and hasLog if it is a Delta or Iceberg table.
	started, hasLog bool
	// pending is by folder, and absentSince by the path of the partition's last version below the root, or else its key.
	pending     map[string]*pending
	absentSince map[string]time.Time
}

// pending is a folder that has changed, and has not landed yet.
type pending struct {
	// digest has been its fingerprint since the time since.
	digest table.Digest
	since  time.Time
	// adopted is set where the first sync saw these files, so that they fire nothing.
	adopted bool
	// due is when to look again. It is zero where only a change in the lake can help.
	due time.Time
}

// NewSyncer follows the table at a local path, a file:// URI or an s3:// URI.
func NewSyncer(c *client.Client, location string, options SyncOptions) (s *Syncer, err error) {
	if err := partition.CheckName("artifact", options.Artifact); err != nil {
		return nil, err
	}
	s = &Syncer{client: c, options: options, pending: map[string]*pending{}, absentSince: map[string]time.Time{}}
	if s.location, err = openLocation(location, &s.options.Options); err != nil {
		return nil, err
	}
	s.location.Marker = options.Marker
	return s, nil
}

// Sync makes one pass, waits for the folders that are settling, and makes another over those.
// After an error the report has what was done.
func (s *Syncer) Sync(ctx context.Context) (Report, error) {
	report, err := s.pass(ctx, nil)
	folders, last := map[string]bool{}, time.Time{}
	for folder, p := range s.pending {
		if !p.due.IsZero() {
			folders[folder], last = true, table.Later(last, p.due)
		}
	}
	if err != nil || len(folders) == 0 {
		return report, err
	}
	wait := max(last.Sub(s.location.Store.Now()), 0)
	if s.options.OnWait != nil {
		s.options.OnWait(len(folders), wait)
	}
	if err := retry.Sleep(ctx, wait); err != nil {
		return report, err
	}
	more, err := s.pass(ctx, folders)
	report.New, report.Changed, report.Quiet = report.New+more.New, report.Changed+more.Changed, report.Quiet+more.Quiet
	report.Unchanged, report.Waiting = report.Unchanged+more.Unchanged, report.Waiting-(more.New+more.Changed+more.Unchanged)
	return report, err
}

// pass compares some folders with the ledger, or with nil the whole table, and writes the differences.
func (s *Syncer) pass(ctx context.Context, folders map[string]bool) (Report, error) {
	p := &pass{Syncer: s, scope: folders, parts: map[fingerprint]*part{}}
	if err := p.list(ctx); err != nil {
		return Report{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := p.plan(ctx)
	if folders == nil {
		s.hasLog = p.snapshot != nil
	}
	if _, empty := errors.AsType[nothingFound](err); empty {
		// Whatever comes to an empty table is new. Folders that are empty have had their clocks started.
		if s.started = true; folders != nil {
			err = nil
		}
		return Report{}, err
	} else if err != nil {
		return Report{}, err
	}
	if err = p.write(ctx); err != nil {
		err = fmt.Errorf("%w\nsyncing again does only what is left", err)
	}
	return p.report, err
}
