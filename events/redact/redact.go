// Package redact finds secrets in text, so that they stay out of the log, where
// nothing can ever be removed.
//
// Free text, such as an error, is masked by [Text], [Shorten] or [Tail]. Data
// that programs read back, such as a uri, must not change, so [Credential] says
// why to refuse it. Each function takes time in proportion to its text.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Mask replaces each secret.
const Mask = "***"

// Text masks the secrets that it recognises in text, and each of the known ones.
func Text(text string, known ...string) string {
	return masked(text, secretsIn(text, known), 0, len(text))
}

// Tail is [Text] for the last size bytes. What comes before them is searched
// too, so that a secret which the cut would split is still masked.
func Tail(text string, size int, known ...string) string {
	return masked(text, secretsIn(text, known), max(len(text)-size, 0), len(text))
}

// Shorten is [Text] within limit bytes. A longer text keeps its start, for an
// eighth of the limit, and its end.
func Shorten(text string, limit int, known ...string) string {
	const gap = " … "
	cut := func(text string, secrets []span) string {
		if len(text) <= limit {
			return masked(text, secrets, 0, len(text))
		}
		return masked(text, secrets, 0, limit/8-len(gap)) + gap + masked(text, secrets, len(text)-(limit-limit/8), len(text))
	}
	// The second cut is for masks that are longer than their secrets.
	return cut(cut(text, secretsIn(text, known)), nil)
}

// Credential names a credential in data, such as "a password", without
// repeating it. It is empty if there is none. It counts only what can hardly
// be anything else, and so finds less than [Text] masks.
func Credential(data string) string {
	if found := credentialsIn(data); len(found) > 0 {
		return found[0].what
	}
	return ""
}

// FromEnv lists the secrets among NAME=value pairs, as [os.Environ] gives them:
// the values of variables that are named like secrets, and the credentials in the others.
func FromEnv(environ []string) (secrets []string) {
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if value = strings.TrimSpace(value); isSecretVariable(name, value) {
			// A program may print the value inside a URL, and a shell's trace quotes it.
			secrets = append(secrets, value, strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), strings.ReplaceAll(value, "'", `'\''`))
			continue
		}
		for _, found := range credentialsIn(value) {
			secrets = append(secrets, value[found.start:found.end])
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// span is where one secret lies in a text.
type span struct {
	start, end int
	what       string
}

const (
	// A known secret shorter than minKnownBytes would match ordinary text.
	minKnownBytes = 4
	// A recognised secret of minRepeatedBytes is masked wherever else it appears.
	// Each is another pass over the text, so only the last maxRepeated are.
	minRepeatedBytes = 8
	maxRepeated      = 32
)

// secretsIn returns the places of all secrets, by their start.
func secretsIn(text string, known []string) []span {
	found := append(credentialsIn(text), likelySecretsIn(text)...)
	var repeated []string
	for _, place := range slices.Backward(found) {
		if secret := text[place.start:place.end]; len(secret) >= minRepeatedBytes && len(repeated) < maxRepeated && !slices.Contains(repeated, secret) {
			repeated = append(repeated, secret)
		}
	}
	for _, secret := range append(repeated, known...) {
		for from := 0; len(secret) >= minKnownBytes; {
			offset := strings.Index(text[from:], secret)
			if offset < 0 {
				break
			}
			from += offset + len(secret)
			found = append(found, span{start: from - len(secret), end: from})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return found
}

// masked returns text[from:to] with one mask for each stretch of secrets, and
// without the characters that the bounds split.
func masked(text string, secrets []span, from, to int) string {
	var out strings.Builder
	inSecret := false
	for _, secret := range secrets {
		if secret.end <= from || secret.start >= to {
			continue
		}
		if secret.start > from || !inSecret {
			out.WriteString(text[from:max(secret.start, from)])
			out.WriteString(Mask)
		}
		from, inSecret = secret.end, true
	}
	return strings.ToValidUTF8(out.String()+text[min(from, to):to], "")
}
