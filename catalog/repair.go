package catalog

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// restricts reports whether losing a key would let an agent or skill do more than its author meant.
func restricts(key string) bool {
	switch key {
	case "tools", "disallowedtools", "permissionmode", "isolation", "readonly", "disablemodelinvocation":
		return true
	}
	return false
}

func isKnownKey(key string) bool {
	switch key {
	case "name", "description", "model", "effort", "maxturns", "skills", "mcpservers", "hooks", "memory", "background",
		"omitclaudemd", "color", "initialprompt", "outputschema", "autocompactwindow", "experimental",
		"whentouse", "argumenthint", "arguments", "userinvocable", "allowedtools", "paths", "shell", "metadata",
		"license", "compatibility", "context", "agent":
		return true
	}
	return restricts(key)
}

// keyOf returns the folded key that an unindented line starts with, or "".
func keyOf(line string) string {
	key, _, found := strings.Cut(line, ":")
	if key = strings.Trim(strings.TrimRight(key, " \t"), `"'`); !found || !isKey(key) {
		return ""
	}
	return foldKey(key)
}

// A chunk is one key with the lines that belong to it.
type chunk struct {
	key   string
	line  int
	lines []string
}

// chunks splits a header at its keys. A description runs on to the next known key, because people paste
// examples there whose lines look like keys ("Context:", "user:").
func chunks(source string, firstLine int) []chunk {
	list := []chunk{{line: firstLine}}
	for i, line := range strings.Split(source, "\n") {
		last := &list[len(list)-1]
		key := keyOf(line)
		example := !isKnownKey(key) || (key == "context" || key == "agent") && !isForkLine(line)
		if key == "" || last.key == "description" && example {
			last.lines = append(last.lines, line)
			continue
		}
		list = append(list, chunk{key, firstLine + i, []string{line}})
	}
	return list
}

// isForkLine tells a skill's "context: fork" and "agent: Explore" from an example's "Context: A flat loaf."
func isForkLine(line string) bool {
	return len(strings.Fields(line)) == 2 && (line[0] == 'c' || line[0] == 'a')
}

// repair reads a header that is not valid YAML, one key at a time, so that a slip costs only its own key.
func repair(source string, firstLine int) (header, error) {
	var h header
	for _, c := range chunks(source, firstLine) {
		text := strings.Join(c.lines, "\n")
		if fields, plain := plainFields(text, c.line); plain {
			h.fields = append(h.fields, fields...)
			continue
		}
		fields, err := yamlFields(text, c.line)
		switch {
		case err == nil:
			h.fields = append(h.fields, fields...)
		case c.key == "":
			return h, errorAt(c.line, "its front matter does not start with a key: value line")
		default:
			f, err := c.asText(err)
			if err != nil {
				return h, err
			}
			h.fields = append(h.fields, f)
			h.repairs = append(h.repairs, lineError{c.line, "repaired: this value is not valid YAML, so it was read as plain text; put it in quotes, or indent it under |"})
		}
	}
	if len(h.repairs) == 0 {
		return h, errorAt(firstLine, "its front matter is not valid YAML")
	}
	return h, nil
}

// asText takes a value literally, where that cannot change what it permits.
func (c chunk) asText(cause error) (field, error) {
	_, value, _ := strings.Cut(strings.Join(c.lines, "\n"), ":")
	value = strings.TrimSpace(value)
	structured := slices.Contains([]string{"hooks", "mcpservers", "outputschema"}, c.key)
	// "tools: *" and "tools:Read" are plain enough. Brackets, quotes, comments and further lines are not.
	if structured || restricts(c.key) && strings.ContainsAny(value, "\n[]{}\"'#:&!|>") {
		message := strings.TrimPrefix(cause.Error(), "yaml: ")
		if _, rest, numbered := strings.Cut(message, ": "); numbered && strings.HasPrefix(message, "line ") {
			message = rest
		}
		return field{}, errorAt(c.line, "this value is not valid YAML (%s), and a guess could permit too much", message)
	}
	if style, block, ok := strings.Cut(value, "\n"); ok && strings.Trim(style, "|>+- ") == "" {
		value = strings.TrimSpace(block)
	}
	if len(value) > 1 && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0] {
		value = value[1 : len(value)-1]
	}
	return field{c.key, c.line, textNode(value)}, nil
}

// checkFields refuses alias bombs, and a header in which a restriction is written but was not read as a key:
// an open quote or a stray indent can make it part of another value, and no tools means every tool (A4).
func checkFields(fields []field, source string, firstLine int, repaired bool) error {
	budget := maxHeaderValues
	read := map[string]bool{}
	for _, f := range fields {
		if !fits(f.value, 0, &budget) {
			return errorAt(f.line, "its front matter expands to more than %d values or %d levels", maxHeaderValues, maxHeaderDepth)
		}
		if f.key == "<<" {
			return errorAt(f.line, "a merge key (<<) is not read at the top level; write the fields out")
		}
		read[f.key] = true
	}
	for i, line := range strings.Split(source, "\n") {
		key := keyOf(line)
		if repaired {
			key = intendedKey(line)
		}
		if restricts(key) && !read[key] {
			return errorAt(firstLine+i, "this line was read as part of another value; write it unindented as key: value, and close any quote above it")
		}
	}
	return nil
}

// intendedKey is keyOf for a line that may be indented, or have lost its colon. "Tools are …" is still prose.
func intendedKey(line string) string {
	line = strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && r != '#' })
	rest := strings.TrimLeftFunc(line, func(r rune) bool { return r < utf8.RuneSelf && isKeyByte(byte(r)) })
	if line == rest || line[0] < 'a' && strings.IndexAny(strings.TrimLeft(rest, ` "'`), ":=：") != 0 {
		return ""
	}
	return foldKey(line[:len(line)-len(rest)])
}

// strayRestriction finds a restriction that a --- line inside the description pushed into the body: one that the
// front matter lacks, outside code, with a --- line still to come.
func strayRestriction(h header, text, body string) error {
	if !strings.Contains(body, "---") { // Far quicker than the search from the end.
		return nil
	}
	first := 1 + strings.Count(text[:len(text)-len(body)], "\n")
	number, fenced := first-1, false
	for line := range strings.Lines(body[:strings.LastIndex(body, "\n---")+1]) {
		number++
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		} else if key := keyOf(line); !fenced && restricts(key) && line[0] >= 'a' && !h.get(key).present() {
			return errorAt(number, "the --- on line %d ends the front matter before this key; remove or indent that line", first-1)
		}
	}
	return nil
}
