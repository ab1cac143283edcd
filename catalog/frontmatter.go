package catalog

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/adrg/frontmatter"
	"go.yaml.in/yaml/v3"
)

// Limits on front matter. Values are counted with aliases expanded.
const (
	maxHeaderSize   = 128 << 10
	maxHeaderValues = 20_000
	maxHeaderDepth  = 64
)

var (
	errNoHeader    = errors.New("it has no front matter: begin the file with a --- line, the fields and another --- line")
	errHeaderFound = errors.New("front matter found")
)

// A header is a file's front matter.
type header struct {
	fields []field
	// repairs say what was read otherwise than YAML would.
	repairs []lineError
}

// parseMarkdown splits a file into its front matter and its body. The body is returned even with an error.
func parseMarkdown(text string) (h header, body string, err error) {
	source, firstLine, body, err := splitHeader(text)
	if err != nil {
		return h, body, err
	}
	h, err = parseHeader(source, firstLine)
	return h, body, err
}

// splitHeader returns the text between the --- lines, the number of its first line, and what follows.
func splitHeader(text string) (source string, firstLine int, body string, err error) {
	blank := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	opening, rest, _ := strings.Cut(text[blank:], "\n")
	if strings.TrimSpace(opening) != "---" {
		return "", 0, text, errNoHeader
	}
	firstLine = 2 + strings.Count(text[:blank], "\n")
	end, size := 0, 0
	format := frontmatter.NewFormat("---", "---", func(data []byte, _ any) error {
		size = len(data)
		return errHeaderFound // Stops the library from copying the body.
	})
	for range maxHeaderDepth {
		_, err := frontmatter.MustParse(headerReader(rest[end:]), nil, format)
		if !errors.Is(err, errHeaderFound) {
			break
		}
		end += size
		closing, body, _ := strings.Cut(rest[end:], "\n")
		if strings.HasPrefix(closing, "---") {
			return rest[:end], firstLine, body, nil
		}
		// The library also stops at an indented ---, which is text in a block. Keys such as tools may follow.
		end = min(end+len(closing)+1, len(rest))
	}
	return "", 0, text, errorAt(firstLine-1, "its front matter has no closing, unindented --- line within %d KiB", maxHeaderSize>>10)
}

// headerReader gives the library an opening line and as much of rest as a header may take.
func headerReader(rest string) io.Reader {
	return io.MultiReader(strings.NewReader("---\n"), strings.NewReader(rest[:min(len(rest), maxHeaderSize+8)]))
}

func parseHeader(source string, firstLine int) (header, error) {
	if len(source) > maxHeaderSize {
		return header{}, errorAt(firstLine, "its front matter is larger than %d KiB", maxHeaderSize>>10)
	}
	var h header
	fields, plain := plainFields(source, firstLine)
	if !plain {
		var err error
		if fields, err = yamlFields(source, firstLine); err != nil {
			if h, err = repair(source, firstLine); err != nil {
				return header{}, err
			}
			fields = h.fields
		}
		if err := checkFields(fields, source, firstLine, len(h.repairs) > 0); err != nil {
			return header{}, err
		}
	}
	h.fields = fields
	return h, h.checkRepeats()
}

func isKeyByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-'
}

func isKey(s string) bool {
	for i := range len(s) {
		if !isKeyByte(s[i]) {
			return false
		}
	}
	return s != "" && len(s) <= 64 && s[0] != '-'
}

func textNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// yamlFields parses to nodes, which keeps scalars as they were written (name: no) and aliases unexpanded.
func yamlFields(source string, firstLine int) ([]field, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(source), &doc); err != nil || len(doc.Content) == 0 {
		return nil, err
	}
	root := doc.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, errors.New("expected key: value lines")
	}
	var fields []field
	for pair := range slices.Chunk(root.Content, 2) {
		fields = append(fields, field{foldKey(target(pair[0]).Value), firstLine + pair[0].Line - 1, target(pair[1])})
	}
	return fields, nil
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// fits reports whether a value is small enough once its aliases are expanded. Text counts by its length.
func fits(n *yaml.Node, depth int, budget *int) bool {
	n = target(n)
	if *budget -= 1 + len(n.Value)/64; *budget < 0 || depth > maxHeaderDepth {
		return false
	}
	return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !fits(child, depth+1, budget) })
}

// checkRepeats lets the first of a repeated key stand, unless the choice would decide what the agent may do.
func (h *header) checkRepeats() error {
	first := make(map[string]int, 8)
	for _, f := range h.fields {
		line, repeated := first[f.key]
		switch {
		case !repeated:
			first[f.key] = f.line
		case restricts(f.key):
			return errorAt(f.line, "this key is also set on line %d; keep one", line)
		case isKnownKey(f.key):
			h.repairs = append(h.repairs, lineError{f.line, fmt.Sprintf("this key is ignored: line %d already sets it", line)})
		}
	}
	return nil
}

// get returns a field by its folded key. The zero field stands for one that is absent.
func (h *header) get(key string) field {
	for _, f := range h.fields {
		if f.key == key {
			return f
		}
	}
	return field{}
}
