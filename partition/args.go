package partition

import (
	"errors"
	"fmt"
	"strings"
)

// escapable lists what a backslash makes literal in an argument. Before any
// other character a backslash is itself.
const escapable = `\,. `

// ParseArgs reads command-line selections: k=a,b for values, and k=a..b, k=a..
// or k=..b for a range. Spaces around a separator are dropped. A backslash
// makes a comma, dot, space or backslash literal. Repeating a key adds values.
func ParseArgs(args []string) (Selection, error) {
	s := Selection{}
	for _, arg := range args {
		name, text, err := cutArg(arg)
		if err != nil {
			return nil, err
		}
		c, err := parseConstraint(text)
		if earlier, repeated := s[name]; repeated && err == nil {
			if earlier.isRange() || c.isRange() {
				err = errors.New("the key is given twice, and a range cannot be combined with anything")
			}
			c.Values = append(earlier.Values, c.Values...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(arg), err)
		}
		s[name] = c
	}
	return s, s.Check()
}

// ParseValues reads the command-line form of one partition. Each k=v is a
// single value, separators included; the escapes of [ParseArgs] also work, so
// one spelling serves to publish and to select.
func ParseValues(args []string) (Values, error) {
	values := Values{}
	for _, arg := range args {
		name, text, err := cutArg(arg)
		if err != nil {
			return nil, err
		}
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("key %s is given twice; a partition has one value for each key", quote(name))
		}
		values[name] = Value{Text: unescape(text)}
	}
	return values, values.Check()
}

// Args is the inverse of [ParseArgs], sorted by name.
func (s Selection) Args() []string {
	args := make([]string, 0, len(s))
	for _, name := range s.names() {
		args = append(args, name+"="+s[name].String())
	}
	return args
}

// String gives the constraint as [ParseArgs] reads it.
func (c Constraint) String() string {
	if c.isRange() {
		return escape(c.From) + ".." + escape(c.To)
	}
	texts := make([]string, len(c.Values))
	for i, text := range c.Values {
		texts[i] = escape(text)
	}
	return strings.Join(texts, ",")
}

func cutArg(arg string) (name, text string, err error) {
	name, text, found := strings.Cut(arg, "=")
	if !found || name == "" {
		return "", "", fmt.Errorf("%s is not KEY=VALUE, such as date=2026-08-02", quote(arg))
	}
	return name, text, nil
}

func parseConstraint(text string) (Constraint, error) {
	items, ends := splitUnescaped(text, ","), splitUnescaped(text, "..")
	switch {
	case len(ends) == 1:
		return Constraint{Values: items}, nil
	case len(ends) > 2 || len(items) > 1:
		return Constraint{}, errors.New(`give a list (a,b) or one range (a..b); write \, and \. for a literal comma or dot`)
	}
	return Constraint{From: ends[0], To: ends[1]}, nil
}

// splitUnescaped is splitEscaped with the parts unescaped.
func splitUnescaped(text, separator string) []string {
	parts := splitEscaped(text, separator)
	for i, part := range parts {
		parts[i] = unescape(part)
	}
	return parts
}

// splitEscaped splits text at each separator that is not escaped, and drops the bare spaces beside it.
func splitEscaped(text, separator string) []string {
	var parts []string
	start, end := 0, 0 // the current part, without trailing spaces
	for i := 0; i < len(text); {
		switch {
		case isEscape(text, i):
			i += 2
			end = i
		case strings.HasPrefix(text[i:], separator):
			parts = append(parts, text[start:end])
			i = len(text) - len(strings.TrimLeft(text[i+len(separator):], " "))
			start, end = i, i
		case text[i] == ' ':
			i++
		default:
			i++
			end = i
		}
	}
	return append(parts, text[start:])
}

func isEscape(text string, i int) bool {
	return text[i] == '\\' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0
}

func unescape(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if isEscape(text, i) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func escape(text string) string {
	var b strings.Builder
	for i := range len(text) {
		c, atEdge := text[i], i == 0 || i == len(text)-1
		if c == '\\' || c == ',' || c == ' ' && atEdge || c == '.' && (atEdge || text[i+1] == '.') {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}
