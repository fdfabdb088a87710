package api

import (
	"fmt"
	"strings"

	"github.com/partledger/partledger/events"
)

// idempotencyKey is a call's Idempotency-Key together with its sender, so that
// the keys of two tokens never meet. It is empty without the header.
type idempotencyKey string

func (c *call) idempotencyKey() (idempotencyKey, error) {
	values := c.request.Header["Idempotency-Key"]
	if values == nil {
		return "", nil
	}
	key, ok := unquote(values[0])
	if len(values) > 1 || !ok || key == "" {
		return "", events.Malformed("the header Idempotency-Key takes one value that is not empty, bare or in double quotes")
	}
	return idempotencyKey(c.caller.Actor + " " + key), nil
}

// identify names the call's request number i after the key, unless it has a version or id of its own.
func (k idempotencyKey) identify(request events.Request, i int) {
	if k != "" {
		identifyAs(request, "key-", fmt.Sprint(i, " ", k))
	}
}

func identifyAs(request events.Request, prefix, source string) {
	if id := request.Identity(); *id == "" {
		*id = prefix + events.Hash([]byte(source))[:32]
	}
}

// unquote removes the double quotes from a header's value, and undoes the
// backslash escapes between them. It reports false if a quote is left open.
func unquote(value string) (string, bool) {
	var text strings.Builder
	quoted := false
	for i := 0; i < len(value); i++ {
		switch {
		case value[i] == '"':
			quoted = !quoted
			continue
		case value[i] == '\\' && quoted && i+1 < len(value):
			i++
		}
		text.WriteByte(value[i])
	}
	return text.String(), !quoted
}
