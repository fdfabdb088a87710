package api

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
	"github.com/partledger/partledger/internal/server/quota"
)

func newCall(t *testing.T, s *Server, holder quota.Holder) *call {
	return &call{server: s, holder: holder, request: httptest.NewRequestWithContext(t.Context(), "GET", "/", nil)}
}

func TestHeavyReadsQueueThenAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, user := &Server{Config: Config{Closing: t.Context()}, quotas: newQuotas()}, quota.Holder{Sole: true}
		var working *call
		for range MaxHeavyReads {
			if working = newCall(t, s, user); working.awaitTurn(t.Context()) != nil {
				t.Fatal("a read within the limit was refused")
			}
		}
		outcomes := make(chan error)
		for range MaxQueuedReads {
			go func() { outcomes <- newCall(t, s, user).awaitTurn(t.Context()) }()
		}
		synctest.Wait()
		for late, i := newCall(t, s, user), 0; i < 100*MaxQueuedReads; i++ {
			if err := late.awaitTurn(t.Context()); !errors.Is(err, events.ErrBusy) {
				t.Fatalf("past the queue: %v", err)
			}
		}
		if working.release(); <-outcomes != nil {
			t.Error("a freed turn went to nobody")
		}
		for range MaxQueuedReads - 1 {
			if err := <-outcomes; !errors.Is(err, events.ErrUnavailable) {
				t.Fatalf("after waiting in vain: %v", err)
			}
		}
	})
}

func TestAFloodOfHeavyReadsIsOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, working := &Server{Config: Config{Closing: t.Context()}, quotas: newQuotas()}, make(chan *call, 4*MaxQueuedReads)
		read := func(holder quota.Holder) {
			if c := newCall(t, s, holder); c.awaitTurn(t.Context()) == nil {
				working <- c
			}
		}
		for _, name := range []string{"flood", "deluge"} {
			for range MaxQueuedReads {
				go read(quota.Holder{Name: name})
			}
			synctest.Wait()
		}
		first := <-working
		for len(working) > 0 {
			<-working
		}
		go read(quota.Holder{Name: "ops", Admin: true})
		admin := <-working
		admin.release()
		go read(quota.Holder{Name: "bystander"})
		synctest.Wait()
		first.release()
		if next := <-working; admin.holder.Name != "ops" || next.holder.Name != "bystander" {
			t.Errorf("the spare turn went to %s, and the first freed one to %s", admin.holder.Name, next.holder.Name)
		}
	})
}

func TestALongLookupQueuesAndStopsWhenItsClientLeaves(t *testing.T) {
	s := &Server{Config: Config{Closing: t.Context()}, quotas: newQuotas()}
	c := newCall(t, s, quota.Holder{})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	unqueued, queued := 0, 0
	err := c.readLightly(ctx, index.View{}, func(view index.View) error {
		for {
			if err := view.Step(); err != nil {
				return err
			}
			if c.held.turn == nil {
				unqueued++
			} else if queued++; queued == 1000 {
				leave()
			}
		}
	})
	if !errors.Is(err, context.Canceled) || unqueued != lightSteps || queued != 1000 {
		t.Errorf("%d steps without a turn and %d with one ended in %v", unqueued, queued, err)
	}
}
