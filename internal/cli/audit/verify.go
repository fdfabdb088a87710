package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/backup"
	"github.com/partledger/partledger/internal/cli/textfile"
	"github.com/partledger/partledger/internal/nats/bucket"
)

const mendIndex = "stop it and delete its index folder to have that rebuilt"

// Verification is an audit of a running ledger.
type Verification struct {
	Client      *client.Client
	Checkpoints Checkpoints
	// OpenView, if set, reads the KV views in place of the server.
	OpenView func(context.Context, bucket.View) (*bucket.Bucket, error)
	// SkipViews is for a ledger that runs no projector.
	SkipViews bool
	Progress  Progress
}

// Run reads the views, then the log, then the server's answers as of the log's
// end. In that order the log accounts for all that was seen, while writes go on.
func (v Verification) Run(ctx context.Context) (report Report, err error) {
	start, err := v.Client.Head(ctx, client.Now)
	if err != nil {
		return report, err
	}
	c, history := newComparison(start.Position), &textfile.Spool{Memory: spoolMemory}
	defer c.close()
	defer history.Close()

	views, err := v.readViews(ctx, c)
	if err != nil {
		return report, err
	}
	head, err := v.readLog(ctx, start, &replay{comparison: c, history: history, artifacts: map[string]bool{}, waived: map[string][]string{}})
	if err != nil {
		return report, err
	}
	q := &serverCheck{comparison: c, client: v.Client, progress: v.Progress, query: client.Query{AsOf: client.AtPosition(head.Position), PageSize: events.MaxLimit}}
	asking, ctx := errgroup.WithContext(ctx)
	asking.Go(func() error { return q.checkHistory(ctx, history, head.Position) })
	asking.Go(func() error { return q.askState(ctx) })
	if err := asking.Wait(); err != nil {
		return report, err
	}
	report = newReport(events.Head{}, head)
	report.Checkpoints, report.Answers, report.Views = len(v.Checkpoints.pins), q.answers, views
	return report, judge(c, head.Position, views)
}

// readViews reports in the order of [bucket.Views].
func (v Verification) readViews(ctx context.Context, c *comparison) (reports []ViewReport, err error) {
	if v.SkipViews {
		return nil, nil
	}
	for i, view := range bucket.Views {
		err := v.withView(ctx, view, func(b *bucket.Bucket) error {
			report, t := ViewReport{Bucket: b.Name, Position: b.Position}, table(i)
			err := b.Scan(ctx, func(entry bucket.Entry) error {
				from := fromView
				if entry.Late {
					from = fromViewLate
				}
				c.note(from, t, []byte(entry.Key), entry.Value, 0)
				if entry.Value != nil {
					if report.Keys++; report.Keys%1000 == 0 {
						v.Progress.tell("read "+b.Name, uint64(report.Keys), 0)
					}
				}
				return nil
			})
			reports = append(reports, report)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func (v Verification) withView(ctx context.Context, view bucket.View, use func(*bucket.Bucket) error) error {
	if v.OpenView != nil {
		b, err := v.OpenView(ctx, view)
		if err != nil {
			return err
		}
		return use(b)
	}
	body, err := v.Client.OpenView(ctx, string(view))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	b, err := bucket.Decode(body)
	if err != nil {
		return err
	}
	return use(b)
}

// readLog verifies and replays the log, which must pass through the head that the server gave before.
func (v Verification) readLog(ctx context.Context, start events.Head, replay *replay) (events.Head, error) {
	body, err := v.Client.OpenLog(ctx)
	if err != nil {
		return start, err
	}
	defer func() { _ = body.Close() }()
	r, err := backup.NewReader(body)
	if err != nil {
		return start, err
	}
	if r.After.Position > 0 {
		return start, differs("the server's log starts after position %d", r.After.Position)
	}
	pins, err := newPins(start, v.Checkpoints, r.After, r.Head)
	if err != nil {
		return start, err
	}
	err = r.Read(backup.Visitor{Commits: func(commits []*events.Commit) error {
		for _, commit := range commits {
			if err := pins.pass(commit.Head); err != nil {
				return err
			}
			for _, event := range commit.Events {
				replay.apply(event)
			}
		}
		v.Progress.tell("replay", commits[len(commits)-1].Head.Position, r.Head.Position)
		return nil
	}})
	if errors.Is(err, backup.ErrDamaged) {
		return start, differs("the server's log%s", strings.TrimPrefix(err.Error(), backup.ErrDamaged.Error()))
	}
	return r.Head, err
}

// finding is one key that differs.
type finding struct {
	position uint64
	key      string
	text     string
}

var tableNouns = [tables]string{"partition", "schema of", "artifact", "key", "trigger", "run", "waiver of", "time zone"}

// judge reports the difference with the lowest position, and counts the others.
func judge(c *comparison, position uint64, views []ViewReport) error {
	var checkpoints [tables]uint64
	var viewOf [tables]*ViewReport
	for i, report := range views {
		if report.Position > position {
			return differs("%s claims position %d, and the log ends at %d; run `projector rebuild %s`", report.Bucket, report.Position, position, bucket.Views[i])
		}
		checkpoints[i], viewOf[i] = report.Position, &views[i]
	}
	var first finding
	count := 0
	found := func(state *keyState, key, format string, args ...any) {
		if count++; count == 1 || cmp.Or(cmp.Compare(state.position, first.position), cmp.Compare(key, first.key)) < 0 {
			first = finding{state.position, key, fmt.Sprintf(format, args...)}
		}
	}
	err := c.eachKey(checkpoints, func(t table, key string, state *keyState) {
		if state.answered != state.logged {
			found(state, key, "%s %s, as of position %d: the server's answer %s; %s", tableNouns[t], key, position, state.fault(state.answered), mendIndex)
		}
		if view := viewOf[t]; view != nil && !state.viewIsRight() {
			found(state, key, "key %s of %s %s; run `projector rebuild %s`", key, view.Bucket, state.fault(state.viewed), bucket.Views[t])
		}
	})
	switch {
	case err != nil || count == 0:
		return err
	case count == 1:
		return differs("%s", first.text)
	}
	return differs("%s (the first of %d differences)", first.text, count)
}

// fault says how a view's or the server's value differs from the log's.
func (s *keyState) fault(claim sum) string {
	switch {
	case s.position == 0:
		return "comes from no event of the log"
	case claim == 0:
		return fmt.Sprintf("is missing; the log last sets it at position %d", s.position)
	case s.logged == 0:
		return fmt.Sprintf("is there, though the log removes it at position %d", s.position)
	}
	return fmt.Sprintf("differs from the log, which last sets it at position %d", s.position)
}
