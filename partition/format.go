package partition

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// MaxFormatLength bounds a strftime format, in bytes.
const MaxFormatLength = 128

// A format writes and reads the key text of a time dimension.
type format struct {
	write, read string // strftime
	custom      bool   // not the default, which is a year-first spelling
	zoned       bool   // the text fixes an instant, not just a wall time
	// pieces is write cut at each %3f, which the library lacks. It is nil if there is none.
	pieces []string
}

// fractions spells chrono's directives for parts of a second with %f, which has six digits, and %3f.
var fractions = map[string]string{
	"%.f": ".%f", "%.3f": ".%3f", "%.6f": ".%f", "%.9f": ".%f000",
	"%3f": "%3f", "%6f": "%f", "%9f": "%f000",
}

var (
	directive    = regexp.MustCompile(`(?s)%(\.?[369]?f|-?:*.|$)`)
	leadingZeros = regexp.MustCompile(`(^|\D)0+(\d)`)
)

func defaultFormat(kind Kind, z *zone) string {
	offset := "%z"
	if z == utc {
		offset = ""
	}
	switch kind {
	case Day, Week:
		return "%Y-%m-%d"
	case Month:
		return "%Y-%m"
	case Hour:
		return "%Y-%m-%d-%H:%M" + offset
	default:
		return "%Y-%m-%dT%H:%M:%S" + offset
	}
}

func parseFormat(text string, kind Kind, z *zone) (f format, err error) {
	if standard := defaultFormat(kind, z); text == "" || text == standard {
		return format{write: standard}, nil
	}
	if len(text) > MaxFormatLength {
		return f, fmt.Errorf("format is %d bytes long; the limit is %d", len(text), MaxFormatLength)
	}
	f.custom = true
	f.write = directive.ReplaceAllStringFunc(text, func(d string) string {
		switch letter := d[len(d)-1]; {
		case fractions[d] != "":
			return fractions[d]
		case letter == 'z' || letter == 's':
			f.zoned = true
		case d == "%" || !strings.ContainsRune("YyCGgmBbhdejAawuVUWHkIlpPMSfFDTRrvcxX%", rune(letter)):
			err = fmt.Errorf("format %s: %s cannot be read back; use directives such as %%Y %%m %%d %%H %%M %%S %%f %%z", quote(text), quote(d))
		}
		return d
	})
	// Numbers are read with or without padding, so reading needs no "-" flag and no width.
	f.read = directive.ReplaceAllStringFunc(f.write, strings.NewReplacer("%-", "%", "%3", "%").Replace)
	cut := 0
	for _, at := range directive.FindAllStringIndex(f.write, -1) {
		if f.write[at[0]:at[1]] == "%3f" {
			f.pieces, cut = append(f.pieces, f.write[cut:at[0]]), at[1]
		}
	}
	if f.pieces != nil {
		f.pieces = append(f.pieces, f.write[cut:])
	}
	return f, err
}

func (f *format) appendText(buf []byte, t time.Time) []byte {
	if f.pieces == nil {
		return timefmt.AppendFormat(buf, t, f.write)
	}
	for i, piece := range f.pieces {
		if ms := t.Nanosecond() / 1e6; i > 0 {
			buf = append(buf, byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
		}
		buf = timefmt.AppendFormat(buf, t, piece)
	}
	return buf
}

// parse reads text in a custom format. It forgives case and missing zeros,
// but not a date that does not exist.
func (f *format) parse(text string) (spelling, bool) {
	t, err := timefmt.ParseInLocation(text, f.read, time.UTC)
	if err != nil || t.Year() < 1 || t.Year() > 9999 {
		return spelling{}, false
	}
	if again := string(f.appendText(nil, t)); again != text && !strings.EqualFold(unpadded(again), unpadded(text)) {
		return spelling{}, false
	}
	_, seconds := t.Zone()
	offset := int64(seconds) * second
	return spelling{wall: t.UnixMicro() + offset, unit: unitInstant, offset: offset, zoned: f.zoned}, true
}

func unpadded(text string) string { return leadingZeros.ReplaceAllString(text, "$1$2") }

// checkFormat makes sure that key text leads back to its window.
func (t *timeline) checkFormat() error {
	for n := range t.samples() {
		start := t.grid.start(n)
		text := t.text(start, "")
		found, _, err := t.read(text)
		// An interval drifts through the calendar, so a text that drops the date only works by luck.
		s, _ := t.format.parse(text)
		drifts := t.kind == Interval && t.format.custom && !s.zoned && floorDiv(s.wall, day) != floorDiv(t.zone.wall(start), day)
		if err != nil || found != start || drifts {
			return fmt.Errorf("format %s cannot tell the windows apart: the one at %s is written %s, which does not lead back to it; "+
				"give a format with the missing fields (%%z where clocks go back, %%f for parts of a second)",
				quote(t.format.write), t.zone.local(start).Format(time.RFC3339Nano), quote(text))
		}
	}
	return nil
}

// samples yields the windows most likely to show a fault: the first ones, ever
// sparser ones over thirty years, and those around each change of the clock.
func (t *timeline) samples() iter.Seq[int64] {
	const (
		dense   = 400
		horizon = 30 * 365 * day
		year    = 365 * day
	)
	span := t.bounds
	if !t.hasStart {
		span.lo = max(span.lo, min(t.grid.floor(54*year), span.hi-dense)) // from about 2024
	}
	from := t.grid.start(span.lo)
	span.hi = min(span.hi, max(t.grid.ceil(from+horizon), span.lo+3))
	return func(yield func(int64) bool) {
		for n := span.lo; n < span.hi; n += 1 + max(0, n-span.lo-dense)/16 {
			if !yield(n) {
				return
			}
		}
		for _, e := range t.zone.eras[t.zone.eraAt(from)+1:] {
			for _, near := range [...]int64{e.from - 1, e.from, e.from + hour - 1} {
				if n := t.grid.floor(near); span.contains(n) && !yield(n) {
					return
				}
			}
		}
	}
}
