package permission

import (
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// xargsInput stands for the arguments that xargs adds.
var xargsInput = word{text: "<input of xargs>"}

// A listing is what a plain find prints into xargs: at most the files below roots that skips lets through.
type listing struct {
	roots []word
	skips skipper
}

// listingOf knows "find … | xargs …", with which models count and search files. It returns nil for any other pipe.
func (s *script) listingOf(pipe *syntax.BinaryCmd, at folders) *listing {
	if len(at) != 1 || s.mutated || pipe.Op != syntax.Pipe {
		return nil
	}
	find, xargs := s.plainWords(pipe.X, at[0], "find"), s.plainWords(pipe.Y, at[0], "xargs")
	if find == nil || xargs == nil {
		return nil
	}
	roots, tests := splitFind(find[1:])
	var wanted []word
	var unwanted []string
	either := false
	for i := 0; i < len(tests); i++ {
		negated := i > 0 && (tests[i-1].text == "!" || tests[i-1].text == "-not")
		switch test := tests[i].text; test {
		case "-name", "-iname", "-path", "-type", "-maxdepth", "-mindepth", "-size", "-mtime":
			if i++; i == len(tests) {
				return nil
			}
			folder := strings.TrimSuffix(strings.TrimPrefix(tests[i].text, "*/"), "/*")
			if test == "-name" && !negated && simpleGlobs(tests[i:i+1]) {
				wanted = tests[i : i+1]
			} else if test == "-path" && negated && tests[i].text == "*/"+folder+"/*" && !strings.ContainsAny(folder, `*?[\`) {
				unwanted = append(unwanted, folder)
			}
		case "!", "-not":
			either = either || negated
		case "-o", "(", ")":
			either = true
		case "-print", "-print0":
			either = either || i < len(tests)-1
		case "-prune":
		default:
			return nil
		}
	}
	return &listing{roots, func(_ string, entry fs.DirEntry) bool {
		if entry.IsDir() {
			return !either && slices.Contains(unwanted, entry.Name())
		}
		return !either && wanted != nil && !matchesName(wanted, entry)
	}}
}

// plainWords returns the words of a call to the named program, if they are all known and its input and output are the pipe's.
func (s *script) plainWords(stmt *syntax.Stmt, dir, name string) []word {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || call.Args[0].Lit() != name ||
		slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return s.text(r) != "2>/dev/null" }) {
		return nil
	}
	if words := s.words(call.Args, dir); allKnown(words) {
		return words
	}
	return nil
}

// readsListing judges reading each file of the listing, and reports whether they are known.
// They are not if xargs could split a name into other paths.
func (s *script) readsListing(dir string, kind accessKind, approved bool) bool {
	splits := func(name string) bool { return strings.ContainsAny(name, " \t\n\r\v\f'\"\\") }
	for _, root := range s.listing.roots {
		at, known := s.place(dir, root)
		if !known || splits(root.text) {
			return false
		}
		odd := false
		_, complete := scan(at.real, func(path string, entry fs.DirEntry) bool {
			odd = odd || splits(entry.Name())
			return s.listing.skips(path, entry)
		}, func(string, fs.DirEntry) bool { return odd })
		if odd || !complete {
			return false
		}
		each := access{word: root, kind: kind}
		if kind == contents {
			each = access{root, tree, func(string) skipper { return s.listing.skips }, true}
		}
		s.reads(dir, each, approved)
	}
	return true
}
