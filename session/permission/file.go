package permission

import (
	"path/filepath"
	"slices"
	"strings"
)

// names reports whether one of the rule's patterns matches path, or its twin in the other checkout.
func (p *Policy) names(r *rule, path string) bool {
	twin := ""
	if rest, ok := below(p.root, path); ok {
		twin = filepath.Join(p.parent, rest)
	} else if rest, ok := below(p.via, path); ok {
		twin = filepath.Join(p.parent, rest)
	} else if rest, ok := below(p.parent, path); ok {
		twin = filepath.Join(p.root, rest)
	}
	for i := range r.paths {
		if r.paths[i].match(path) || twin != "" && r.paths[i].match(twin) {
			return true
		}
	}
	return r.whole()
}

// namesEither is how deny and ask rules match: by the link or its target.
func (p *Policy) namesEither(r *rule, at location) bool {
	return p.names(r, at.written) || at.real != at.written && p.names(r, at.real)
}

// allowsPath is how allow rules match: the link and its target each need one.
func (p *Policy) allowsPath(tool string, at location) bool {
	allowed := func(path string) bool {
		return first(p.allow, func(r *rule) bool { return r.tool == tool && p.names(r, path) }) != nil
	}
	return allowed(at.real) && (at.real == at.written || allowed(at.written))
}

func (r *rule) limitsReading() bool { return r.tool == "Read" }

// limitsWriting is true of Edit rules, and of denials to read a path.
func (r *rule) limitsWriting() bool { return r.tool == "Edit" || r.tool == "Read" && !r.whole() }

// Unreadable returns a test for the absolute paths that a search must leave out:
// those that a Read rule denies or asks about. It is nil if there are none. The
// test does no I/O, so a caller that follows a link tests the link's target too.
func (p *Policy) Unreadable() func(path string) bool {
	var rules []rule
	for _, r := range p.deny {
		if r.limitsReading() || !r.whole() && (r.tool == "Grep" || r.tool == "Glob") {
			rules = append(rules, r)
		}
	}
	for _, r := range p.ask {
		if r.limitsReading() && !r.whole() {
			rules = append(rules, r)
		}
	}
	if len(rules) == 0 {
		return nil
	}
	return func(path string) bool {
		return first(rules, func(r *rule) bool { return p.names(r, path) }) != nil
	}
}

// read judges reading a path. approved says that a rule allows the command that reads it.
func (j *judgement) read(at location, approved bool) {
	j.restrict("reading "+at.written, func(r *rule) bool {
		return (r.limitsReading() || r.tool == j.call.Tool && r.paths != nil) && j.namesEither(r, at)
	})
	j.visit(at, approved)
}

// visit judges looking at a place, whether or not its contents are read.
func (j *judgement) visit(at location, approved bool) {
	switch {
	case within(at.real, j.readable...):
	case j.config.BlockReadsOutside:
		j.forbid("%s is outside the working directories, and the settings block reading there.", at.real)
	case approved || j.granted || j.allowsPath("Read", at):
	default:
		always := ""
		if at.real == at.written {
			always = pathRule("Read", at.real, "")
		}
		j.raise(unapproved, always, "%s is outside the working directories.", at.real)
	}
}

// A route is the way in which a path gets written.
type route int

const (
	byTool    route = iota
	byShell         // a redirection, or a simple file command
	byCommand       // an argument of a command that is approved or refused as a whole
)

func (j *judgement) write(at location, via route) {
	subject := "changing " + at.written
	j.restrict(subject, func(r *rule) bool {
		return (r.tool == "Edit" || r.tool == j.call.Tool && r.paths != nil) && j.namesEither(r, at)
	})
	if r := first(j.deny, func(r *rule) bool { return r.limitsWriting() && j.namesEither(r, at) }); r != nil {
		j.forbid("The deny rule %s also forbids %s.", r.text, subject)
	}
	if rest, ok := below(j.memory, at.real); ok && via == byTool && j.config.Mode != Plan && !guardedName(rest) {
		return
	}
	j.changes("this would change " + at.written)
	j.fence(at)
	inside := within(at.real, j.working...)
	switch {
	case !inside && j.config.BlockWritesOutside:
		j.forbid("%s is outside the working directories, and the settings block writing there.", at.real)
	case j.guarded(at.written) || j.guarded(at.real):
		j.raise(unapproved, "", "%s can make programs run or grant permissions, so each change needs approval.", at.written)
	case via == byCommand, via == byTool && j.granted, inside && j.config.Mode == AcceptEdits, j.allowsPath("Edit", at):
	default:
		j.raise(unapproved, j.editRule(at), "Changing %s needs approval.", at.real)
	}
}

// editRule is the rule that allows edits to one file. A worktree's file goes by its name in the checkout.
func (j *judgement) editRule(at location) string {
	if rest, ok := below(j.config.Cwd, at.written); at.real != at.written && (!ok || at.real != filepath.Join(j.cwd, rest)) {
		return ""
	}
	if rest, ok := below(j.root, at.real); ok {
		return pathRule("Edit", filepath.Join(j.parent, rest), "")
	}
	if at.real != at.written {
		rest, _ := below(j.cwd, at.real)
		return "Edit(./" + escapeGlob(filepath.ToSlash(rest)) + ")"
	}
	return pathRule("Edit", at.real, "")
}

// fenced reports whether a resolved path is one that a worktree child must keep out of (W5).
func (p *Policy) fenced(real string) bool {
	return within(real, p.parent, p.via) && !within(real, p.root, p.memory) && !within(real, p.linked...)
}

func (j *judgement) fence(at location) {
	if j.fenced(at.real) {
		rest, ok := below(j.via, at.real)
		if !ok {
			rest, _ = below(j.parent, at.real)
		}
		j.forbid("%s is in the parent's checkout, which this agent must leave alone. Work in your worktree: %s.",
			at.real, filepath.Join(j.root, rest))
	}
}

// guarded reports whether changing a path could run code or widen permissions later.
// Only the part below the working directory counts, which may itself lie in .claude or Brood's data.
func (p *Policy) guarded(path string) bool {
	for _, dir := range []string{p.root, p.cwd, p.config.Cwd} {
		if rest, ok := below(dir, path); ok {
			return guardedName(rest) || slices.ContainsFunc(p.reserved, func(r string) bool { return within(path, r) && within(r, dir) })
		}
	}
	return guardedName(path) || within(path, p.reserved...)
}

func guardedName(path string) bool {
	for name := range strings.SplitSeq(strings.ToLower(path), separator) {
		switch name {
		case ".git", ".claude", ".brood", ".vscode", ".idea", ".husky", ".ssh",
			".mcp.json", ".claude.json", ".gitconfig", ".gitmodules", ".ripgreprc", ".envrc",
			".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zprofile", ".zshenv", ".zlogin", "config.fish":
			return true
		}
	}
	return false
}
