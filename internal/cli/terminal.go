package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/partledger/partledger/internal/cli/textfile"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question on stderr. Anything but a yes on stdin is an error.
func (a *app) confirm(question string) error {
	_, _ = fmt.Fprintf(a.stderr, "%s [y/N] ", escapeControls(question))
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
	if !isTerminal(a.stdin) {
		a.notef("")
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("not confirmed, so nothing was changed; --yes skips the question")
	}
	return nil
}

// progress draws a bar on stderr, if that is a terminal.
type progress struct{ bar *progressbar.ProgressBar }

func (a *app) progress(total int, label string) progress {
	if !isTerminal(a.stderr) || total == 0 {
		return progress{}
	}
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(label), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true),
		// By default a bar without a total redraws itself on a timer, even after it has been cleared.
		progressbar.OptionSetSpinnerChangeInterval(0))}
}

// set moves the bar. A bar that cannot be drawn is no reason to stop the work.
func (p progress) set(done int) {
	if p.bar != nil {
		_ = p.bar.Set(done)
	}
}

func (p progress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// open opens a file, or stdin for "-".
func (a *app) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.stdin), nil
	}
	return os.Open(path)
}

// readText calls use with the text of a file of at most limit bytes, or of stdin for "-".
func (a *app) readText(path string, limit int64, use func(text io.Reader) error) error {
	file, err := a.open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := use(textfile.NewReader(file, limit)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// spoolText copies a text file, so that one past the limit is refused before it is parsed.
func (a *app) spoolText(path string, into *textfile.Spool, parse func() error) error {
	return a.readText(path, textfile.MaxBytes, func(text io.Reader) error {
		if _, err := io.Copy(into, text); err != nil {
			return err
		}
		return parse()
	})
}
