package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/nats/streamfile"
	"github.com/partledger/partledger/internal/retry"
)

const (
	// DefaultRest is the least time between two passes of a [Scrubber].
	DefaultRest = 10 * time.Second
	// After each file the scrubber pauses for this many times as long as the file
	// took, so it has a twentieth of one processor, or of a disk that is slow or busy.
	pausePerWork = 19
	// maxPause keeps one stall from putting off the rest of a pass for minutes.
	maxPause = 2 * time.Second
	// After a pass it rests for this many times as long as the pass took, so on average it has half a percent.
	restPerPass = 9
)

// Finding is damage in one part of a data folder.
type Finding struct {
	Part  Part
	Cause error
}

func (f *Finding) Error() string { return f.Cause.Error() }

// Scrubber reads a running server's data folder from disk, over and over.
type Scrubber struct {
	folder Folder
	index  *index.Index
	rest   time.Duration
	// suspicion receives when a reader of the log has had trouble.
	suspicion <-chan struct{}

	damaged  *prometheus.GaugeVec
	finished prometheus.Gauge
}

// NewScrubber returns a scrubber that rests for at least rest between passes,
// unless suspicion receives a value. It registers the metrics of damage.
func (f Folder) NewScrubber(ix *index.Index, rest time.Duration, suspicion <-chan struct{}, registerer prometheus.Registerer) *Scrubber {
	register := promauto.With(registerer)
	s := &Scrubber{
		folder: f, index: ix, rest: rest, suspicion: suspicion,
		damaged: register.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ledger_damaged", Help: "1 while a part of this server's data folder is damaged and not yet mended."}, []string{"part"}),
		finished: register.NewGauge(prometheus.GaugeOpts{
			Name: "ledger_scrub_finished_timestamp_seconds", Help: "When this server last read its whole data folder and found it sound."}),
	}
	mended := register.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ledger_mended_timestamp_seconds", Help: "When this server last mended a part of its data folder; 0 if never."}, []string{"part"})
	for _, part := range slices.AppendSeq([]Part{Log, Index}, maps.Keys(f.Companions)) {
		s.damaged.WithLabelValues(string(part)).Set(0)
		mended.WithLabelValues(string(part)).Set(float64(max(f.Mended(part).Unix(), 0)))
	}
	return s
}

// NoteCut takes NATS's word that it is cutting a damaged block short, which leaves nothing
// to be found on the disk. It returns nil for the log, whose chain shows any cut.
func (f Folder) NoteCut(stream string, cause error) error {
	for part, companion := range f.Companions {
		if companion.Name == stream {
			return errors.Join(damageTo(part, companion)(cause), f.Suspect(part, cause))
		}
	}
	return nil
}

// Run returns the first damage that it finds, that a read of the index meets, or with
// which cut ends, as given by [Folder.NoteCut]. It returns nil once ctx ends.
func (s *Scrubber) Run(ctx, cut context.Context) *Finding {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.index.Damage(), stop)()
	defer context.AfterFunc(cut, stop)()
	var finding *Finding
	for finding == nil && ctx.Err() == nil {
		began := time.Now()
		err := s.pass(ctx)
		switch {
		case err == nil:
			s.finished.SetToCurrentTime()
		case errors.As(err, &finding) || ctx.Err() != nil:
			continue
		default:
			s.folder.Logger.Warn("the data folder could not be scrubbed; trying again later", "cause", err)
		}
		select {
		case <-time.After(max(s.rest, restPerPass*time.Since(began))):
		case <-s.suspicion:
		case <-ctx.Done():
		}
	}
	errors.As(context.Cause(cut), &finding)
	if cause := context.Cause(s.index.Damage()); cause != nil {
		finding = &Finding{Index, cause}
	}
	if finding != nil {
		s.damaged.WithLabelValues(string(finding.Part)).Set(1)
	}
	return finding
}

func (s *Scrubber) pass(ctx context.Context) error {
	if s.folder.Log != nil {
		if err := s.scrubLog(ctx); err != nil {
			return err
		}
	}
	if err := s.scrubIndex(ctx); err != nil {
		return err
	}
	for part, stream := range s.folder.Companions {
		if err := scrubCompanion(ctx, part, stream); err != nil {
			return err
		}
	}
	return nil
}

func damageTo(part Part, stream streamfile.Stream) func(error) error {
	return func(cause error) error {
		return &Finding{part, fmt.Errorf("stream %s is damaged: %w", stream.Name, cause)}
	}
}

func scrubCompanion(ctx context.Context, part Part, stream streamfile.Stream) error {
	numbers, err := stream.Blocks()
	for _, number := range append(numbers, streamfile.Spare) {
		err := checkFile(ctx, stream.Path(number), damageTo(part, stream), func(content []byte) error {
			stored := stream.Decode(number, content)
			if underWay := number != streamfile.Spare && number == slices.Max(numbers) && stored.Unfinished(); stored.Damaged && !underWay {
				return errChecksum
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return err
}

// scrubLog reads up to the index's head. NATS may be writing whatever lies beyond it.
func (s *Scrubber) scrubLog(ctx context.Context) error {
	head, log := s.index.Head(), s.folder.Log
	numbers, err := log.Blocks()
	if err != nil {
		return err
	}
	found := func(cause error) error { return &Finding{Log, fmt.Errorf("the log is damaged: %w", cause)} }
	var c chain
	for _, number := range numbers {
		if c.commits == head.Commits {
			break
		}
		err := checkFile(ctx, log.Path(number), found, func(content []byte) error {
			stored := log.Decode(number, content)
			for _, message := range stored.Messages[:stored.Intact] {
				if err := c.add(message); err != nil || c.commits == head.Commits {
					return err
				}
			}
			if stored.Damaged {
				return fmt.Errorf("a checksum fails after commit %d", c.commits)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if c.hash != head.Hash {
		return found(fmt.Errorf("its files end at commit %d, without the index's commit %d", c.commits, head.Commits))
	}
	return nil
}

func (s *Scrubber) scrubIndex(ctx context.Context) error {
	paths, err := s.index.Tables()
	found := func(cause error) error { return &Finding{Index, fmt.Errorf("%w: %w", index.ErrDamaged, cause)} }
	for _, path := range paths {
		if err := checkFile(ctx, path, found, index.CheckTable); err != nil {
			return err
		}
	}
	return err
}

// checkFile passes any damage to found, and otherwise pauses. It skips a file that has been removed.
func checkFile(ctx context.Context, path string, found func(error) error, check func([]byte) error) error {
	began := time.Now()
	content, err := readFromDisk(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil:
		err = check(content)
	case !isBadSector(err):
		return err
	}
	if err != nil {
		return found(fmt.Errorf("%s: %w", path, err))
	}
	return retry.Sleep(ctx, min(pausePerWork*time.Since(began), maxPause))
}
