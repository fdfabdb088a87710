package lake

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/partledger/partledger/client"
	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/server/daemon"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/must"
	"github.com/partledger/partledger/partition"
)

var (
	plain   = SyncOptions{}
	patient = SyncOptions{Settle: time.Hour, GoneAfter: 10 * time.Hour}
)

func TestSyncFollowsFolders(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0", "k=a/sub/1", "k=a/.0.crc", "k=b/0", "k=c%3A d+e/0", "k=NULL/0", "k=/0", "k=f/_SUCCESS", "_SUCCESS")
		if report := w.sync(SyncOptions{DryRun: true}, ""); report.New != 3 {
			w.Errorf("the plan is %+v", report)
		}
		report := w.sync(plain, "~a ~b ~c: d+e")
		w.expectNote(report.Notes, "null partition, as a key cannot be null: 2")
		versions := w.versions()
		if a := versions[0]; !maps.Equal(a.Attrs, map[string]string{"files": "2", "bytes": "52"}) || a.Digest == "" || versions[2].URI != w.uri("k=c%3A d+e") {
			w.Errorf("got %+v", versions)
		}
		w.write("k=a/_SUCCESS")
		w.sync(plain, "")

		w.write("k=a/2", "k=d/0")
		w.sync(plain, "+a +d")
		w.remove("k=a/2")
		if w.sync(plain, "+a"); w.versions()[0].Digest != versions[0].Digest {
			w.Error("files that changed back have another fingerprint")
		}
		w.put("k=b/0", strings.Repeat("x", 26), longAgo/2)
		w.sync(plain, "+b")

		w.remove("k=a/")
		if report := w.sync(plain, "-a -a -a"); report.Gone != 1 || report.Unchanged != 3 {
			w.Errorf("got %+v", report)
		}
		w.write("k=a/0")
		w.sync(plain, "+a")
	})
}

func TestWritesUnderWayAreLeftForLater(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0", "k=b/0", "k=b/1", "k=c/0", "k=d/0", "k=e/0")
		w.sync(patient, "~a ~b ~c ~d ~e")

		// A young file, a removal that no file dates, and unfinished output of any age.
		w.put("k=a/1", "x", time.Minute)
		w.remove("k=b/1", "k=d/0")
		w.write("k=c/1", "k=c/_temporary/0/2", "k=d/.spark-staging-1/0", "k=f/0", "k=f/1._COPYING_")
		if report := w.sync(patient, ""); report.Waiting != 5 {
			w.Errorf("got %+v", report)
		}
		w.remove("k=c/_temporary/", "k=d/.spark-staging-1/", "k=f/1._COPYING_")
		w.write("k=d/0")
		w.sync(plain, "+a +b +c +d +f")

		// A job above the partitions holds up all landings while it writes, then
		// only those that it is bound for and all deletions, and at last nothing.
		w.write("k=g/0", "k=h/0")
		w.remove("k=e/")
		w.put("_temporary/0/task/k=g/1", "x", time.Minute)
		w.sync(patient, "")
		w.put("_temporary/0/task/k=g/1", "x", 2*time.Hour)
		w.sync(patient, "+h")
		w.put("_temporary/0/task/k=g/1", "x", 11*time.Hour)
		w.sync(patient, "+g -e")
	})
}

func TestSingleSyncWaitsOutTheSettling(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0")
		w.put("k=b/0", "from a clock that is ahead", -time.Hour)
		w.put("k=c/0", "x", -time.Hour)
		options := SyncOptions{Settle: 20 * time.Millisecond, OnWait: func(int, time.Duration) { w.put("k=c/1", "x", -time.Hour) }}
		report := must.Get(w.syncer(options).Sync(w.Context()))
		if w.expect("~a ~b"); report.New != 2 || report.Waiting != 1 {
			w.Errorf("got %+v", report)
		}
	})
}

