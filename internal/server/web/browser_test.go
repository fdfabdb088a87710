//go:build e2e

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

// browser is one tab of a headless Chromium. Any console message that it was
// not told to expect fails the test.
type browser struct {
	t        testing.TB
	ctx      context.Context
	url      string
	expected []string
}

func newBrowser(t testing.TB, url string) *browser {
	t.Helper()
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
	b := &browser{t: t, ctx: ctx, url: url}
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
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		for _, message := range <-heard {
			if !slices.ContainsFunc(b.expected, func(part string) bool { return strings.Contains(message, part) }) {
				t.Errorf("console: %s", message)
			}
		}
	})
	return b
}

// expectInConsole allows the messages that hold any of these texts. Chromium logs every 4xx answer.
func (b *browser) expectInConsole(parts ...string) { b.expected = append(b.expected, parts...) }

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// script writes a JavaScript expression, with each %s a quoted string.
func script(format string, texts ...string) string {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i], _ = json.Marshal(text)
	}
	return fmt.Sprintf(format, quoted...)
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// until waits for an expression to be true of a page that has finished loading.
func (b *browser) until(expression string) {
	b.t.Helper()
	held := false
	defer func() {
		if !held {
			shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.hash + '\n' + document.body.innerText`))
			b.t.Logf("the page was:\n%s", shown)
		}
	}()
	ledgertest.Eventually(b.t, expression, func() bool {
		// An error here is a page between two documents.
		held, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool](`main.ariaBusy === 'false' && Boolean(`+expression+`)`))
		return held
	})
}

// open loads a route afresh, as a shared link does.
func (b *browser) open(route string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"/"+route))
	b.until("true")
}

// sees waits until some element of a selector holds all the texts.
func (b *browser) sees(selector string, texts ...string) {
	b.t.Helper()
	b.until(find(selector, texts...))
}

func find(selector string, texts ...string) string {
	return script(`[...document.querySelectorAll(%s)].find(e => [`+strings.Repeat("%s,", len(texts))+
		`].every(text => (e.textContent + (e.ariaLabel ?? '')).includes(text)))`, append([]string{selector}, texts...)...)
}

// click presses the mouse on the first element of a selector that holds all the texts.
func (b *browser) click(selector string, texts ...string) {
	b.t.Helper()
	at := b.centre(selector, texts...)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// centre scrolls to such an element, and returns the middle of it.
func (b *browser) centre(selector string, texts ...string) [2]float64 {
	b.t.Helper()
	b.sees(selector, texts...)
	return evaluate[[2]float64](b, `(e => {
		e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+find(selector, texts...)+`)`)
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

func (b *browser) hasFocusOn(selector string) {
	b.t.Helper()
	b.until(script(`document.activeElement.matches(%s)`, selector))
}

// hasTotals waits for the heat map's totals, given as state and count in turn.
func (b *browser) hasTotals(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.until(script(`document.querySelector(%s)?.textContent === %s`, "[data-total="+pairs[i]+"] dd", pairs[i+1]))
	}
}

func (b *browser) counts(selector string, want int) {
	b.t.Helper()
	b.until(script(`document.querySelectorAll(%s).length === `, selector) + fmt.Sprint(want))
}

// tabTo presses Tab until an element of a selector has the focus.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for presses := 0; !evaluate[bool](b, script(`document.activeElement.matches(%s)`, selector)); presses++ {
		if presses == 60 {
			b.t.Fatalf("Tab does not reach %s", selector)
		}
		b.press(kb.Tab)
	}
}

// visit goes to a route within the page that is open, which is quicker than loading it afresh.
func (b *browser) visit(route string) {
	b.t.Helper()
	evaluate[string](b, script(`(location.hash === %s || (main.ariaBusy = 'true'), location.hash = %[1]s)`, route))
	b.until("true")
}

// fill replaces the text of a box, and presses Enter.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	evaluate[bool](b, `(document.activeElement.select(), true)`)
	b.press(text, kb.Enter)
}
