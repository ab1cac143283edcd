package catalog

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// plainFields reads the usual front matter, whose values are simple text, lists of it and | blocks, far faster
// than the YAML parser. It gives up on anything that YAML might read differently.
func plainFields(source string, firstLine int) ([]field, bool) {
	fields := make([]field, 0, 6)
	lines := strings.Split(source, "\n")
	for start, end := 0, 0; start < len(lines); start = end {
		end = start + 1
		for end < len(lines) && strings.HasPrefix(lines[end], " ") {
			end++
		}
		if lines[start] == "" && end == start+1 {
			continue
		}
		key, value, found := strings.Cut(lines[start], ":")
		if !found || !isKey(key) || value != "" && value[0] != ' ' {
			return nil, false
		}
		node := plainValue(strings.Trim(value, " "), lines[start+1:end])
		if node == nil {
			return nil, false
		}
		fields = append(fields, field{foldKey(key), firstLine + start, node})
	}
	return fields, true
}

// plainValue reads what follows a key, with the indented lines below it, or returns nil.
func plainValue(value string, below []string) *yaml.Node {
	if len(below) == 0 {
		if inner, ok := strings.CutPrefix(value, "["); ok {
			if inner, ok = strings.CutSuffix(inner, "]"); !ok || strings.ContainsAny(inner, "[]{}:?#") {
				return nil
			}
			return plainList(strings.Split(inner, ","))
		}
		return plainScalar(value)
	}
	margin := below[0][:len(below[0])-len(strings.TrimLeft(below[0], " "))]
	if value == "" {
		margin += "- "
	}
	inner := make([]string, len(below))
	for i, line := range below {
		var ok bool
		if inner[i], ok = strings.CutPrefix(line, margin); !ok || inner[0] == "" || !isPrintable(line) {
			return nil
		}
	}
	switch value {
	case "":
		return plainList(inner)
	case "|":
		return textNode(strings.Join(inner, "\n") + "\n")
	}
	return nil
}

func plainList(items []string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Content: make([]*yaml.Node, len(items))}
	for i, item := range items {
		if list.Content[i] = plainScalar(strings.Trim(item, " ")); list.Content[i] == nil {
			return nil
		}
	}
	return list
}

func plainScalar(s string) *yaml.Node {
	if s == "" || !isPrintable(s) {
		return nil
	}
	if s[0] == '"' {
		if inner, closed := strings.CutSuffix(s[1:], `"`); closed && !strings.Contains(inner, `"`) && !strings.Contains(inner, `\`) {
			return textNode(inner)
		}
		return nil
	}
	special := strings.Contains(s, ": ") || strings.Contains(s, " #") || strings.HasSuffix(s, ":") || strings.EqualFold(s, "null")
	if special || !isKeyByte(s[0]) || s[0] == '-' {
		return nil
	}
	return textNode(s)
}

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' && (r == utf8.RuneError || !unicode.IsPrint(r)) })
}
