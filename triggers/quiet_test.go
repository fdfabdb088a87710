package triggers_test

import (
	"fmt"
	"testing"
)

func TestAQuietDeleteStartsNoRun(t *testing.T) {
	s := start(t)
	s.daily("", "raw", "clean")
	deleteQuietly := func(version string) {
		s.Post(fmt.Sprintf(`{"type":"delete","artifact":"raw","version":%q,"quiet":true}`, version))
	}
	first := s.publish("raw", "day=2026-08-01", `"quiet":true`)
	deleteQuietly(s.publish("raw", "day=2026-08-01", `"quiet":true`).Version)
	s.hasRuns("clean")

	// It still keeps a waiting run from reading what is gone.
	second := s.publish("raw", "day=2026-08-01")
	deleteQuietly(first.Version)
	deleteQuietly(second.Version)
	s.hasRuns("clean", "cancelled day=2026-08-01")
}