func TestMarker(t *testing.T) {
	inBothStores(t, func(w *world) {
		marked := SyncOptions{Marker: "_SUCCESS"}
		w.write("k=a/0", "k=a/_SUCCESS", "k=b/0", "k=b/sub/_SUCCESS", "k=empty/_SUCCESS")
		w.sync(marked, "~a ~empty")
		w.remove("k=a/_SUCCESS")
		w.write("k=a/1", "k=b/_SUCCESS")
		w.sync(marked, "+b")
		w.write("k=a/_SUCCESS")
		w.sync(marked, "+a")
	})
}

func TestProducersKeepTheirVersions(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0", "k=b/0", "k=c/0", "k=d/0", "k=e/0", "k=f/0", "k=g/0")
		w.publish("a", w.uri("k=a/0"))
		w.publish("b", strings.NewReplacer("s3:", "s3a:", "file://", "").Replace(w.uri("k=b"))+"/")
		w.publish("c", w.uri("")+"-other/k=c")
		w.sync(plain, "+a +b +c ~c ~d ~e ~f ~g")

		// Neither a correction elsewhere nor a withdrawal is undone while the files stay as they are.
		w.publish("d", "s3://elsewhere/d")
		must.Get(w.client.Delete(w.Context(), w.artifact, w.versions()[4].ID, "bad load"))
		w.expectNote(w.sync(plain, "+d -e").Notes, "someone deleted their versions: 1")
		w.write("k=e/0", "k=f/1")
		w.publish("f", w.uri("k=f"))
		w.put("k=a/1", "written after the publish", -time.Minute)
		w.sync(plain, "+f +a +e")

		// A producer's version goes only where it would come back and name nothing.
		w.remove("k=a/", "k=b/")
		w.expectNote(w.sync(plain, "-a -a").Notes, "their producers published them: 1")
	})
}

func TestSyncAfterImport(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0")
		w.sync(plain, "~a")
		w.write("k=b/0", "k=c%20/0", "k=d/0")
		must.Get(w.importAll(Options{Exclude: [][]string{{"k=a"}}}))
		w.expect("~b ~c  ~d")
		w.remove("k=d/")
		w.sync(plain, "~b ~c  -d")
		w.write("k=b/1")
		w.sync(plain, "+b")
	})
}

func TestMassDeletionAsks(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	w.write("k=a/0", "k=b/0", "k=c/0", "k=x1/0", "k=x2/0")
	w.sync(SyncOptions{Options: Options{Fire: true}}, "+a +b +c +x1 +x2")
	w.remove("k=x1")
	w.write("k=x2/1", "k=x3/0")
	w.sync(SyncOptions{Options: Options{Exclude: [][]string{{"k=x*"}}}}, "")

	w.remove("k=a", "k=b", "k=x2", "k=x3")
	w.expectNote(w.sync(plain, "").Notes, "4 of 5 partitions are gone")
	w.syncFails(SyncOptions{Confirm: func(gone, live int) error { return fmt.Errorf("no to %d of %d", gone, live) }}, "no to 4 of 5")
	w.sync(SyncOptions{Confirm: confirmed}, "-a -b -x1 -x2")
	w.remove("k=c")
	w.syncFails(SyncOptions{Confirm: confirmed}, "has no folder such as")
}

func TestSyncChecksEverythingFirst(t *testing.T) {
	w := newWorld(t, ledgertest.Start(t).Client())
	w.declare(partition.Schema{"date": {Kind: partition.Day}})
	w.write("date=2026-08-01/0", "date=2026-08-02/0", "date=soon/0")
	w.syncFails(plain, `date=soon: key date: "soon"`)
	w.remove("date=soon")
	w.write("date=20260802/0")
	w.syncFails(plain, "date=2026-08-02 is also in")

	w = newWorld(t, w.client)
	w.declare(partition.Schema{"k": {Kind: partition.Static, Keys: []string{"us"}}})
	w.write("k=us/0", "k=mars/0")
	w.syncFails(plain, `k=mars: key k: "mars"`)
}

