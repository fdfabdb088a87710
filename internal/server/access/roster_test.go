package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partledger/partledger/events"
)

func TestARevokedTokenMakesRoomAtTheLimit(t *testing.T) {
	var tokens roster
	add := func(name string) error {
		made, err := newRecord(events.AccessToken{Name: name, Role: events.RoleAdmin, Secret: events.NewSecret()})
		if err != nil {
			t.Fatal(err)
		}
		changed, err := tokens.with(made, false)
		if err == nil {
			tokens = changed
		}
		return err
	}
	for i := range MaxTokens {
		if err := add(fmt.Sprint("t", i)); err != nil {
			t.Fatal(err)
		}
	}
	if err := add("more"); err == nil || !strings.Contains(err.Error(), "limit of 1,000") {
		t.Fatalf("one over: %v", err)
	}
	tokens, _ = tokens.without("t7")
	if err := add("more"); err != nil || len(tokens) != MaxTokens {
		t.Errorf("after a revocation there are %d, and %v", len(tokens), err)
	}
}
