//go:build linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/access"
)

func testTokens(t *testing.T, s server) {
	const secret = "the-secret-of-this-test"
	create := func(token string) (int, string) {
		return s.do(t, head("POST /v1/tokens", len(token), "Authorization: Bearer "+secret)+token)
	}
	if status, answer := create(`{"name":"admin","role":"admin","secret":"` + secret + `"}`); status != http.StatusCreated {
		t.Fatalf("the first token: %d %s", status, answer)
	}
	for n := 2; n <= access.MaxTokens; n++ {
		if status, answer := create(fmt.Sprintf(`{"name":"t%d","role":"read"}`, n)); status != http.StatusCreated {
			t.Fatalf("token %d: %d %s", n, status, answer)
		}
	}
	if status, answer := create(`{"name":"extra","role":"read"}`); status != http.StatusConflict || !strings.Contains(answer, "1,000 tokens") {
		t.Errorf("one token over: %d %s", status, answer)
	}
}