func TestSyncOfOnePartitionsFolder(t *testing.T) {
	inBothStores(t, func(w *world) {
		w.write("k=a/0", "k=b/0")
		w.sync(plain, "~a ~b")
		w.write("k=b/1")
		root := w.location
		w.location += "/k=b"
		w.sync(plain, "+b")
		w.location = root
		w.sync(plain, "")
	})
}

func TestBrokenListingsDeleteNothing(t *testing.T) {
	w := newS3World(t, ledgertest.Start(t).Client())
	w.write("k=a/0", "k=a/1", "k=b/0", "k=b/1", "k=c/0", "k=d/0")
	w.sync(plain, "~a ~b ~c ~d")
	// spoil answers the second page of the table's listing, as often as told.
	spoil := func(times int32, answer func(http.ResponseWriter, *httptest.ResponseRecorder)) {
		var spoiled atomic.Int32
		w.s3.Intercept(func(out http.ResponseWriter, r *http.Request, next http.Handler) {
			if query := r.URL.Query(); query.Get("prefix") != "t/" || query.Get("continuation-token")+query.Get("start-after") == "" || spoiled.Add(1) > times {
				next.ServeHTTP(out, r)
				return
			}
			page := httptest.NewRecorder()
			next.ServeHTTP(page, r)
			answer(out, page)
		})
	}
	answer := func(status int, contentType, body string) func(http.ResponseWriter, *httptest.ResponseRecorder) {
		return func(out http.ResponseWriter, _ *httptest.ResponseRecorder) {
			out.Header().Set("Content-Type", contentType)
			out.WriteHeader(status)
			_, _ = out.Write([]byte(body))
		}
	}
	cutShort := func(out http.ResponseWriter, page *httptest.ResponseRecorder) {
		_, _ = out.Write(page.Body.Bytes()[:page.Body.Len()/2])
	}
	options := SyncOptions{Settle: time.Hour, Confirm: confirmed}
	for _, passing := range []func(http.ResponseWriter, *httptest.ResponseRecorder){cutShort, answer(503, "application/xml", "<Error><Code>SlowDown</Code></Error>")} {
		if spoil(1, passing); w.sync(options, "").Unchanged != 4 {
			t.Error("the listing was not finished")
		}
	}
	spoil(99, cutShort)
	w.syncFails(options, "list s3://lake/t: ")
	spoil(99, answer(403, "application/xml", "<Error><Code>AccessDenied</Code><Message>Access Denied.</Message></Error>"))
	w.syncFails(options, "Access Denied (AccessDenied); check AWS_ACCESS_KEY_ID")
	spoil(99, answer(200, "text/html", "<html>Sign in</html>"))
	w.syncFails(options, "a web page")
	// A listing that ends early and says nothing is caught by a second look at what it lacks.
	spoil(99, answer(200, "application/xml", "<ListBucketResult></ListBucketResult>"))
	w.sync(options, "")
}

// intercepted returns a client whose batches first go through a function, which may refuse them.
func intercepted(t *testing.T, server *ledgertest.Server, onBatch func() error) *client.Client {
	proxy := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(server.URL)))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && onBatch() != nil {
			http.Error(w, "cut off", http.StatusTeapot)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return must.Get(client.New(client.Config{URLs: []string{front.URL}}))
}

func TestSyncThatIsOvertakenAddsNothing(t *testing.T) {
	server := ledgertest.Start(t)
	w := newWorld(t, server.Client())
	w.write("k=a/0", "k=b/0", "k=c/0")
	w.sync(plain, "~a ~b ~c")
	w.write("k=a/1", "k=b/1", "k=d/0")
	// Between this sync's plan and its writing, a producer publishes, and another sync records newer files.
	slow := *w
	slow.client = intercepted(t, server, sync.OnceValue(func() error {
		w.publish("a", w.uri("k=a"))
		w.write("k=b/2")
		_, err := w.syncer(plain).Sync(t.Context())
		return err
	}))
	report := must.Get(slow.syncer(plain).Sync(t.Context()))
	if w.expect("+a +b +d"); report.Unchanged != 4 || report.Waiting != 0 || w.versions()[1].Attrs["files"] != "3" {
		t.Errorf("got %+v and %+v", report, w.versions())
	}
}

