package permission

import (
	"bytes"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/brood/brood/session/tool/search"
)

// A sieve says which entries below a folder a search is certain to leave out, so that
// a denied file there is no reason to refuse it, and nobody waits for node_modules to be listed.
type sieve func(root string) skipper

type skipper func(path string, entry fs.DirEntry) bool

// searched returns the operands after the pattern, which may itself turn out to be several words.
func searched(args arguments, patternless bool) []word {
	if patternless || args.has("e", "f", "regexp", "file") || len(args.operands) == 0 || !args.operands[0].known {
		return args.operands
	}
	return args.operands[1:]
}

func grep(words []word, e *effects) {
	args := grammar("e= f< m= A= B= C= d= D= regexp= file< max-count= after-context= before-context= context= directories= devices= "+
		"include= exclude= exclude-dir= exclude-from< label= binary-files= binary. group-separator= recursive. dereference-recursive.").parse(words, e)
	follows := args.has("R", "S", "dereference-recursive")
	if !follows && !args.has("r", "recursive", "d", "directories") {
		e.read(contents, searched(args, false)...)
		return
	}
	include, exclude, excludeDir := args.values("include"), args.values("exclude"), args.values("exclude-dir")
	skips := func(_ string, entry fs.DirEntry) bool {
		switch {
		case entry.IsDir():
			return matchesName(excludeDir, entry)
		case len(include) == 0:
			return matchesName(exclude, entry)
		}
		return len(exclude) == 0 && simpleGlobs(include) && !matchesName(include, entry) && entry.Type().IsRegular()
	}
	for _, root := range orHere(searched(args, false), true) {
		e.reads = append(e.reads, access{root, tree, func(string) skipper { return skips }, follows})
	}
}

func simpleGlobs(globs []word) bool {
	return allKnown(globs) && !strings.ContainsAny(joined(globs).text, `/!{[\`)
}

func matchesName(globs []word, entry fs.DirEntry) bool {
	return slices.ContainsFunc(globs, func(glob word) bool {
		ok, _ := path.Match(glob.text, entry.Name())
		return ok && simpleGlobs([]word{glob})
	})
}

func (s *script) ripgrep(words []word, e *effects) {
	args := grammar("e= f< g= t= T= m= A= B= C= E= M= j= r= d= z! regexp= file< glob= iglob= type= type-not= type-add= type-clear= "+
		"max-count= max-depth= max-filesize= max-columns= after-context= before-context= context= context-separator= replace= "+
		"color= colors= sort= sortr= threads= encoding= engine= ignore-file< ignore. pre! pre-glob! hostname-bin! search-zip!").parse(words, e)
	if args.has("files", "type-list") {
		e.read(names, orHere(searched(args, true), true)...)
		return
	}
	wanted, unwanted, understood := nameGlobs(args.values("g", "glob"))
	understood = understood && !args.has("iglob", "glob-case-insensitive")
	hidden := args.has("hidden", ".", "type-add", "u", "unrestricted")
	// An earlier part of the line may have changed what is ignored.
	ignoring := !s.mutated && !slices.ContainsFunc(args.options, func(o option) bool {
		return o.name == "u" || o.name == "unrestricted" || strings.HasPrefix(o.name, "no-ignore")
	})
	oddTypes := mayBeOfType(args.values("t", "type"))
	sift := func(root string) skipper {
		ignores := search.NewGitignores(root)
		// A glob that matches overrules all else, and a type can select a hidden file.
		return func(path string, entry fs.DirEntry) bool {
			switch name := entry.Name(); {
			case !understood, matchesAny(wanted, name):
				return false
			case matchesAny(unwanted, name), wanted != nil && entry.Type().IsRegular():
				return true
			case !hidden && name[0] == '.' && (entry.IsDir() || !oddTypes):
				return true
			}
			return ignoring && ignores.Ignores(path, entry.IsDir())
		}
	}
	for _, root := range orHere(searched(args, false), true) {
		e.reads = append(e.reads, access{root, tree, sift, args.has("L", "follow")})
	}
}

// nameGlobs reads ripgrep's globs as tests of a name: one of wanted matches whatever they
// select, and unwanted matches only what they leave out.
func nameGlobs(globs []word) (wanted, unwanted []string, understood bool) {
	for _, glob := range globs {
		text, negated := strings.CutPrefix(glob.text, "!")
		folder, name := path.Split(text)
		switch {
		case !glob.known || strings.Count(name, "{") > 1 || strings.ContainsAny(text, `[\ #`) || !doublestar.ValidatePattern(name):
			return nil, nil, false
		case !negated && name == "", strings.Contains(folder, "{"):
			return nil, nil, false
		case !negated:
			wanted = append(wanted, name)
		case (folder == "" || folder == "**/") && !strings.Contains(name, "{"):
			unwanted = append(unwanted, name)
		}
	}
	return wanted, unwanted, true
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// mayBeOfType reports whether ripgrep's types could select a hidden settings file, as "sh" selects .env.
func mayBeOfType(types []word) bool {
	return slices.ContainsFunc(types, func(t word) bool {
		return !slices.Contains([]string{"go", "rust", "py", "ts", "js", "java", "c", "cpp", "md"}, t.text)
	})
}

// untracked is the sieve of git grep. It skips nothing if the index cannot be read.
func untracked(root string) skipper {
	top, _ := findRepository(root)
	data, _ := readPlain(filepath.Join(gitDir(top), "index"))
	var entries index.Index
	if top == "" || index.NewDecoder(bytes.NewReader(data)).Decode(&entries) != nil {
		return nil
	}
	tracked := map[string]bool{}
	var submodules []string
	for _, entry := range entries.Entries {
		at := filepath.Join(top, entry.Name)
		if entry.Mode == filemode.Submodule {
			submodules = append(submodules, at)
		}
		for ; !tracked[fold(at)] && len(at) > len(top); at = filepath.Dir(at) {
			tracked[fold(at)] = true
		}
	}
	return func(path string, _ fs.DirEntry) bool { return !tracked[fold(path)] && !within(path, submodules...) }
}
