package permission

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/brood/brood/catalog/fspath"
)

// A command is one simple command, in one of the folders where it may run.
type command struct {
	words []word
	dir   string
	// source is the command as it was written, with its variables and wrappers.
	source string
	// altered is set when variables in front of it may change what it does.
	altered bool
	// approved is set when a rule allows it, or when it is part of a command that is judged as a whole.
	approved bool
}

func (s *script) callExpr(call *syntax.CallExpr, at folders) (ok, failed folders) {
	s.expansions(call, at)
	for _, dir := range at {
		c := command{words: s.words(call.Args, dir), dir: dir, source: s.text(call), approved: s.approved}
		for _, a := range call.Assigns {
			name, value := a.Name.Value, s.assigned(a, dir)
			s.setting(name, value, dir)
			scratch := len(call.Args) == 0 && isScratchVariable(name)
			c.altered = c.altered || a.Index != nil || a.Array != nil || !scratch && !isHarmlessSetting(name, value)
		}
		after, afterFailure := s.command(c)
		ok, failed = ok.or(after), failed.or(afterFailure)
	}
	return ok, failed
}

// declaration judges export, declare and their like.
func (s *script) declaration(decl *syntax.DeclClause, at folders) {
	s.expansions(decl, at)
	for _, dir := range at {
		harmless := decl.Variant.Value == "export" && len(decl.Args) > 0
		words := []word{literal(decl.Variant.Value)}
		for _, a := range decl.Args {
			words = append(words, literal(s.text(a)))
			value := s.assigned(a, dir)
			harmless = harmless && a.Name != nil && isHarmlessSetting(a.Name.Value, value)
			if a.Name != nil {
				s.setting(a.Name.Value, value, dir)
			}
		}
		if c := (command{words: words, dir: dir, source: s.text(decl), approved: s.approved}); harmless {
			s.applyRules(&c)
		} else {
			s.command(c)
		}
	}
}

// setting watches the variables that point git or cd at another checkout.
func (s *script) setting(name string, value word, dir string) {
	if name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE" || name == "CDPATH" {
		s.enters(dir, value)
	}
}

// command judges one command, and returns where it leaves the shell on success and on failure.
func (s *script) command(c command) (ok, failed folders) {
	here := folders{c.dir}
	s.applyRules(&c)
	inShell := true
	for inner := unwrap(c.words); inner != nil && s.spend(len(inner)); inner = unwrap(c.words) {
		inShell = inShell && (c.words[0].text == "command" || c.words[0].text == "builtin")
		c.words = inner
		s.applyRules(&c)
	}
	if len(c.words) == 0 {
		if c.altered {
			s.needsApproval(&c, "it sets variables that can change what commands do")
		}
		return here, here
	}
	if !c.words[0].known {
		s.unreadable("the name of the command " + quoted(c.source) + " is computed")
		return here, here
	}
	e := s.effects(&c)
	s.judgeEffects(&c, &e)
	switch name := c.words[0].text; {
	case !inShell:
	case name == "cd" || name == "pushd":
		return s.changeFolder(&c)
	case name == "popd":
		return folders{""}, here
	case name == "eval":
		clear(s.values)
		here = s.nested(joined(c.words[1:]), here)
	case slices.Contains([]string{"read", "mapfile", "readarray", "getopts", "source", ".", "unset", "declare", "printf"}, name) && e.unproved != "":
		clear(s.values)
	}
	return here, here
}

// applyRules matches a command against the Bash rules.
func (s *script) applyRules(c *command) {
	if len(c.words) == 0 && !c.altered {
		return
	}
	exact, spellings := canonical(c.words), append(spellingsOf(c.words), c.source)
	applies := func(r *rule, texts ...string) bool {
		return r.covers(s.call.Tool) && slices.ContainsFunc(texts, func(text string) bool { return matchCommand(r.specifier, text) })
	}
	s.restrict(quoted(c.source), func(r *rule) bool { return applies(r, spellings...) })
	if unknown := slices.IndexFunc(c.words, func(w word) bool { return !w.known }); unknown > 0 {
		starts := spellingsOf(c.words[:unknown])
		s.doubt(quoted(c.words[unknown].text)+" is computed", false, func(r *rule) bool {
			fixed, _, _ := strings.Cut(strings.TrimSuffix(r.specifier, ":*"), "*")
			return r.covers(s.call.Tool) && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(fixed, start+" ") })
		})
	}
	c.approved = c.approved || first(s.allow, func(r *rule) bool { return applies(r, c.source) || !c.altered && applies(r, exact) }) != nil
}

// canonical spells a command for allow rules: each word stays one word, and only "*" matches an unknown one.
func canonical(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		switch {
		case !w.known:
			texts[i] = "\x00"
		case w.text == "" || strings.ContainsAny(w.text, " \t\n'"):
			texts[i] = "'" + strings.ReplaceAll(w.text, "'", `'\''`) + "'"
		default:
			texts[i] = w.text
		}
	}
	return strings.Join(texts, " ")
}

