package redact

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// longValueBytes is the length from which a value under an ambiguous name is taken for a secret.
const longValueBytes = 16

// likelySecretsIn finds what a shell's trace, a command line or a dumped request gives away.
func likelySecretsIn(text string) []span {
	var found []span
	start, end := 0, 0
	for name, equals := range assignments(text) {
		before := text[:equals-len(name)]
		if equals < end || strings.HasSuffix(before, "/") || !isSecretVariable(name, text[equals+1:]) {
			continue
		}
		start, end = valueAt(text, equals+1, strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&"))
		if isSecretVariable(name, text[start:end]) {
			found = append(found, span{start: start, end: end})
		}
	}
	return append(found, matches(text, likelyPatterns)...)
}

const (
	secretWord = `[\w-]*(?:password|passwd|secret|token|(?:api|access|secret)[_-]?key)`
	shellWord  = `(?:'([^'\n]*)'|"([^"\n]*)"|([^\s'"-]\S*))`
)

var likelyPatterns = []pattern{
	{hint: ":", Regexp: regexp.MustCompile(`(?i)\bauthorization['"]?: *['"]?(?:(?:bearer|basic|token|negotiate) +)?([^\s'"]+)`)},
	{hint: ":", Regexp: regexp.MustCompile(`(?i)\b(?:x|private)-` + secretWord + `: *([^\s'"]+)`)},
	{hint: ":", Regexp: regexp.MustCompile(`(?i)['"]` + secretWord + `['"]: *(?:'([^'\n]*)'|"((?:[^"\\\n]|\\.)*)")`)},
	{hint: "Bearer ", Regexp: regexp.MustCompile(`\bBearer +([\w.~+/=-]{16,})`)},
	{hint: "--", Regexp: regexp.MustCompile(`\s--` + secretWord + ` +` + shellWord)},
	{hint: "curl", Regexp: regexp.MustCompile(`\s(?:-u|--user) +['"]?[^\s:'"]*:([^\s'"]+)`)},
}

// The Python client holds the same lists, in _redact.py.
var (
	secretWordEndings = []string{"token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey"}
	secretLastWords   = []string{"pass", "pwd", "pat", "auth"}
	// A name such as TOKEN_FILE says where a secret is, and does not hold one.
	harmlessLastWords = []string{"file", "path", "dir", "url", "uri", "id", "name", "type"}
	harmlessValues    = []string{"true", "false", "none", "null"}
)

// isSecretVariable goes by the words of a name, such as DB_PASSWORD, PGPASSWORD or STRIPE_KEY.
func isSecretVariable(name, value string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	if len(words) == 0 || isPlaceholder(value) || len(value) <= len("false") && slices.Contains(harmlessValues, strings.ToLower(value)) {
		return false
	}
	switch last := words[len(words)-1]; {
	case slices.Contains(harmlessLastWords, last):
		return false
	case len(words) > 1 && (slices.Contains(secretLastWords, last) || last == "key" && len(value) >= longValueBytes):
		return true
	default:
		return slices.ContainsFunc(words, func(word string) bool { return hasEnding(word, secretWordEndings) })
	}
}

// assignments yields the name, and the offset of the "=", of each NAME=… in text.
func assignments(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		start := 0
		for i := range len(text) {
			switch c := text[i]; {
			case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-', c == '.':
			case c == '=' && start < i && !yield(text[start:i], i):
				return
			default:
				start = i + 1
			}
		}
	}
}

// valueAt returns the bounds of the value that begins at an offset, without its quotes.
func valueAt(text string, start int, inQuery bool) (int, int) {
	stops := " \t\r\n'\""
	switch {
	case strings.HasPrefix(text[start:], "'"), strings.HasPrefix(text[start:], `"`):
		start, stops = start+1, text[start:start+1]+"\n"
	case inQuery:
		stops += "&;"
	}
	if length := strings.IndexAny(text[start:], stops); length >= 0 {
		return start, start + length
	}
	return start, len(text)
}
