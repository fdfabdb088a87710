//go:build slow && unix

package examples_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestStory(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("story.sh needs curl")
	}
	output, err := exec.CommandContext(t.Context(), "./story.sh").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for text, want := range map[string]int{"notified: ": 7, "notified: 2026-08-02 us": 2, " succeeded ": 7, `"status":"landed"`: 3} {
		if got := strings.Count(string(output), text); got != want {
			t.Errorf("%q appears %d times, want %d:\n%s", text, got, want, output)
		}
	}
}
