package applyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/partledger/partledger/internal/cli/textfile"
)

// lineError is a fault at a line of the file.
type lineError struct {
	error
	line int
}

// atLine gives err a line, unless it has a more exact one already.
func atLine(line int, err error) error {
	if _, located := errors.AsType[*lineError](err); located {
		return err
	}
	return &lineError{err, line}
}

// parseDocuments reads JSON, or any number of YAML documents.
func parseDocuments(text []byte) ([]*yaml.Node, error) {
	// Some JSON is not YAML: escaped surrogate pairs, tabs, long names.
	if jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowDuplicateNames(true))
		node, err := jsonNode(decoder, &textfile.LineCounter{Text: text})
		return []*yaml.Node{node}, err
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		documents = append(documents, document.Content...)
	}
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// syntaxError puts the YAML parser's error in the terms of the file.
func syntaxError(text []byte, err error) error {
	start := bytes.TrimSpace(text)
	if bytes.HasPrefix(start, []byte("```")) {
		return errors.New("it begins with the ``` of a Markdown block; remove that line and the last")
	}
	if bytes.HasPrefix(start, []byte("//")) {
		return errors.New("it begins with a // comment, which JSON does not allow; in YAML a comment begins with #")
	}
	if bytes.HasPrefix(start, []byte("{")) {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(text, new(any))); ok {
			return atLine((&textfile.LineCounter{Text: text}).At(syntax.ByteOffset), fmt.Errorf("malformed JSON: %w", syntax.Err))
		}
	}
	match := yamlError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	err = fmt.Errorf("malformed YAML: %s; indent with plain spaces, not tabs, and quote a value that holds ': ' or starts with punctuation", match[2])
	if offset := bytes.IndexRune(text, '\u00a0'); offset >= 0 {
		err = fmt.Errorf("malformed YAML: %s; line %d has a no-break space, which is not a plain one", match[2], (&textfile.LineCounter{Text: text}).At(int64(offset)))
	}
	if line, _ := strconv.Atoi(match[1]); line > 0 {
		return atLine(line, err)
	}
	return err
}

func jsonNode(decoder *jsontext.Decoder, lines *textfile.LineCounter) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String(), Line: lines.At(decoder.InputOffset())}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	case '"':
		node.Style = yaml.DoubleQuotedStyle
		return node, nil
	default:
		return node, nil
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child, err := jsonNode(decoder, lines)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}

// member is one name of a mapping, with its value.
type member struct {
	name  string
	line  int
	value *yaml.Node
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// maxMerges stops a mapping that merges itself.
const maxMerges = 100

// members lists a mapping, with what its << keys merge in. what names it in an error.
func members(node *yaml.Node, what string) ([]member, error) {
	var all []member
	taken := map[string]bool{}
	for sources, count := []*yaml.Node{node}, 0; len(sources) > 0; count++ {
		source := resolve(sources[0])
		if sources = sources[1:]; source.Kind != yaml.MappingNode {
			return nil, atLine(source.Line, fmt.Errorf("%s must be a mapping of name: value", what))
		}
		if count > maxMerges {
			return nil, atLine(node.Line, fmt.Errorf("%s merges itself, or is past the limit of %d merged mappings", what, maxMerges))
		}
		lines := map[string]int{}
		for i := 0; i < len(source.Content); i += 2 {
			key, value := resolve(source.Content[i]), resolve(source.Content[i+1])
			switch merge := key.ShortTag() == "!!merge"; {
			case merge && value.Kind == yaml.SequenceNode:
				sources = append(sources, value.Content...)
			case merge:
				sources = append(sources, value)
			case key.Kind != yaml.ScalarNode:
				return nil, atLine(key.Line, errors.New("a name must be plain text"))
			case lines[key.Value] != 0:
				return nil, atLine(key.Line, fmt.Errorf("%q is already given on line %d", key.Value, lines[key.Value]))
			case !taken[key.Value]:
				all = append(all, member{key.Value, key.Line, value})
			}
			taken[key.Value], lines[key.Value] = true, key.Line
		}
	}
	return all, nil
}

// lineOf is the line of the deepest node on a path of names and indexes.
func lineOf(node *yaml.Node, path ...string) int {
	line := node.Line
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			line, node = node.Content[i].Line, resolve(node.Content[i])
			continue
		}
		all, _ := members(node, "") // a scalar has none
		for _, m := range all {
			if m.name == step {
				line, node = m.line, m.value
			}
		}
	}
	return line
}
