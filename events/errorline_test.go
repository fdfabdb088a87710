package events_test

import (
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func TestErrorLineSaysWhatWentWrong(t *testing.T) {
	// In each text, the line that is wanted is between « and ».
	for _, marked := range []string{
		"«»",
		"«exit status 3»",
		"«404»",
		"exit status 1: copying\n«the disk is full»\n\n",
		"exit status 1: 10%\r50%\r«out of memory»\r\n",
		"«exit status 1: Binder Error: Referenced column \"x\" not found in FROM clause!»\nCandidate bindings: \"y\"\n\nLINE 1: select x from t\n               ^",
		"exit status 1: Traceback (most recent call last):\n  File \"job.py\", line 3, in <module>\n    except KeyError: fail()\n«KeyError: 'region'»",
		"Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n" +
			"Traceback (most recent call last):\n  File \"a.py\"\n«jobs.Abort: no rates»\ncleaning up",
		"Traceback (most recent call last):\n  File \"a.py\"\n«duckdb.CatalogException: Catalog Error: Table with name t does not exist!»\nDid you mean \"u\"?\nLINE 1: from t\n             ^",
		"Exception in thread \"main\" java.lang.RuntimeException: load\n\tat Job.main(Job.java:3)\n«Caused by: java.io.IOException: no space»\n\t... 1 more",
		"«exit status 2: panic: index out of range»\n\ngoroutine 1 [running]:\nmain.main()\n\t/job/main.go:4 +0x1d",
		"«psql:load.sql:3: ERROR:  relation \"t\" does not exist»\nLINE 1: select * from t\n                      ^\nmake: *** [Makefile:2: load] Error 3",
	} {
		before, rest, _ := strings.Cut(marked, "«")
		want, after, _ := strings.Cut(rest, "»")
		if got := events.ErrorLine(before + want + after); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := events.ErrorLine(strings.Repeat("é", 1000)); got != strings.Repeat("é", 300)+"…" {
		t.Errorf("a long line became %q", got)
	}
}
