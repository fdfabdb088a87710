//go:build e2e

package web_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
)

// chromium is the driver of a headless Chromium, through its DevTools protocol.
type chromium struct {
	ctx   context.Context
	close func() []string
}

func startChromium(t testing.TB) driver {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("browser tests need chromium on PATH: %v", err)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("js-flags", "--max-old-space-size=256"), // a page that needs more MiB crashes
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	console, heard := chromedp.Console(ctx), make(chan []string)
	go func() {
		var messages []string
		for message, err := range console {
			if err != nil {
				break
			}
			if message.Type != "debug" {
				messages = append(messages, message.Text+" "+message.URL)
			}
		}
		heard <- messages
	}()
	return chromium{ctx, func() []string { closeTab(); closeBrowser(); return <-heard }}
}

func (c chromium) do(actions ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	defer cancel()
	return chromedp.Do(ctx, actions...)
}

func (c chromium) navigate(url string) error { return c.do(chromedp.Navigate(url)) }

func (c chromium) evaluate(expression string, value any) error {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), value)
}

func (c chromium) drag(from, to point) error {
	if from == to {
		return c.do(chromedp.MouseClickXY(to[0], to[1]))
	}
	return c.do(chromedp.MouseEvent(chromedp.MousePressed, from[0], from[1], chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseMoved, to[0], to[1], chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, to[0], to[1], chromedp.ButtonLeft))
}

func (c chromium) press(keys string, shifted bool) error {
	if shifted {
		return c.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(chromedp.ModifierShift)))
	}
	return c.do(chromedp.KeyEvent(keys))
}

func (c chromium) resize(width, height int64) error {
	return c.do(chromedp.EmulateViewport(width, height))
}

func (c chromium) quit() []string { return c.close() }
