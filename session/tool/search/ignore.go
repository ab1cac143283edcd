package search

import (
	"strings"
	"unicode"
)

// maxRuleBytes is the longest path, and bounds the time to match one rule.
const maxRuleBytes = 4096

// A rule is one line of an ignore file, as gitignore(5) defines it.
type rule struct {
	name     string   // matches a name at any depth, if segments is nil
	segments []string // matches a path below the file's folder
	negated  bool
	dirOnly  bool
}

// rules are one ignore file, and through outer, the weaker ones that also apply.
type rules struct {
	outer *rules
	dir   string // the file's folder: absolute, with slashes, ending in one
	list  []rule
	fold  bool // core.ignoreCase
}

// with returns r overlaid by an ignore file's content. A nil r has no rules.
func (r *rules) with(dir string, content []byte, fold bool) *rules {
	inner := &rules{outer: r, dir: dir, fold: fold}
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); fold {
			line = strings.ToLower(line)
		}
		if rule, ok := parseRule(line); ok {
			inner.list = append(inner.list, rule)
		}
	}
	if inner.list == nil {
		return r
	}
	return inner
}

func parseRule(line string) (r rule, ok bool) {
	if strings.HasPrefix(line, "#") || len(line) > maxRuleBytes {
		return r, false
	}
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		trimmed += " "
	}
	line, r.negated = strings.CutPrefix(trimmed, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	if !strings.Contains(line, "/") {
		r.name = line
		return r, line != ""
	}
	r.segments = splitPattern(strings.TrimPrefix(line, "/"))
	if last := len(r.segments) - 1; anyDepth(r.segments[last]) { // what is inside a folder, but not the folder
		r.segments = append(r.segments[:last], "*", "**")
	}
	return r, true
}

// splitPattern cuts at the slashes that are not inside a class, as in [^/].
func splitPattern(pattern string) (segments []string) {
	start := 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '/':
			segments, start = append(segments, pattern[start:i]), i+1
		case '\\':
			i++
		case '[':
			width, _ := matchClass(pattern[i:], 0)
			i += width - 1
		}
	}
	return append(segments, pattern[start:])
}

// ignores judges an entry whose folder is not ignored. The path is absolute, with slashes.
func (r *rules) ignores(path string, isDir bool) bool {
	for ; r != nil; r = r.outer {
		rel := path[len(r.dir):]
		if r.fold {
			rel = strings.ToLower(rel)
		}
		name := rel[strings.LastIndexByte(rel, '/')+1:]
		for i := len(r.list) - 1; i >= 0; i-- {
			rule := &r.list[i]
			if rule.dirOnly && !isDir {
				continue
			}
			if rule.segments == nil && matchName(rule.name, name) || rule.segments != nil && matchPath(rule.segments, rel) {
				return !rule.negated
			}
		}
	}
	return false
}

func anyDepth(segment string) bool { return len(segment) > 1 && strings.Trim(segment, "*") == "" }

// matchPath and matchName only ever go back to the latest wildcard, so no
// pattern in a repository can make them take exponential time.
func matchPath(segments []string, path string) bool {
	next, retry, retryPath := 0, -1, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case next < len(segments) && anyDepth(segments[next]):
			next++
			retry, retryPath = next, rest
		case next < len(segments) && matchName(segments[next], name):
			next, path = next+1, rest
		case retry < 0:
			return false
		default:
			next, path = retry, retryPath
			_, retryPath, _ = strings.Cut(retryPath, "/")
		}
	}
	for next < len(segments) && anyDepth(segments[next]) {
		next++
	}
	return next == len(segments)
}

func matchName(pattern, name string) bool {
	if pattern == "" || name == "" {
		return false
	}
	// Most rules end in a plain character, which rules out most names.
	if last := pattern[len(pattern)-1]; last != name[len(name)-1] && last != '*' && last != '?' && last != ']' {
		return false
	}
	p, n, retryP, retryN := 0, 0, -1, 0
	for n < len(name) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			retryP, retryN = p, n
		} else if width := matchByte(pattern[p:], name[n]); width > 0 {
			p, n = p+width, n+1
		} else if retryP >= 0 {
			retryN++
			p, n = retryP, retryN
		} else {
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// matchByte returns the length of pattern's first element if it matches c, else 0.
func matchByte(pattern string, c byte) int {
	switch {
	case pattern == "":
		return 0
	case pattern[0] == '[':
		if width, matched := matchClass(pattern, c); matched {
			return width
		}
	case pattern[0] == '\\':
		if len(pattern) > 1 && pattern[1] == c {
			return 2
		}
	case pattern[0] == '?' || pattern[0] == c:
		return 1
	}
	return 0
}

// matchClass reads the class that begins pattern. One that is never closed matches nothing.
func matchClass(pattern string, c byte) (width int, matched bool) {
	i := 1
	negated := len(pattern) > 1 && (pattern[1] == '!' || pattern[1] == '^')
	if negated {
		i++
	}
	literal := func() byte {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		i++
		return pattern[i-1]
	}
	for first := i; i < len(pattern); {
		if pattern[i] == ']' && i > first {
			return i + 1, matched != negated
		}
		if rest, ok := strings.CutPrefix(pattern[i:], "[:"); ok && strings.Contains(rest, ":]") {
			class, _, _ := strings.Cut(rest, ":]")
			matched, i = matched || inNamedClass(class, rune(c)), i+len(class)+4
			continue
		}
		low := literal()
		high := low
		if i+1 < len(pattern) && pattern[i] == '-' && pattern[i+1] != ']' {
			i++
			high = literal()
		}
		matched = matched || c == low || low <= c && c <= high
	}
	return len(pattern), false
}

func inNamedClass(class string, c rune) bool {
	letter, digit, graphic := unicode.IsLetter(c), unicode.IsDigit(c), c > ' ' && c < 0x7f
	return c < 0x80 && map[string]bool{
		"alnum": letter || digit, "alpha": letter, "blank": c == ' ' || c == '\t', "cntrl": unicode.IsControl(c),
		"digit": digit, "graph": graphic, "lower": unicode.IsLower(c), "print": graphic || c == ' ',
		"punct": graphic && !letter && !digit, "space": unicode.IsSpace(c), "upper": unicode.IsUpper(c),
		"xdigit": strings.ContainsRune("0123456789abcdefABCDEF", c),
	}[class]
}
