package lake

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
)

// watch returns once the first pass is done. told gives the notes and errors so far.
func (w *world) watch(options SyncOptions, every time.Duration) (watcher *Watcher, told func() string) {
	watcher = w.syncer(options).Watcher()
	ctx, cancel := context.WithCancel(context.Background())
	var mutex sync.Mutex
	var notes []string
	var running sync.WaitGroup
	running.Go(func() {
		err := watcher.Run(ctx, every, func(report Report, _ bool, err error) {
			mutex.Lock()
			defer mutex.Unlock()
			if notes = append(append(notes, "pass"), report.Notes...); err != nil {
				notes = append(notes, err.Error())
			}
		})
		if err != nil {
			w.Error(err)
		}
	})
	w.Cleanup(func() { cancel(); running.Wait() })
	told = func() string {
		mutex.Lock()
		defer mutex.Unlock()
		return strings.Join(notes, "\n")
	}
	ledgertest.Eventually(w, "the first pass", func() bool { return told() != "" })
	return watcher, told
}

// await waits for as many events as want has, and checks them in any order.
func (w *world) await(want ...string) {
	w.Helper()
	var got []string
	ledgertest.Eventually(w, strings.Join(want, " "), func() bool {
		got = append(got, w.news()...)
		return len(got) >= len(want)
	})
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Fatalf("got the events %q, want %q", got, want)
	}
}

func TestHintsCauseAListingOfTheirFolder(t *testing.T) {
	w := newS3World(t, ledgertest.Start(t).Client())
	w.write("k=a/0", "k=b/0", "k=c/0")
	watcher, told := w.watch(SyncOptions{Settle: 10 * time.Millisecond}, time.Hour)
	w.expect("~a ~b ~c")

	w.write("k=a/1", "k=unhinted/0")
	w.put("k=d/0", "settles by being seen twice", -time.Hour)
	for _, name := range []string{"k=a/1", "k=d/0", "k=a/1", "k=b/never-written", "_SUCCESS", "../elsewhere/k=a/0"} {
		watcher.Hint(w.uri(name))
	}
	w.await("+a", "+d")

	// A hint outlives a failed listing.
	var denied atomic.Bool
	w.s3.Intercept(func(out http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Get("prefix") == "t/k=c/" && !denied.Swap(true) {
			out.WriteHeader(http.StatusForbidden)
		} else {
			next.ServeHTTP(out, r)
		}
	})
	w.write("k=c/1")
	watcher.Hint(w.uri("k=c/1"))
	if w.await("+c"); !strings.Contains(told(), "AccessDenied") {
		t.Errorf("told only of %q", told())
	}

	// A deletion takes a listing of the whole table, which also finds what no hint named.
	w.remove("k=b/")
	watcher.Hint(w.uri("k=b/0"))
	w.await("+unhinted", "-b")
}

func TestWatchOutlastsADeleteBeforeAWrite(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	_, told := w.watch(SyncOptions{GoneAfter: time.Hour}, 5*time.Millisecond)
	w.expectNote([]string{told()}, "has no folder such as")
	// Each file is moved into place, so that no pass sees it half written.
	arrive := func(folder string) {
		w.write("_incoming/" + folder + "/0")
		must.Do(os.Rename(filepath.Join(w.location, "_incoming", folder), filepath.Join(w.location, folder)))
	}
	for _, k := range []string{"a", "b", "c"} {
		arrive("k=" + k)
		w.await("+" + k)
	}
	w.remove("k=a")
	arrive("other=x")
	arrive("k=d")
	w.await("+d")
	arrive("k=a")
	w.await("+a")
	w.expectNote([]string{told()}, "other=x: key k is not among the fields")
}

func TestWatchFollowsATablesLog(t *testing.T) {
	w := newS3World(t, ledgertest.Start(t).Client())
	w.commit(0, deltaHeader("one"), added("a", "k=a/0"))
	watcher, _ := w.watch(plain, time.Hour)
	w.expect("~a")
	w.write("k=uncommitted/0")
	watcher.Hint(w.uri("k=uncommitted/0"))
	w.commit(1, added("b", "k=b/0"))
	watcher.Hint(w.uri("_delta_log/00000000000000000001.json"))
	w.await("+b")
}
