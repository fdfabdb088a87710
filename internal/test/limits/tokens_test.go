//go:build slow && linux

package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/partledger/partledger/internal/server/access"
)

const adminSecret = "the-secret-of-this-test"

func asAdmin(target, body string) string {
	return head(target, len(body), "Authorization: Bearer "+adminSecret) + body
}

func newToken(n int, prefixes string) string {
	return asAdmin("POST /v1/tokens", fmt.Sprintf(`{"name":"t%05d","role":"read","prefixes":[%s]}`, n, prefixes))
}

// fillTokens makes tokens until one is refused, asks for a hundred times as many, and returns how many it made.
func fillTokens(t *testing.T, s server, prefixes string, refusal int, named string) (made int) {
	if status, answer := s.do(t, whole("POST /v1/tokens", `{"name":"admin","role":"admin","secret":"`+adminSecret+`"}`)); status != http.StatusCreated {
		t.Fatalf("the first token: %d %s", status, answer)
	}
	for status := http.StatusCreated; status == http.StatusCreated && made <= access.MaxTokens; status, _ = s.do(t, newToken(made, prefixes)) {
		made++
	}
	callers := hold(t, s, 256, "")
	crowd(t, len(callers), (*overload-1)*made, func(caller, i int) error {
		response, answer, err := callers[caller].ask(newToken(made+i, prefixes))
		if err == nil && (response.StatusCode != refusal || !strings.Contains(answer, named)) {
			err = fmt.Errorf("past %s: %s %.200s", named, response.Status, answer)
		}
		return err
	})
	if _, listed := s.do(t, asAdmin("GET /v1/tokens", "")); strings.Count(listed, `"name"`) != made {
		t.Errorf("%d tokens were made, and %d are listed", made, strings.Count(listed, `"name"`))
	}
	return made
}

func TestNumberOfTokens(t *testing.T) {
	t.Parallel()
	if made := fillTokens(t, startCapped(t), "", http.StatusConflict, "1,000 tokens"); made != access.MaxTokens {
		t.Errorf("it took %d tokens", made)
	}
}

func TestSizeOfTokens(t *testing.T) {
	t.Parallel()
	s, prefixes := startCapped(t), joined(access.MaxPrefixes, `"%0255d"`)
	made := fillTokens(t, s, prefixes, http.StatusRequestEntityTooLarge, "900 KiB")
	if size := made * len(prefixes); size < 870<<10 || size > 910<<10 {
		t.Errorf("it took %d tokens, with %d bytes of prefixes", made, size)
	}
	// Taking a revoked token's name is no way round the limit.
	for _, step := range []struct {
		request string
		want    int
	}{
		{newToken(0, ""), http.StatusCreated},
		{asAdmin("DELETE /v1/tokens/t00000", ""), http.StatusNoContent},
		{newToken(0, prefixes), http.StatusRequestEntityTooLarge},
	} {
		if status, answer := s.do(t, step.request); status != step.want {
			t.Errorf("%.40s: %d %.200s", step.request, status, answer)
		}
	}
}

func TestSecretAtStart(t *testing.T) {
	t.Parallel()
	for _, length := range []int{1, 15, 257, 25_600} {
		command := ledgerd(t)
		command.Env = append(command.Env, "LEDGER_ADMIN_TOKEN="+text(length))
		if said, err := command.CombinedOutput(); err == nil || !strings.Contains(string(said), "16 to 256") {
			t.Errorf("a secret of %d: %v: %.300s", length, err, said)
		}
	}
}