// spellingsOf spells a command in the ways that a deny or ask rule may know it.
func spellingsOf(words []word) []string {
	if len(words) == 0 {
		return nil
	}
	name := program(words[0].text)
	spellings := []string{joined(words).text, joined(append([]word{literal(name)}, words[1:]...)).text}
	if name == "git" {
		_, rest := splitGit(words[1:])
		spellings = append(spellings, joined(append([]word{literal(name)}, rest...)).text)
	}
	return spellings
}

// program returns the name of a program without its folder.
func program(name string) string {
	return strings.TrimSuffix(fold(path.Base(filepath.ToSlash(name))), ".exe")
}

func joined(words []word) word {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return word{strings.Join(texts, " "), allKnown(words)}
}

func (s *script) needsApproval(c *command, why string) {
	s.mutated = true
	s.changes(quoted(c.source) + " is not proved to read: " + why)
	if !c.approved {
		s.raise(unapproved, commandRule(c), "%s needs approval: %s.", quoted(c.source), why)
	}
}

func (s *script) judgeEffects(c *command, e *effects) {
	if c.altered {
		e.fail("the variables in front of it can change what it does")
	}
	via := byCommand
	switch {
	case e.unproved != "":
		s.needsApproval(c, e.unproved)
	case e.edits && s.config.Mode == AcceptEdits && !c.approved:
		s.changes(quoted(c.source) + " changes files")
		via = byShell
	case e.edits:
		s.needsApproval(c, "it changes files")
	}
	// Approving the command approves the places that it reads.
	approved := c.approved || e.unproved != "" || e.edits && via == byCommand
	for _, a := range e.reads {
		s.reads(c.dir, a, approved)
	}
	for _, a := range e.writes {
		s.writes(c.dir, a, via)
	}
	for _, a := range e.mentions {
		s.mentions(c.dir, a)
	}
	for _, inner := range e.runs {
		if s.depth++; s.spend(len(inner)) {
			s.command(command{words: inner, dir: c.dir, source: joined(inner).text, approved: true})
		}
		s.depth--
	}
	for _, text := range e.scripts {
		s.nested(text, folders{c.dir})
	}
	s.arrivals = append(s.arrivals, e.arrivals...)
}

// changeFolder follows cd as bash does: ".." first undoes the last name, link or not.
func (s *script) changeFolder(c *command) (ok, failed folders) {
	args := c.words[1:]
	target, physical := word{s.config.Home, s.config.Home != "" && s.assignments["HOME"] == 0}, false
	if len(args) > 0 && slices.Contains([]string{"-P", "-L", "--"}, args[0].text) {
		physical, args = args[0].text == "-P", args[1:]
	}
	if len(args) > 0 {
		target = word{args[0].text, args[0].known && !strings.HasPrefix(args[0].text, "-") && len(args) == 1}
	}
	certain := false
	if target.known && (c.dir != "" || filepath.IsAbs(target.text)) {
		path := absolute(c.dir, fspath.Native(target.text))
		certain = !s.mutated && isDir(path+separator+".")
		if target.text = filepath.Clean(path); physical || !isDir(target.text) && isDir(path) {
			target.text = resolve(path)
		}
	}
	dir := s.enters(c.dir, target)
	s.reads(c.dir, access{word: target, kind: place}, c.approved)
	if certain && isDir(dir) {
		return folders{dir}, nil
	}
	return folders{dir}, folders{c.dir}
}

// commandRule is the narrow rule that allows a command again: a well-known
// subcommand with any arguments, else exactly this text.
func commandRule(c *command) string {
	for n := 2; n <= min(3, len(c.words)) && !c.altered && allKnown(c.words[:n]); n++ {
		stem := canonical(c.words[:n])
		script := n == 3 && c.words[1].text == "run" && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, c.words[0].text) &&
			!strings.ContainsAny(stem, `*'\`) && !strings.HasPrefix(c.words[2].text, "-")
		if script || slices.Contains([]string{
			"git add", "git commit", "git fetch", "go build", "go test", "go vet", "cargo build", "cargo check", "cargo test", "cargo clippy",
			"npm test", "pnpm test", "yarn test", "bun test", "dotnet build", "dotnet test", "mvn test", "python -m pytest", "python3 -m pytest",
		}, stem) {
			return "Bash(" + stem + " *)"
		}
	}
	return exactRule(c.source)
}

// exactRule is empty for a command with "*", which a rule would read as a wildcard.
func exactRule(command string) string {
	if len(command) > 1000 || strings.Contains(command, "*") {
		return ""
	}
	return "Bash(" + strings.NewReplacer(`\(`, `\\(`, `\)`, `\\)`).Replace(strings.TrimSpace(command)) + ")"
}
