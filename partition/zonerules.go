package partition

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ZoneRules is the offsets from UTC that a time zone has had and will have. It
// is immutable. Its text, of under a kilobyte, lets a ledger keep the rules in
// its history, so that its windows do not depend on any host's zone files.
type ZoneRules struct{ eras []era }

// Zones gives the rules of time zones by IANA name. A zone that it lacks
// follows this host's rules.
type Zones map[string]*ZoneRules

func isUTC(name string) bool { return name == "" || name == "UTC" }

func (z Zones) zone(name string) (*zone, error) {
	if isUTC(name) {
		return utc, nil
	}
	rules := z[name]
	if rules == nil {
		var err error
		if rules, err = cachedHostRules(name); err != nil {
			return nil, err
		}
	}
	if rules.isUTC() {
		return utc, nil
	}
	return &zone{name: name, eras: rules.eras}, nil
}

// isUTC reports whether the zone is another name for UTC, such as Etc/UTC.
func (r *ZoneRules) isUTC() bool { return len(r.eras) == 1 && r.eras[0].offset == 0 }

func (r *ZoneRules) table() *zone { return &zone{eras: r.eras} }

// Equal reports whether both give the same offset at every instant.
func (r *ZoneRules) Equal(o *ZoneRules) bool {
	return slices.EqualFunc(r.eras, o.eras, func(a, b era) bool { return a.from == b.from && a.offset == b.offset })
}

// change gives the zone an offset from an instant on, which must not lie before its last change.
func (r *ZoneRules) change(from, offset int64) {
	if n := len(r.eras); n == 0 {
		from = firstEraStart
	} else if r.eras[n-1].from == from {
		r.eras = r.eras[:n-1]
	}
	n := len(r.eras)
	switch {
	case n > 0 && r.eras[n-1].offset == offset:
	case n > 1 && r.eras[n-2].offset == offset: // Most zones go back and forth between two offsets.
		r.eras = append(r.eras, era{from, offset, r.eras[n-2].location})
	default:
		r.eras = append(r.eras, era{from, offset, time.FixedZone("", int(offset/second))})
	}
}

// copyFrom continues the rules with those of source, over a stretch of time.
func (r *ZoneRules) copyFrom(source *ZoneRules, stretch interval) {
	for i := source.table().eraAt(stretch.lo); i < len(source.eras) && source.eras[i].from < stretch.hi; i++ {
		r.change(max(source.eras[i].from, stretch.lo), source.eras[i].offset)
	}
}

// String lists, in seconds, the first offset and then, for each change, the
// time since the change before (or since 1970) and the new offset.
func (r *ZoneRules) String() string {
	text, last := strconv.AppendInt(nil, r.eras[0].offset/second, 10), int64(0)
	for _, e := range r.eras[1:] {
		text, last = fmt.Appendf(text, " %d %d", (e.from-last)/second, e.offset/second), e.from
	}
	return string(text)
}

// MarshalText writes [ZoneRules.String], compressed with zlib, in base 64.
func (r *ZoneRules) MarshalText() ([]byte, error) {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err := io.WriteString(w, r.String())
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes()), nil
}

// maxZoneText bounds the unpacked text of rules. That of a real zone has 15 KiB.
const maxZoneText = 4 << 20

// UnmarshalText reads what [ZoneRules.MarshalText] wrote.
func (r *ZoneRules) UnmarshalText(text []byte) error {
	unpacking, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)))
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(unpacking, maxZoneText))
	}
	if err != nil {
		return fmt.Errorf("zone rules: %w", err)
	}
	numbers := strings.Fields("0 " + string(text))
	if len(numbers)%2 != 0 || len(text) == maxZoneText {
		return errors.New("zone rules: the list of changes is cut short")
	}
	r.eras = nil
	for i, at := 0, int64(0); i < len(numbers); i += 2 {
		elapsed, errTime := strconv.ParseInt(numbers[i], 10, 40)
		offset, errOffset := strconv.ParseInt(numbers[i+1], 10, 18)
		at += elapsed * second
		if errTime != nil || errOffset != nil || i > 2 && elapsed <= 0 || at < minInstant || at > maxInstant {
			return fmt.Errorf("zone rules: change %d is not a later time and an offset", i/2)
		}
		r.change(at, offset*second)
	}
	return nil
}
