package cli

import (
	"cmp"
	"sync"
)

// stages draws one progress bar after another. It is safe for concurrent use.
type stages struct {
	app    *app
	mutex  sync.Mutex
	stage  string
	bar    progress
	closed bool
}

func (a *app) stages() *stages { return &stages{app: a} }

// tell moves a stage's bar. With a total of 0, the bar shows only a count.
func (s *stages) tell(stage string, done, total uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return
	}
	if stage != s.stage {
		const unknown = -1
		s.bar.close()
		s.stage, s.bar = stage, s.app.progress(cmp.Or(int(total), unknown), stage)
	}
	s.bar.set(int(done))
}

// count is tell for a caller that counts in ints.
func (s *stages) count(stage string, done, total int) { s.tell(stage, uint64(done), uint64(total)) }

// clear makes room for a message. The next stage draws a new bar.
func (s *stages) clear() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.bar.close()
	s.bar, s.stage = progress{}, ""
}

func (s *stages) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.bar.close()
	s.bar, s.closed = progress{}, true
}
