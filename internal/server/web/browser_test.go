//go:build e2e

package web_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"

	"github.com/partledger/partledger/internal/test/ledgertest"
)

var firefoxProgram = flag.String("firefox", "", "test in this `program`, and not in Chromium")

type point = [2]float64

// driver works one tab of a headless browser.
type driver interface {
	navigate(url string) error
	// evaluate takes a script whose value is JSON text, or a promise of it.
	evaluate(script string, value any) error
	// drag holds the mouse's button from one point to another, which may be the same.
	drag(from, to point) error
	press(keys string, shifted bool) error
	resize(width, height int64) error
	// quit returns what the console has said.
	quit() []string
}

// browser is a user at one tab. Any console message that it was not told to expect fails the test.
type browser struct {
	t        testing.TB
	driver   driver
	url      string
	expected []string
}

func newBrowser(t testing.TB, url string) *browser {
	t.Helper()
	b := &browser{t: t, url: url}
	if *firefoxProgram != "" {
		b.driver = startFirefox(t, *firefoxProgram)
	} else {
		b.driver = startChromium(t)
	}
	t.Cleanup(func() {
		for _, message := range b.driver.quit() {
			if !slices.ContainsFunc(b.expected, func(part string) bool { return strings.Contains(message, part) }) {
				t.Errorf("console: %s", message)
			}
		}
	})
	return b
}

// expectInConsole allows the messages that hold any of these texts. Chromium logs every 4xx answer.
func (b *browser) expectInConsole(parts ...string) { b.expected = append(b.expected, parts...) }

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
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

func tryToEvaluate[T any](b *browser, expression string) (value T, err error) {
	err = b.driver.evaluate(`Promise.resolve((`+expression+`)).then(value => JSON.stringify(value))`, &value)
	return value, err
}

// evaluate returns the value of an expression, or what it promises.
func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := tryToEvaluate[T](b, expression)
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
			shown, _ := tryToEvaluate[string](b, `location.hash + '\n' + document.body.innerText`)
			b.t.Logf("the page was:\n%s", shown)
		}
	}()
	ledgertest.Eventually(b.t, expression, func() bool {
		// An error here is a page between two documents.
		held, _ = tryToEvaluate[bool](b, `main.ariaBusy === 'false' && Boolean(`+expression+`)`)
		return held
	})
}

// open loads a route afresh, as a shared link does.
func (b *browser) open(route string) {
	b.t.Helper()
	b.check(b.driver.navigate("about:blank"))
	b.check(b.driver.navigate(b.url + "/" + route))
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
	b.check(b.driver.drag(at, at))
}

// centre scrolls to such an element, and returns the middle of it.
func (b *browser) centre(selector string, texts ...string) point {
	b.t.Helper()
	b.sees(selector, texts...)
	return evaluate[point](b, `(e => {
		e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+find(selector, texts...)+`)`)
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.check(b.driver.press(strings.Join(keys, ""), false))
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