func TestFirstSyncThatIsCutOffStaysQuiet(t *testing.T) {
	server := ledgertest.Start(t)
	w := newWorld(t, server.Client())
	const folders = events.MaxBatchRequests + 5
	w.location = writeTree(t, folders)
	cutOff, batches := *w, 0
	cutOff.client = intercepted(t, server, func() error {
		if batches++; batches > 1 {
			return errors.New("killed")
		}
		return nil
	})
	if report, err := cutOff.syncer(plain).Sync(t.Context()); err == nil || report.New == 0 {
		t.Fatalf("got %+v, %v", report, err)
	}
	must.Get(w.syncer(plain).Sync(t.Context()))
	if news := w.news(); len(news) != folders || len(w.live()) != folders || slices.ContainsFunc(news, func(event string) bool { return event[0] != '~' }) {
		t.Errorf("%d events, ending in %q", len(news), news[len(news)-3:])
	}
}

// Whatever happens to the files, syncs that run at once leave the ledger equal to the lake, with one version for each change.
func TestConcurrentSyncsMatchTheLake(t *testing.T) {
	w, random := newWorld(t, ledgertest.Start(t).Client()), rand.New(rand.NewPCG(17, 4))
	w.write("k=z/0")
	w.sync(plain, "~z")
	files := map[string]map[int]int{"z": {0: 0}}
	for round := 1; round <= 25; round++ {
		before := map[string]map[int]int{}
		for k, versions := range files {
			before[k] = maps.Clone(versions)
		}
		for range random.IntN(5) {
			k, file := string(rune('a'+random.IntN(5))), random.IntN(2)
			if name := fmt.Sprintf("k=%s/%d", k, file); random.IntN(2) == 0 {
				w.put(name, strings.Repeat("x", round), longAgo)
				if files[k] == nil {
					files[k] = map[int]int{}
				}
				files[k][file] = round
			} else if _, there := files[k][file]; there {
				w.remove(name)
				delete(files[k], file)
			}
		}
		maps.DeleteFunc(files, func(_ string, versions map[int]int) bool { return len(versions) == 0 })
		var syncs sync.WaitGroup
		for range 3 {
			syncs.Go(func() {
				if _, err := w.syncer(SyncOptions{Confirm: confirmed}).Sync(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		syncs.Wait()
		var want []string
		for k := range files {
			if !maps.Equal(files[k], before[k]) {
				want = append(want, "+"+k)
			}
		}
		landed := slices.DeleteFunc(w.news(), func(event string) bool { return event[0] == '-' })
		if !slices.Equal(slices.Sorted(slices.Values(landed)), slices.Sorted(slices.Values(want))) || !slices.Equal(w.live(), slices.Sorted(maps.Keys(files))) {
			t.Fatalf("round %d: got %q and %q live, want %q and %v", round, landed, w.live(), want, files)
		}
	}
}

func TestSyncWithoutTheRightToDelete(t *testing.T) {
	server := ledgertest.StartWith(t, daemon.Config{AdminToken: "the-lake-tests-admin-secret"})
	server.Token = must.Get(server.Client().CreateToken(t.Context(), events.AccessToken{Name: "sync", Role: events.RoleWrite})).Secret
	w := newWorld(t, server.Client())
	w.write("k=a/0", "k=b/0")
	w.sync(plain, "~a ~b")
	w.remove("k=a")
	w.write("k=c/0")
	if _, err := w.syncer(plain).Sync(t.Context()); !errors.Is(err, events.ErrForbidden) || !strings.Contains(err.Error(), "gone from the lake") {
		t.Errorf("got %v", err)
	}
	w.expect("+c")
}
