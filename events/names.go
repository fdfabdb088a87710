package events

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/partledger/partledger/partition"
)

// Namespace names one ledger's streams, buckets and subjects on a NATS cluster.
type Namespace string

// DefaultNamespace is the ledger that needs no flag.
const DefaultNamespace Namespace = "ledger"

// Lower case only: stream names are upper-cased, and two ledgers must not meet there.
var namespacePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// ParseNamespace reads a ledger's name, in either letter case.
func ParseNamespace(name string) (Namespace, error) {
	lower := strings.ToLower(name)
	if !namespacePattern.MatchString(lower) {
		return "", fmt.Errorf("ledger name %q: use 1 to 64 letters, digits, '_' or '-', starting with a letter or digit", name)
	}
	return Namespace(lower), nil
}

// Store names a stream or bucket: Store("EVENTS") is LEDGER_EVENTS.
func (n Namespace) Store(name string) string { return strings.ToUpper(string(n)) + "_" + name }

// Subject names a subject: Subject("feed.>") is ledger.feed.>.
func (n Namespace) Subject(rest string) string { return string(n) + "." + rest }

// AppendToken appends text as one NATS subject token: each byte outside
// A-Za-z0-9_- is written =XX.
func AppendToken(dst []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-':
			dst = append(dst, c)
		default:
			dst = append(dst, '=', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

// Token is text as one NATS subject token.
func Token(text string) string { return string(AppendToken(nil, text)) }

// AppendViewKey appends a partition's key in the view of latest versions: the
// artifact, then its values in canonical order.
func AppendViewKey(dst []byte, artifact string, key partition.Key) []byte {
	dst = AppendToken(dst, artifact)
	for i := range key {
		dst = AppendToken(append(dst, '.'), key[i].Text)
	}
	return dst
}

// ViewKey is a partition's key in the view of latest versions.
func ViewKey(artifact string, key partition.Key) string {
	return string(AppendViewKey(make([]byte, 0, 128), artifact, key))
}
