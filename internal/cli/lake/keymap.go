package lake

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/partledger/partledger/partition"
)

var mapPlaceholder = regexp.MustCompile(`\{([^{}]+)\}`)

// KeyMap makes one key out of other fields, as in date={year}-{month}-{day}.
type KeyMap struct {
	key      string
	literals []string // one more than names
	names    []string
}

// ParseKeyMap reads KEY=TEMPLATE.
func ParseKeyMap(text string) (KeyMap, error) {
	key, template, _ := strings.Cut(text, "=")
	m := KeyMap{key: key, literals: mapPlaceholder.Split(template, -1)}
	for _, match := range mapPlaceholder.FindAllStringSubmatch(template, -1) {
		m.names = append(m.names, match[1])
	}
	if template == "" || strings.ContainsAny(strings.Join(m.literals, ""), "{}") {
		return m, fmt.Errorf("%q is not KEY=TEMPLATE, such as date={year}-{month}-{day}", text)
	}
	return m, partition.CheckKeyName(key)
}

// applyMaps replaces the fields that maps use with the keys that they make.
func applyMaps(maps []KeyMap, fields []field) ([]field, error) {
	if len(maps) == 0 {
		return fields, nil
	}
	var mapped []field
	used := make([]bool, len(fields))
	for _, m := range maps {
		value := m.literals[0]
		for i, name := range m.names {
			at := findField(fields, name)
			if at < 0 || fields[at].value == "" {
				return nil, fmt.Errorf("--map %s needs a value for {%s}; the fields here are %s", m.key, name, fieldNames(fields))
			}
			value, used[at] = value+fields[at].value+m.literals[i+1], true
		}
		mapped = append(mapped, field{name: m.key, value: value})
	}
	for i, f := range fields {
		if used[i] {
			continue
		}
		if slices.ContainsFunc(maps, func(m KeyMap) bool { return m.key == f.name }) {
			return nil, fmt.Errorf("--map would overwrite the field %s, which is already here", f.name)
		}
		mapped = append(mapped, f)
	}
	return mapped, nil
}

// findField prefers the exact name to one in another letter case. It is -1 without either.
func findField(fields []field, name string) int {
	if at := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
}

func fieldNames(fields []field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return strings.Join(names, ", ")
}
