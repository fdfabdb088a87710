//go:build unix

package manual_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/partledger/partledger/internal/cli"
	"github.com/partledger/partledger/internal/test/ledgertest"
	"github.com/partledger/partledger/internal/test/manual"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ledgerctl": func() { os.Exit(cli.Main()) }})
}

func TestTutorial(t *testing.T) {
	manual.Run(t, "../../../docs/tutorial.md", ledgertest.Start(t))
}

func TestChangingAPipeline(t *testing.T) {
	manual.Run(t, "../../../docs/changing.md", ledgertest.Start(t))
}

func TestOnCall(t *testing.T) {
	for _, program := range []string{"jq", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program, " is not installed")
		}
	}
	messages := make(chan string, 10)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct {
			Text string `json:"text"`
		}
		if err := json.UnmarshalRead(r.Body, &message); err != nil {
			t.Error(err)
		}
		messages <- message.Text
	}))
	defer chat.Close()
	manual.Run(t, "../../../docs/on-call.md", ledgertest.Start(t), "CHAT_WEBHOOK_URL="+chat.URL)
	if len(messages) != 1 {
		t.Fatalf("the chat got %d messages", len(messages))
	}
	if text := <-messages; !regexp.MustCompile(`^pulse is late\. \d+ missing: slot=20`).MatchString(text) {
		t.Errorf("the chat got %q", text)
	}
}
