package timers

import (
	"slices"
	"sync"

	"github.com/partledger/partledger/events"
	"github.com/partledger/partledger/internal/index"
)

// changes is what the events since the last step mean for the timers.
type changes struct {
	names   []name
	sets    []string
	windows []*lateWindow
}

// inbox is all that the writer's goroutine shares with the timers'.
type inbox struct {
	mutex sync.Mutex
	changes
	// late holds the windows that have not caught up, by artifact and by start.
	late map[string]map[int64]*lateWindow
}

// Observe follows events that the index shows already, and reports whether they call for a step.
func (t *Timers) Observe(committed []*events.Event) (wake bool) {
	in := &t.inbox
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, event := range committed {
		switch event.Type {
		case events.KindPublish, events.KindWaive:
			for _, coord := range event.Partitions {
				if window := in.late[event.Artifact][coord.Window.Start.UnixMicro()]; window != nil && !window.touched {
					window.touched, in.windows = true, append(in.windows, window)
				}
			}
		case events.KindDeclare, events.KindArtifactRetire, events.KindArtifactRevive:
			in.names = append(in.names, name{artifact: event.Artifact})
		case events.KindTriggerSet, events.KindTriggerRemove:
			in.names = append(in.names, name{trigger: event.Trigger})
		case events.KindKeysAdd, events.KindKeysRemove:
			if len(in.late) > 0 && !slices.Contains(in.sets, event.Set) {
				in.sets = append(in.sets, event.Set)
			}
		case events.KindLate:
			// The last of its partitions may have landed since the deadline.
			in.windows = append(in.windows, in.watch(event.Artifact, event.Window.Start.UnixMicro()))
		default:
		}
	}
	return len(in.names)+len(in.sets)+len(in.windows) > 0
}

func (in *inbox) take() (taken changes) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	taken, in.changes = in.changes, changes{}
	for _, window := range taken.windows {
		window.touched = false
	}
	return taken
}

// watch has landings in a window reported. The caller holds the mutex.
func (in *inbox) watch(artifact string, start int64) *lateWindow {
	if in.late[artifact] == nil {
		in.late[artifact] = map[int64]*lateWindow{}
	}
	if in.late[artifact][start] == nil {
		in.late[artifact][start] = &lateWindow{artifact: artifact, start: start}
	}
	return in.late[artifact][start]
}

// watchAgain is watch for a window that the index lists. The next step checks it, on a view that has missed no landing.
func (in *inbox) watchAgain(artifact string, start int64) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.windows = append(in.windows, in.watch(artifact, start))
}

func (in *inbox) pending() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return len(in.windows) > 0
}

func (in *inbox) forget(window *lateWindow) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if delete(in.late[window.artifact], window.start); len(in.late[window.artifact]) == 0 {
		delete(in.late, window.artifact)
	}
}

// lateUnder returns the late windows of the artifacts that use any of some sets.
func (in *inbox) lateUnder(view index.View, sets []string) (found []*lateWindow) {
	if len(sets) == 0 {
		return nil
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for artifact, windows := range in.late {
		if slices.ContainsFunc(sets, view.FindArtifact(artifact).Uses) {
			for _, window := range windows {
				found = append(found, window)
			}
		}
	}
	return found
}
