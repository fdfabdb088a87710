//go:build e2e

package web_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/internal/test/must"
)

// firefox is the driver of a headless Firefox, through WebDriver BiDi.
type firefox struct {
	process *exec.Cmd
	conn    *websocket.Conn
	tab     string
	lastID  int
	console []string
}

type object = map[string]any

func startFirefox(t testing.TB, program string) driver {
	profile := t.TempDir()
	// Without names, it can reach only the test's own servers.
	must.Do(os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);`), 0o600))
	f := &firefox{process: exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")}
	output := must.Get(f.process.StderrPipe())
	must.Do(f.process.Start())
	for lines := bufio.NewScanner(output); f.conn == nil && lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); found {
			conn, _, err := websocket.Dial(t.Context(), address+"/session", nil) //nolint:bodyclose // The library closes it.
			f.conn = must.Get(conn, err)
		}
	}
	if f.conn == nil {
		t.Fatalf("%s did not start: %v", program, f.process.Wait())
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	f.conn.SetReadLimit(-1)
	var tab struct {
		ID string `json:"context"`
	}
	must.Do(f.call("session.new", object{"capabilities": object{}}, nil))
	must.Do(f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.ID
	must.Do(f.call("session.subscribe", object{"events": []string{"log.entryAdded"}, "contexts": []string{f.tab}}, nil))
	must.Do(f.resize(1280, 813))
	return f
}

// call sends a command, and notes what the console says until its answer comes.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	f.lastID++
	if err := f.conn.Write(ctx, websocket.MessageText, must.Get(json.Marshal(object{"id": f.lastID, "method": method, "params": params}))); err != nil {
		return err
	}
	for {
		var message struct {
			Type, Error, Message string
			Params               struct{ Text string }
			Result               jsontext.Value
		}
		_, data, err := f.conn.Read(ctx)
		if err == nil {
			err = json.Unmarshal(data, &message, json.MatchCaseInsensitiveNames(true))
		}
		switch {
		case err != nil:
			return err
		case message.Type == "event":
			f.console = append(f.console, message.Params.Text)
		case message.Type == "error":
			return fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result, json.MatchCaseInsensitiveNames(true))
		}
	}
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(expression string, value any) error {
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	if err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true}, &outcome); err != nil {
		return err
	}
	if outcome.ExceptionDetails != nil {
		return fmt.Errorf("the page threw %s", outcome.ExceptionDetails.Text)
	}
	return json.Unmarshal([]byte(outcome.Result.Value), value)
}

func (f *firefox) act(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) drag(from, to point) error {
	move := func(at point) object { return object{"type": "pointerMove", "x": int(at[0]), "y": int(at[1])} }
	return f.act("pointer", move(from), object{"type": "pointerDown", "button": 0}, move(to), object{"type": "pointerUp", "button": 0})
}

// webDriverKeys gives the keys that the tests press the codes that WebDriver has for them.
var webDriverKeys = strings.NewReplacer(kb.Backspace, "\uE003", kb.Tab, "\uE004", kb.Enter, "\uE006", kb.Escape, "\uE00C",
	kb.End, "\uE010", kb.Home, "\uE011", kb.ArrowRight, "\uE014", kb.ArrowDown, "\uE015")

func (f *firefox) press(keys string, shifted bool) error {
	const shift = "\uE008"
	var actions []object
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	if shifted {
		actions = append(append([]object{{"type": "keyDown", "value": shift}}, actions...), object{"type": "keyUp", "value": shift})
	}
	return f.act("key", actions...)
}

func (f *firefox) resize(width, height int64) error {
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func (f *firefox) quit() []string {
	if f.call("browser.close", object{}, nil) != nil {
		_ = f.process.Process.Signal(syscall.SIGTERM)
	}
	_, _ = f.conn.CloseNow(), f.process.Wait() // It has been told to go.
	return f.console
}
