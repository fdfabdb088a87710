package partition

import (
	"cmp"
	"fmt"
	"regexp"
)

var isoTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d([Tt ]\d\d(:\d\d(:\d\d([.,]\d+)?)?)?([Zz]|[+-]\d\d(:?\d\d)?)?)?$`)

// plainTimelines holds hour, day, week and month with every default.
var plainTimelines = func() map[Kind]*timeline {
	timelines := map[Kind]*timeline{}
	for kind := range clockPatterns {
		timelines[kind], _ = newTimeline(Spec{Kind: kind}, nil) // the defaults cannot fail
	}
	return timelines
}()

// Infer guesses the keys from a first partition: YYYY-MM-DD is a day, an ISO
// date-time is an hour, and all else is a string. It refuses two times, and a
// time that does not exist, since a wrong guess would fix the keys.
func Infer(v Values) (Schema, error) {
	if err := v.Check(); err != nil {
		return nil, err
	}
	schema, timeKey := make(Schema, len(v)), ""
	for _, name := range v.names() {
		kind := cmp.Or(v[name].Granularity, v[name].looksLike())
		schema[name] = Spec{Kind: kind}
		if kind == String {
			continue
		}
		if _, err := plainTimelines[kind].coord(v[name]); err != nil {
			return nil, fmt.Errorf(`key %s: %w; if it is meant as text, declare the keys or send {"string":…}`, name, err)
		}
		if timeKey != "" {
			return nil, fmt.Errorf("keys %s and %s both look like times; declare the artifact's keys first to say what they are", timeKey, name)
		}
		timeKey = name
	}
	return schema, nil
}

func (v Value) looksLike() Kind {
	switch {
	case v.Literal || !isoTime.MatchString(v.Text):
		return String
	case len(v.Text) == len("2006-01-02"):
		return Day
	}
	return Hour
}
