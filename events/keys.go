package events

import (
	"errors"
	"fmt"
	"time"

	"github.com/partledger/partledger/partition"
)

// KeysAdd adds keys to a dynamic set, or changes when they are expected.
type KeysAdd struct {
	Once
	Set  string          `json:"set"`
	Keys partition.Texts `json:"keys,omitzero"`
	// From is a date, a time or "always". Without it, a key that the set has stays
	// as it is, and any other is expected at all times.
	From string `json:"from,omitzero"`
	// Members, in place of Keys and From, gives each of its keys exactly these spans.
	Members []partition.Member `json:"members,omitzero"`
}

// Kind implements [Request].
func (*KeysAdd) Kind() Kind { return KindKeysAdd }

// Validate implements [Request].
func (k *KeysAdd) Validate() error {
	if k.Members == nil {
		_, err := k.FromTime()
		return firstError(checkSetKeys(k.Set, "keys", k.Keys), err)
	}
	if k.Keys != nil || k.From != "" {
		return errors.New("give either members, or keys and from")
	}
	keys := make([]string, len(k.Members))
	for i, member := range k.Members {
		keys[i] = member.Key
	}
	if err := checkSetKeys(k.Set, "members", keys); err != nil {
		return err
	}
	if _, err := partition.MergeMembers(k.Members); err != nil {
		return fmt.Errorf("members: %w", err)
	}
	return nil
}

// FromTime reads From, in UTC unless it names an offset. It is zero for "always".
func (k *KeysAdd) FromTime() (time.Time, error) { return parseFrom(k.From) }

// KeysRemove removes keys from a dynamic set. What has landed under them stays live.
type KeysRemove struct {
	Once
	Set  string          `json:"set"`
	Keys partition.Texts `json:"keys"`
	// From is a date, a time or "always": the keys are not expected or read in the
	// windows that begin at or after it. Without it, each key ends with its last
	// live window, and its gaps before that are excused.
	From string `json:"from,omitzero"`
}

// Kind implements [Request].
func (*KeysRemove) Kind() Kind { return KindKeysRemove }

// Validate implements [Request].
func (k *KeysRemove) Validate() error {
	_, err := k.FromTime()
	return firstError(checkSetKeys(k.Set, "keys", k.Keys), err)
}

// FromTime reads From as [KeysAdd.FromTime] does.
func (k *KeysRemove) FromTime() (time.Time, error) { return parseFrom(k.From) }

func parseFrom(text string) (from time.Time, err error) {
	if text == "" {
		return from, nil
	}
	if from, err = partition.ParseBound(text); err != nil {
		return from, fmt.Errorf("from: %w", err)
	}
	return from, nil
}

func checkSetKeys(set, field string, keys []string) error {
	if err := partition.CheckName("set", set); err != nil {
		return err
	}
	if keys == nil {
		return errors.New("keys is required: a list of text values")
	}
	for i, key := range keys {
		if key == "" {
			return fmt.Errorf("%s[%d] is empty", field, i)
		}
		if len(Token(key)) > MaxViewKeyBytes {
			return fmt.Errorf("%s[%d] is past the limit of %d bytes for an encoded key", field, i, MaxViewKeyBytes)
		}
	}
	return nil
}

// KeySpans is some of the keys that an event changes, and the spans that it leaves them with.
type KeySpans struct {
	Keys  []string        `json:"keys"`
	Spans partition.Spans `json:"spans"`
}

// SetChange returns the outcome of a keys.add or keys.remove: the members as it
// leaves them, and the keys that it takes out of the set altogether.
func (e *Event) SetChange() (members []partition.Member, gone []string) {
	stated := map[string]partition.Spans{}
	for _, group := range e.Spans {
		for _, key := range group.Keys {
			stated[key] = group.Spans
		}
	}
	usual := partition.Spans{{From: e.From}}
	for _, key := range e.Keys {
		switch {
		case stated[key] != nil:
			members = append(members, partition.Member{Key: key, Spans: stated[key]})
		case e.Type == KindKeysAdd:
			members = append(members, partition.Member{Key: key, Spans: usual})
		default:
			gone = append(gone, key)
		}
	}
	return members, gone
}

// MaxRetiredValues bounds the landed values of a string key that an amendment to a static list may leave out.
const MaxRetiredValues = 5000

// needsFormat2 reports whether the keys have a member that a reader of format 1 cannot read.
func (s *Schema) needsFormat2() bool {
	for _, spec := range s.Keys {
		if len(spec.Spans) > 0 || spec.Keep != "" || spec.Due != "" {
			return true
		}
	}
	return s.Description != "" || s.Owner != ""
}
