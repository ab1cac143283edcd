package permission

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/brood/brood/catalog/fspath"
)

// maxPatternForks bounds the parts of a pattern that make matching backtrack.
const maxPatternForks = 6

// A pathPattern is a gitignore pattern tied to a folder. What matches a folder matches all that is in it.
type pathPattern struct {
	base string
	// glob is empty for base itself.
	glob string
	// needle is literal text that every match contains; it spares most paths the glob.
	needle string
	// floats makes the glob match at any depth, and roams outside base too.
	floats, roams bool
}

// pathPatterns compiles the specifier of a Read or Edit rule, once for each name that its folder has.
func (p *Policy) pathPatterns(spec, root string, grants bool) []pathPattern {
	base, glob, relative := p.anchor(spec, root)
	glob = strings.Trim(glob, "/")
	if !doublestar.ValidatePattern(glob) {
		glob = escapeGlob(glob)
	}
	// The literal folders at the start belong to the base, where links and ".." can be resolved.
	literal, rest := splitLiteral(glob)
	fixed := filepath.Join(base, literal)
	patterns := []pathPattern{{base: fixed, glob: rest}, {base: filepath.Join(resolve(base), literal), glob: rest}}
	// A link in the project must not stretch an allow rule, but /tmp may well be one.
	if !grants || !within(fixed, p.config.Cwd, root) {
		patterns = append(patterns, pathPattern{base: resolve(fixed), glob: rest})
	}
	if !grants && strings.ContainsAny(glob, "[{") {
		patterns = append(patterns, pathPattern{base: filepath.Join(base, strings.TrimSuffix(glob, "/**"))})
	}
	if bare := !strings.Contains(strings.TrimSuffix(spec, "/"), "/"); relative && glob != "" && (bare || !grants) {
		for _, dir := range []string{base, p.cwd} {
			patterns = append(patterns, pathPattern{base: dir, glob: glob, floats: true, roams: !grants && strings.Trim(glob, "*/") != ""})
		}
	}
	for i := range patterns {
		patterns[i].glob = fold(patterns[i].glob)
		patterns[i].needle = needleOf(patterns[i].glob)
	}
	return slices.Compact(patterns)
}

// anchor splits a specifier into the folder that it starts from and the rest.
func (p *Policy) anchor(spec, root string) (base, glob string, relative bool) {
	switch {
	case windows && filepath.IsAbs(spec) && !strings.HasPrefix(spec, "//"):
		return filepath.VolumeName(spec) + separator, filepath.ToSlash(spec[len(filepath.VolumeName(spec)):]), false
	case strings.HasPrefix(spec, "//"):
		path := fspath.Native(spec[1:])
		volume := filepath.VolumeName(path)
		return cmp.Or(volume, filepath.VolumeName(p.cwd)) + separator, path[len(volume):], false
	case spec == "~" || strings.HasPrefix(spec, "~/"):
		return p.config.Home, spec[1:], false
	case strings.HasPrefix(spec, "/"):
		return cmp.Or(root, p.config.Cwd), spec, false
	}
	return p.config.Cwd, strings.TrimPrefix(spec, "./"), true
}

const globSpecials = `*?[]{}\`

func splitLiteral(glob string) (literal, rest string) {
	special := strings.IndexAny(glob, globSpecials)
	if special < 0 {
		return glob, ""
	}
	cut := strings.LastIndexByte(glob[:special], '/') + 1
	return glob[:cut], glob[cut:]
}

func needleOf(glob string) (needle string) {
	if strings.ContainsAny(glob, `[{\`) {
		return ""
	}
	for piece := range strings.FieldsFuncSeq(glob, func(c rune) bool { return c == '*' || c == '?' || c == '/' }) {
		if len(piece) > len(needle) {
			needle = piece
		}
	}
	return needle
}

func escapeGlob(text string) string {
	var b strings.Builder
	for _, c := range text {
		if strings.ContainsRune(globSpecials, c) {
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}

// pathRule writes the rule for one absolute path, followed by suffix.
func pathRule(tool, path, suffix string) string {
	path = filepath.ToSlash(path)
	if windows {
		path = "/" + strings.Replace(path, ":", "", 1)
	}
	text := tool + "(/" + escapeGlob(strings.TrimSuffix(path, "/")) + suffix + ")"
	if Check(text, string(Allow)) != nil {
		return ""
	}
	return text
}

func (pattern *pathPattern) match(path string) bool {
	rest, ok := below(pattern.base, path)
	// Outside base, the folders that the two share are left out: a project in ~/build is not all "build".
	for dir := pattern.base; !ok && pattern.roams && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		rest, ok = below(dir, path)
	}
	if !ok || pattern.glob == "" {
		return ok
	}
	rest = fold(filepath.ToSlash(rest))
	if !strings.Contains(rest, pattern.needle) {
		return false
	}
	glob := pattern.glob
	if pattern.floats {
		glob = "**/" + glob
	}
	for {
		if doublestar.MatchUnvalidated(glob, rest) {
			return true
		}
		end := strings.LastIndexByte(rest, '/')
		if end < 0 {
			return false
		}
		rest = rest[:end]
	}
}
