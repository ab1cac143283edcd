package tool

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/cut"
)

// A fileFilter is Grep's "glob" and "type".
type fileFilter struct {
	include, exclude, language []glob
	// root is the searched folder as it is shown. Models write globs both from there and from the working directory.
	root string
}

func newFileFilter(globs, language, root string) (f fileFilter, err error) {
	f.root = filepath.ToSlash(root)
	patterns := splitGlobs(globs)
	if len(patterns) > 100 {
		return f, errors.New(`"glob" has over 100 patterns`)
	}
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		g, err := parseGlob("glob", pattern)
		if excludes {
			g, err = parseGlob("glob", strings.TrimSuffix(pattern, "/"))
			f.exclude = append(f.exclude, g)
		} else {
			f.include = append(f.include, g)
		}
		if err != nil {
			return f, err
		}
	}
	if language == "" {
		return f, nil
	}
	known := languages()
	for names, files := range known {
		if slices.Contains(strings.Fields(names), strings.ToLower(language)) {
			for name := range strings.FieldsSeq(files) {
				f.language = append(f.language, glob{name, true})
			}
			return f, nil
		}
	}
	return f, fmt.Errorf(`"type" %q is not known; use "glob", or one of: %s`, cut.Short(language, 40), strings.Join(slices.Sorted(maps.Keys(known)), " "))
}

// splitGlobs splits at spaces and commas outside braces.
func splitGlobs(list string) []string {
	depth, escaped := 0, false
	return strings.FieldsFunc(strings.Map(func(r rune) rune {
		switch {
		case escaped || r == '\\':
			escaped = !escaped
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case depth == 0 && (r == ',' || r == ' '):
			return 0
		}
		return r
	}, list), func(r rune) bool { return r == 0 })
}

func (f fileFilter) admits(rel string) bool {
	if f.language != nil && !f.matches(f.language, rel) || f.include != nil && !f.matches(f.include, rel) {
		return false
	}
	for ; f.exclude != nil && rel != "."; rel = path.Dir(rel) { // excluding a folder excludes its files
		if f.matches(f.exclude, rel) {
			return false
		}
	}
	return true
}

func (f fileFilter) matches(globs []glob, rel string) bool {
	return slices.ContainsFunc(globs, func(g glob) bool {
		return g.matches(rel) || !g.byName && f.root != "." && g.matches(f.root+"/"+rel)
	})
}

// languages maps the names by which models ask for a language to its files.
func languages() map[string]string {
	return map[string]string{
		"asm": "*.asm *.s *.S", "c": "*.c *.h", "clojure": "*.clj *.cljc *.cljs", "cmake": "*.cmake CMakeLists.txt",
		"cpp": "*.cpp *.cc *.cxx *.hpp *.hh *.hxx *.h *.inl", "cs csharp": "*.cs", "css": "*.css *.scss", "csv": "*.csv",
		"dart": "*.dart", "docker": "*Dockerfile*", "elixir": "*.ex *.exs *.eex *.heex", "erlang": "*.erl *.hrl",
		"go": "*.go", "gradle": "*.gradle *.gradle.kts", "graphql": "*.graphql *.gql", "haskell": "*.hs *.lhs",
		"html": "*.html *.htm", "java": "*.java", "js javascript": "*.js *.jsx *.mjs *.cjs *.vue", "json": "*.json",
		"jsx": "*.jsx", "julia": "*.jl", "kotlin kt": "*.kt *.kts", "lua": "*.lua", "make": "Makefile makefile GNUmakefile *.mk",
		"md markdown": "*.md *.mdx *.markdown", "nix": "*.nix", "objc": "*.m *.h", "ocaml": "*.ml *.mli",
		"perl": "*.pl *.pm *.t", "php": "*.php", "proto protobuf": "*.proto", "ps powershell": "*.ps1 *.psm1 *.psd1",
		"py python": "*.py *.pyi", "r": "*.r *.R *.Rmd", "rst": "*.rst", "ruby rb": "*.rb *.rake *.gemspec Gemfile Rakefile",
		"rust rs": "*.rs", "scala": "*.scala *.sbt", "sh bash shell": "*.sh *.bash *.zsh", "sql": "*.sql",
		"svelte": "*.svelte", "swift": "*.swift", "tex": "*.tex", "tf terraform": "*.tf *.tfvars", "toml": "*.toml",
		"ts typescript": "*.ts *.tsx *.mts *.cts", "tsx": "*.tsx", "txt": "*.txt", "vue": "*.vue",
		"xml": "*.xml *.xsd *.xsl", "yaml yml": "*.yaml *.yml", "zig": "*.zig",
	}
}
