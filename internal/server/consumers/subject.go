package consumers

import "strings"

// Action is what a client does to a consumer by publishing on a subject.
type Action int

// The actions. Reading a consumer's state is none of them.
const (
	None Action = iota
	Create
	Delete
	Pull
	Acknowledge
	// Resume answers a push consumer's flow control.
	Resume
)

// ID names a consumer. Name is empty where a request leaves it to its body or to NATS.
type ID struct{ Stream, Name string }

// ParseSubject says what publishing on a subject does, and to which consumer.
func ParseSubject(subject string) (Action, ID) {
	if !strings.HasPrefix(subject, "$JS.") {
		return None, ID{}
	}
	for _, form := range []struct {
		prefix string
		action Action
		// A subject of more than shortTokens has a domain and an account before the stream.
		shortTokens int
	}{
		{"$JS.ACK.", Acknowledge, 9}, {"$JS.FC.", Resume, 5}, {"$JS.API.CONSUMER.MSG.NEXT.", Pull, 0},
		{"$JS.API.CONSUMER.CREATE.", Create, 0}, {"$JS.API.CONSUMER.DURABLE.CREATE.", Create, 0}, {"$JS.API.CONSUMER.DELETE.", Delete, 0},
	} {
		rest, found := strings.CutPrefix(subject, form.prefix)
		if !found {
			continue
		}
		tokens := append(strings.SplitN(rest, ".", 5), "")
		if form.shortTokens > 0 && strings.Count(subject, ".") >= form.shortTokens {
			tokens = tokens[2:]
		}
		return form.action, ID{tokens[0], tokens[1]}
	}
	return None, ID{}
}
