package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/partledger/partledger/events"
)

// escapeControls spells out the characters with which text could move the cursor,
// recolour a terminal, forge a row or reverse the line.
func escapeControls(text string) string {
	dangerous := func(r rune) bool {
		return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, dangerous) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if dangerous(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// escapeControlsByLine is escapeControls for a message of several lines.
func escapeControlsByLine(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = escapeControls(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// printf prints one line of the answer.
func (a *app) printf(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, escapeControls(fmt.Sprintf(format, args...)))
	return err
}

// notef prints one line for the user that is not part of the answer.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, escapeControls(fmt.Sprintf(format, args...)))
}

// printJSON prints value on one line.
func (a *app) printJSON(value any) error { return writeJSONLine(a.stdout, value) }

func writeJSONLine(w io.Writer, value any) error {
	line, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// printResult prints value with --json, and otherwise a line for people.
func (a *app) printResult(value any, format string, args ...any) error {
	if a.json {
		return a.printJSON(value)
	}
	return a.printf(format, args...)
}

// printFields prints value with --json, and otherwise the pairs of label and
// text whose text is not empty.
func (a *app) printFields(value any, pairs ...string) error {
	if a.json {
		return a.printJSON(value)
	}
	t := newTable(a.stdout)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			t.row(pairs[i], pairs[i+1])
		}
	}
	return t.flush()
}

// printList prints items as they arrive: as JSON lines, or as a table whose
// rows row makes. A nil header prints none.
func printList[T any](a *app, items iter.Seq2[T, error], header []string, row func(T) []string) error {
	t := newTable(a.stdout)
	for item, err := range items {
		switch {
		case err != nil:
		case a.json:
			err = t.jsonLine(&item)
		default:
			if t.rows == 0 && header != nil {
				t.row(header...)
			}
			t.row(row(item)...)
			err = t.err
		}
		if err != nil {
			return cmp.Or(t.flush(), err)
		}
	}
	return t.flush()
}

// printItems prints the list at a path of the API as JSON lines, without decoding them.
func (a *app) printItems(ctx context.Context, list listFlags, path ...string) error {
	query := list.query()
	query.PageSize = cmp.Or(query.PageSize, events.MaxLimit)
	return printList(a, first(list.limit, a.client.Items(ctx, query, path...)), nil, nil)
}

// printNames prints one name a line or, with --json, {field: name}.
func (a *app) printNames(field string, names iter.Seq2[string, error]) error {
	objects := func(yield func(map[string]string, error) bool) {
		for name, err := range names {
			if !yield(map[string]string{field: name}, err) {
				return
			}
		}
	}
	return printList(a, objects, nil, func(object map[string]string) []string { return []string{object[field]} })
}

// each makes a list of items that are already at hand.
func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// table aligns escaped cells, in blocks of rows so that memory stays bounded.
type table struct {
	out     *bufio.Writer
	columns *tabwriter.Writer
	rows    int
	err     error
}

const tableBlockRows = 1000

func newTable(w io.Writer) *table {
	out := bufio.NewWriterSize(w, 64<<10)
	return &table{out: out, columns: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

// row adds a row. An empty cell shows as "-", so that columns can be counted.
func (t *table) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = cmp.Or(escapeControls(cell), "-")
	}
	_, err := io.WriteString(t.columns, strings.Join(safe, "\t")+"\n")
	t.err = cmp.Or(t.err, err)
	if t.rows++; t.rows%tableBlockRows == 0 {
		t.err = t.flush()
	}
}

// jsonLine prints an item. The most numerous types use their own fast encoder. They are
// matched by exact type, because a type that embeds one would lose its other fields.
func (t *table) jsonLine(item any) (err error) {
	switch item := item.(type) {
	case *jsontext.Value:
		_, err = t.out.Write(append(append(t.out.AvailableBuffer(), *item...), '\n'))
	case *events.Version:
		_, err = t.out.Write(append(item.AppendJSON(t.out.AvailableBuffer()), '\n'))
	case *events.Slot:
		_, err = t.out.Write(append(item.AppendJSON(t.out.AvailableBuffer()), '\n'))
	default:
		err = writeJSONLine(t.out, item)
	}
	return err
}

func (t *table) flush() error { return cmp.Or(t.err, t.columns.Flush(), t.out.Flush()) }

// timeText is t to the second in UTC, and empty for the zero time.
func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// numberText is n in decimal, and empty for zero.
func numberText[N int | int64 | uint64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// counted gives "1 run" or "2 runs".
func counted[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
