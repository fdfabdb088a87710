package cli

import "testing"

func TestHarmless(t *testing.T) {
	for text, want := range map[string]string{
		"Zürich <b> \\ 東京": "Zürich <b> \\ 東京",
		"a\x1b[2Jb\r\n":    `a\x1b[2Jb\r\n`,
		"\u202eevil\u009b": `\u202eevil\u009b`,
		"bad\xff":          "bad\uFFFD",
	} {
		if got := escapeControls(text); got != want {
			t.Errorf("escapeControls(%q) = %q, want %q", text, got, want)
		}
	}
}
