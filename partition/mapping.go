package partition

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MappingKind names a way for an output partition to choose its inputs.
type MappingKind string

// The kinds of mapping.
const (
	MapIdentity      MappingKind = "identity"        // the same key
	MapAll           MappingKind = "all"             // every defined partition that has ended
	MapStatic        MappingKind = "static"          // the key that Map gives, or else the same
	MapTimeWindow    MappingKind = "time_window"     // the window at the output's start, moved by Offset
	MapOverlap       MappingKind = "overlap"         // the windows that overlap output windows From…To
	MapSpecific      MappingKind = "specific"        // Keys, whatever the output
	MapForKeys       MappingKind = "for_keys"        // an unpartitioned input, for outputs that match Selectors
	MapSubset        MappingKind = "subset"          // the same key where the input defines it
	MapMulti         MappingKind = "multi"           // a mapping for each input key
	MapMultiToSingle MappingKind = "multi_to_single" // one key of several against a lone key
)

// MaxOffset bounds, in windows, how far a mapping may reach in either direction.
const MaxOffset = 1_000_000

// MaxBroadRefs bounds the entries of specific or for_keys that each stand for
// several partitions, because counting their overlaps is costly.
const MaxBroadRefs = 100

// Mapping says which input partitions an output partition reads. A nil
// *Mapping pairs keys by name, gathers the input's other keys and fans out
// over the output's.
type Mapping struct {
	Kind       MappingKind        `json:"kind"`
	Map        TextMap            `json:"map,omitempty"`        // static: output value to input value
	Offset     int                `json:"offset,omitzero"`      // time_window, in input windows
	From       int                `json:"from,omitzero"`        // overlap, in output windows
	To         int                `json:"to,omitzero"`          // overlap, in output windows
	Keys       []KeyRef           `json:"keys,omitempty"`       // specific
	Selectors  []Selector         `json:"selectors,omitempty"`  // for_keys
	Dimensions map[string]Pairing `json:"dimensions,omitempty"` // multi, by input key
	Dimension  string             `json:"dimension,omitempty"`  // multi_to_single
	Mapping    *Mapping           `json:"mapping,omitempty"`    // multi_to_single
}

// Pairing ties one input key to an output key within a multi mapping.
type Pairing struct {
	Downstream string   `json:"downstream,omitempty"` // the output key; the input key's own name by default
	Mapping    *Mapping `json:"mapping,omitempty"`
}

// KeyRef names partitions in a mapping: by Text where the definition has one
// key, or else by Where. Its JSON is a bare value or a selection.
type KeyRef struct {
	Text  string
	Where Selection
}

// MarshalJSONTo writes whichever form is set.
func (r KeyRef) MarshalJSONTo(enc *jsontext.Encoder) error {
	if r.Where != nil {
		return r.Where.MarshalJSONTo(enc)
	}
	return enc.WriteToken(jsontext.String(r.Text))
}

// UnmarshalJSONFrom reads either form.
func (r *KeyRef) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	*r = KeyRef{}
	if dec.PeekKind() == '{' {
		return r.Where.UnmarshalJSONFrom(dec)
	}
	r.Text, err = readScalar(dec)
	return err
}

// Selector picks output partitions for a for_keys mapping. Set one field.
type Selector struct {
	Key   *KeyRef   `json:"key,omitempty"`
	Range *KeyRange `json:"range,omitempty"`
}

// KeyRange is an inclusive range of a lone key, or a selection of several keys.
type KeyRange struct {
	From       string    `json:"from,omitempty"`
	To         string    `json:"to,omitempty"`
	Dimensions Selection `json:"dimensions,omitempty"`
}

// UnmarshalJSONFrom also takes numbers as the ends.
func (r *KeyRange) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*r = KeyRange{}
	var ends Constraint
	err := readObject(dec, `{"from":"a","to":"b"}`, func(name string) error {
		if name == "dimensions" {
			return r.Dimensions.UnmarshalJSONFrom(dec)
		}
		return ends.readEnd(dec, name, "from and to, or dimensions")
	})
	r.From, r.To = ends.From, ends.To
	return err
}

