package partition

import "time"

// World supplies what a definition cannot know by itself.
type World interface {
	Now() time.Time
	// Members returns the set of a dynamic key, or the values seen so far of a
	// string key.
	Members(dim *Dimension) (*Members, error)
	// FirstLanded returns the start of the earliest window of a time key that
	// has a live version, if any has.
	FirstLanded(dim *Dimension) (time.Time, bool, error)
}

// At returns the World at a given time in which no set has members and nothing
// has landed. It is enough for static keys, and for time keys with a start.
func At(now time.Time) World { return emptyWorld(now) }

type emptyWorld time.Time

func (w emptyWorld) Now() time.Time                                { return time.Time(w) }
func (emptyWorld) Members(*Dimension) (*Members, error)            { return nil, nil }
func (emptyWorld) FirstLanded(*Dimension) (time.Time, bool, error) { return time.Time{}, false, nil }
