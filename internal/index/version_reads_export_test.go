package index

import "testing"

// ScanValuesBy makes a scan for values keep so few that a small ledger needs several.
func ScanValuesBy(t *testing.T, count int) {
	usual := valuesPerScan
	valuesPerScan = count
	t.Cleanup(func() { valuesPerScan = usual })
}

// Waiting counts the callers that are in Wait.
func (w *Watchers) Waiting() (count int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, waiters := range w.byOwner {
		count += len(waiters)
	}
	return count
}