// MarshalJSONTo writes maps in order, so equal mappings have equal JSON.
func (m Mapping) MarshalJSONTo(enc *jsontext.Encoder) error {
	type fields Mapping
	return json.MarshalEncode(enc, fields(m), json.Deterministic(true))
}

// UnmarshalJSONFrom refuses unknown fields, and takes a bare kind such as "all".
func (m *Mapping) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*m = Mapping{}
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &m.Kind)
	}
	type fields Mapping
	return json.UnmarshalDecode(dec, (*fields)(m), json.RejectUnknownMembers(true))
}

// TextMap maps output values to input values. In JSON they may be numbers.
type TextMap map[string]string

// UnmarshalJSONFrom reads an object of scalars.
func (t *TextMap) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*t = TextMap{}
	return readObject(dec, `{"europe":"eu"}`, func(output string) (err error) {
		(*t)[output], err = readScalar(dec)
		return err
	})
}

// mappingFields lists the fields that each kind takes; a kind that takes any
// other than numbers requires the first.
var mappingFields = map[MappingKind][]string{
	MapIdentity: nil, MapAll: nil, MapSubset: nil,
	MapStatic: {"map"}, MapTimeWindow: {"offset"}, MapOverlap: {"from", "to"},
	MapSpecific: {"keys"}, MapForKeys: {"selectors"},
	MapMulti: {"dimensions"}, MapMultiToSingle: {"dimension", "mapping"},
}

// Check refuses a mapping that could not work between any two definitions.
// [NewEdge] checks the rest.
func (m *Mapping) Check() error {
	if m == nil {
		return nil
	}
	if err := m.checkFields(); err != nil {
		return err
	}
	if max(m.Offset, m.From, m.To) > MaxOffset || min(m.Offset, m.From, m.To) < -MaxOffset {
		return fmt.Errorf("%s reaches more than %d windows away, which is the limit", m.Kind, MaxOffset)
	}
	if m.From > m.To {
		return fmt.Errorf("overlap: from (%d) is after to (%d); both default to 0", m.From, m.To)
	}
	for _, s := range m.Selectors {
		if (s.Key == nil) == (s.Range == nil) {
			return errors.New(`for_keys: each selector is either {"key":…} or {"range":…}`)
		}
	}
	for name, pairing := range m.Dimensions {
		if err := pairing.Mapping.checkNested(); err != nil {
			return fmt.Errorf("multi: key %s: %w", quote(name), err)
		}
	}
	return m.Mapping.checkNested()
}

func (m *Mapping) checkFields() error {
	allowed, known := mappingFields[m.Kind]
	if !known {
		return fmt.Errorf("unknown mapping kind %s; use identity, all, static, time_window, overlap, "+
			"specific, for_keys, subset, multi or multi_to_single", quote(string(m.Kind)))
	}
	set := namesWhere(
		[]string{"map", "offset", "from", "to", "keys", "selectors", "dimensions", "dimension", "mapping"},
		len(m.Map) > 0, m.Offset != 0, m.From != 0, m.To != 0, len(m.Keys) > 0, len(m.Selectors) > 0,
		len(m.Dimensions) > 0, m.Dimension != "", m.Mapping != nil)
	for _, field := range set {
		if !slices.Contains(allowed, field) {
			return fmt.Errorf("a mapping of kind %s takes no %q", m.Kind, field)
		}
	}
	if len(allowed) > 0 && m.Kind != MapTimeWindow && m.Kind != MapOverlap && !slices.Contains(set, allowed[0]) {
		return fmt.Errorf("a mapping of kind %s needs %q, not empty", m.Kind, allowed[0])
	}
	return nil
}

func (m *Mapping) checkNested() error {
	if m != nil && slices.Contains([]MappingKind{MapMulti, MapMultiToSingle, MapForKeys, MapSubset}, m.Kind) {
		return fmt.Errorf("%s applies to whole partitions and cannot be nested in another mapping", m.Kind)
	}
	return m.Check()
}
