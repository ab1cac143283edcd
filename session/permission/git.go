package permission

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/fspath"
)

// splitGit parts git's own options from the subcommand and its arguments.
func splitGit(words []word) (global []option, rest []word) {
	for len(words) > 0 && strings.HasPrefix(words[0].text, "-") {
		name, text, attached := strings.Cut(words[0].text, "=")
		o := option{name, word{text, words[0].known}}
		words = words[1:]
		if !attached && len(words) > 0 && slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, name) {
			o.value, words = words[0], words[1:]
		}
		global = append(global, o)
	}
	return global, words
}

func (s *script) git(dir string, words []word, e *effects) {
	global, rest := splitGit(words)
	for _, o := range global {
		switch o.name {
		case "-C":
			dir = s.enters(dir, o.value)
			if dir != "" {
				dir = resolve(dir)
			}
			continue
		case "--git-dir", "--work-tree":
			s.enters(dir, o.value)
		case "--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--version":
			continue
		case "-c":
			if key, value, _ := strings.Cut(o.value.text, "="); strings.EqualFold(key, "core.worktree") {
				s.enters(dir, word{value, o.value.known})
			}
		}
		e.failOption(o.name)
	}
	if len(rest) == 0 {
		return
	}
	operands := gitSubcommand(rest[0].text, rest[1:], e)
	if dir == "" {
		e.fail("it is not known in which repository it runs")
	} else {
		e.read(place, literal(dir))
		s.gitPaths(dir, rest, operands, e)
	}
	if e.unproved == "" {
		e.unproved = s.auditGit(dir)
	}
}

// gitPaths judges the operands, any of which may be a revision, a path or revision:path.
func (s *script) gitPaths(dir string, words, operands []word, e *effects) {
	subcommand := words[0].text
	inDir := func(w word) word { return word{absolute(dir, fspath.Native(w.text)), w.known} }
	for i := range e.writes {
		e.writes[i].word = inDir(e.writes[i].word)
	}
	kind := names
	if slices.Contains([]string{"show", "diff", "log", "blame", "cat-file", "grep"}, subcommand) {
		kind = contents
	} else if e.unproved != "" {
		return
	}
	top, _ := findRepository(resolve(dir))
	searchesAll := subcommand == "grep"
	var skips sieve
	if searchesAll && e.unproved == "" && s.searchesIndex(dir, words, operands) {
		skips = untracked
	}
	for _, w := range operands {
		at, known := s.place(dir, w)
		switch {
		case !known:
		case exists(at.real) && (subcommand == "grep" || subcommand == "diff" && !within(at.real, top)):
			e.reads = append(e.reads, access{word: inDir(w), kind: tree, skips: skips})
			searchesAll = false
		case exists(at.real) || within(at.real, s.readable...):
			e.read(kind, inDir(w))
		}
		if colon := strings.LastIndexByte(w.text, ':'); colon >= 0 && known && within(top, s.readable...) {
			e.read(kind, literal(absolute(top, "./"+w.text[colon+1:])), inDir(literal("./"+w.text[colon+1:])))
		}
	}
	if searchesAll {
		e.reads = append(e.reads, access{word: literal(dir), kind: tree, skips: skips})
	}
}

// searchesIndex reports whether git grep keeps to the files that are tracked now: it names no revision, and no --untracked.
func (s *script) searchesIndex(dir string, words, operands []word) bool {
	return !s.mutated && !slices.ContainsFunc(words, func(w word) bool { return strings.HasPrefix(w.text, "--u") }) &&
		!slices.ContainsFunc(operands, func(w word) bool {
			at, known := s.place(dir, w)
			return !known || !exists(at.real) && !strings.HasPrefix(w.text, "*")
		})
}

// gitOptions covers every reading subcommand. Few values are skipped, since
// git's subcommands disagree about which letters take one.
const gitOptions grammar = "output> output-indicator-new. ext-diff! textconv! text. filters! filter. open-files-in-pager! O! " +
	"no-index! contents! show-signature! help! exclude-from! exclude. ignore-revs-file! ignore-rev. pathspec-from-file! " +
	"stdin! batch! batch-check! batch-command! alternate-refs! resolve-git-dir!"

// mergeBase matches the one substitution that is common in a review and can only give a commit's id.
var mergeBase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"?\$\(git merge-base( \w[\w./~^-]*)+\)"?(\.\.\.?HEAD)?$`)
})

// gitSubcommand returns the operands, and notes in e if the subcommand does more than read.
func gitSubcommand(name string, words []word, e *effects) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if !w.known && mergeBase().MatchString(w.text) {
			words[i] = literal("HEAD")
		}
	}
	g := gitOptions
	switch name {
	case "blame":
		g += " S!"
	case "grep":
		g += " f! e="
	case "ls-files":
		g += " X!"
	case "log", "show", "diff":
		g += " S= G="
	}
	args := g.parse(words, e)
	verb := ""
	if len(words) > 0 {
		verb = words[0].text
	}
	reads := false
	switch name {
	case "status", "log", "show", "diff", "blame", "shortlog", "describe", "ls-files", "ls-tree", "cat-file", "rev-parse", "rev-list",
		"merge-base", "name-rev", "show-ref", "for-each-ref", "diff-tree", "check-ignore", "count-objects", "cherry", "version",
		"show-branch", "check-attr":
		reads = true
	case "grep":
		return searched(args, false)
	case "branch", "tag":
		reads = listsRefs(name, args)
	case "symbolic-ref":
		reads = len(args.operands) == 1 && !slices.ContainsFunc(args.options, func(o option) bool {
			return o.name != "short" && o.name != "q" && o.name != "quiet"
		})
	case "remote":
		reads = len(args.operands) == 0 || verb == "get-url"
	case "stash":
		reads = verb == "list" || verb == "show"
	case "worktree":
		reads = verb == "list"
	case "reflog":
		reads = len(args.operands) == 0 || verb == "show"
	case "config":
		reads = len(words) == 2 && (verb == "--get" || verb == "get") && !strings.HasPrefix(words[1].text, "-") ||
			len(words) == 1 && strings.HasPrefix(verb, "user.")
	}
	if !reads {
		e.fail("it is not known to be harmless")
	}
	return args.operands
}

// listsRefs reports whether git branch or git tag only lists. With an operand and no filter, they create.
func listsRefs(name string, args arguments) bool {
	filters := []string{"l", "list", "contains", "no-contains", "merged", "no-merged", "points-at"}
	switches := []string{"sort", "format", "color", "no-color", "column", "i", "ignore-case"}
	if name == "branch" {
		switches = append(switches, "a", "all", "r", "remotes", "v", "verbose", "show-current")
	} else {
		switches = append(switches, "n")
	}
	for _, o := range args.options {
		swallows := (o.name == "sort" || o.name == "format") && o.value.text == ""
		if swallows || !slices.Contains(filters, o.name) && !slices.Contains(switches, o.name) {
			return false
		}
	}
	return len(args.operands) == 0 || args.has(filters...)
}
