package events

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

const maxErrorLineRunes = 300

// errorStatement matches how most programs and languages announce a failure:
// "ValueError: …", "Binder Error: …", "error[E0425]: …", "FATAL: …" or "panic: …".
var errorStatement = regexp.MustCompile(`(?i)(error|exception|fatal|panic)( ?[\[(]\w+[\])])?:`)

// ErrorLine picks from a run's error the line that says what went wrong. That is
// the last one that announces a failure, or else the last that has words. Indented
// lines announce nothing, since they are stack frames or quoted source.
func ErrorLine(text string) string {
	var announced, worded string
	inTraceback := false
	for line := range strings.Lines(text) {
		// A progress bar rewrites its line after each carriage return.
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if !strings.ContainsFunc(line, unicode.IsLetter) {
			continue
		}
		worded = line
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		// A Python traceback ends in its exception, whatever that is called.
		if inTraceback || errorStatement.MatchString(line) {
			announced = line
		}
		inTraceback = strings.HasSuffix(line, "Traceback (most recent call last):")
	}
	line := []rune(strings.TrimSpace(cmp.Or(announced, worded, text[strings.LastIndexByte(text, '\n')+1:])))
	if len(line) > maxErrorLineRunes {
		return string(line[:maxErrorLineRunes]) + "…"
	}
	return string(line)
}
