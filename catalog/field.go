package catalog

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A field is one top-level key, folded by foldKey.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

func (f field) present() bool { return f.value != nil }

func (f field) empty() bool { return f.value == nil || f.value.Tag == "!!null" }

// text returns a scalar. A list is given back as it was probably meant: argument-hint: [file].
func (f field) text() string {
	if f.empty() {
		return ""
	}
	if items, ok := f.items(); ok && f.value.Kind == yaml.SequenceNode {
		return "[" + strings.Join(items, ", ") + "]"
	}
	return strings.TrimSpace(f.value.Value)
}

// items returns a list of scalars, or a scalar as a list of one.
func (f field) items() ([]string, bool) {
	if f.empty() {
		return nil, true
	}
	if f.value.Kind != yaml.SequenceNode {
		return []string{f.value.Value}, f.value.Kind == yaml.ScalarNode
	}
	var items []string
	for _, item := range f.value.Content {
		if item = target(item); item.Kind != yaml.ScalarNode {
			return nil, false
		}
		items = append(items, item.Value)
	}
	return items, true
}

// names returns a list of names, written as a list or with separators between them. It is nil only if absent.
func (f field) names(separators string) ([]string, error) {
	if !f.present() {
		return nil, nil
	}
	items, ok := f.items()
	if !ok {
		return nil, errorAt(f.line, "expected names, as a list or with commas between them")
	}
	names := make([]string, 0, 8)
	for _, item := range items {
		if names, ok = appendNames(names, item, separators); !ok {
			return nil, errorAt(f.line, "the brackets in %q do not match", clip(item, 80))
		}
	}
	return names, nil
}

// appendNames splits s outside brackets, and reports whether they match.
func appendNames(names []string, s, separators string) ([]string, bool) {
	depth, start := 0, 0
	for i := range len(s) + 1 {
		switch {
		case i == len(s) || depth == 0 && strings.IndexByte(separators, s[i]) >= 0:
			if name := strings.Trim(strings.TrimSpace(s[start:i]), `"'`); name != "" {
				names = append(names, name)
			}
			start = i + 1
		case s[i] == '(' || s[i] == '{':
			depth++
		case s[i] == ')' || s[i] == '}':
			if depth--; depth < 0 {
				return names, false
			}
		}
	}
	return names, depth == 0
}

// repeatedKey returns a key that one mapping has twice. The decoder would make an error for each pair of them.
func repeatedKey(n *yaml.Node) *yaml.Node {
	n = target(n)
	keys := map[string]bool{}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			if keys[child.Value] {
				return child
			}
			keys[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

func (f field) json() ([]byte, error) {
	if key := repeatedKey(f.value); key != nil {
		return nil, errorAt(f.line, "this value has the key %q twice; keep one", clip(key.Value, 80))
	}
	var value any
	if err := f.value.Decode(&value); err != nil {
		return nil, errorAt(f.line, "%v", err)
	}
	raw, err := json.Marshal(value)
	if err != nil {
		return nil, errorAt(f.line, "this value has no JSON form; quote its keys")
	}
	return raw, nil
}

// SplitRules parts permission rules at the commas and spaces outside their brackets, and reports whether those match.
func SplitRules(list string) ([]string, bool) { return appendNames(nil, list, ", \t\n") }
