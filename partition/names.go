package partition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on names and definitions.
const (
	MaxNameLength    = 255
	MaxKeyNameLength = 64
	MaxTimeKeys      = 64 // each costs a grid; other keys are not limited
)

// CheckName reports whether name can name an artifact, set, trigger or
// version. what says which, for the error.
func CheckName(what, name string) error { return checkName(what, name, MaxNameLength) }

// CheckKeyName reports whether name can name a partition key.
func CheckKeyName(name string) error { return checkName("key", name, MaxKeyNameLength) }

func checkName(what, name string, limit int) error {
	if name == "" {
		return fmt.Errorf("%s name is empty", what)
	}
	if len(name) > limit {
		return fmt.Errorf("%s name %s is %d bytes long; the limit is %d", what, quote(name), len(name), limit)
	}
	for i := range len(name) {
		c := name[i]
		switch {
		case isDigit(c), 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		case i > 0 && (c == '.' || c == '_' || c == '-'):
		default:
			return fmt.Errorf("%s name %s is not allowed: use A-Z a-z 0-9 . _ - and start with a letter or digit", what, quote(name))
		}
	}
	return nil
}

// CheckText reports whether text can be the value of a key.
func CheckText(text string) error {
	if text == "" {
		return errors.New("a value cannot be empty")
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("the value %s is not valid UTF-8", quote(text))
	}
	return nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// quote shows user text in a message, cut to a readable length.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "")) + "…"
	}
	return strconv.Quote(text)
}

// listSome shows the first few items of a list in a message.
func listSome(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
