package permission

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/fspath"
)

// enters holds the worktree's fence against a move to another folder, which it returns.
func (s *script) enters(dir string, target word) string {
	at, known := s.place(dir, target)
	if !known {
		s.doubt("the folder "+quoted(target.text)+" is not known beforehand", s.parent != "", func(*rule) bool { return false })
		return ""
	}
	s.fence(at)
	return at.written
}

// place locates a path argument, if it is known where that leads.
func (s *script) place(dir string, w word) (at location, known bool) {
	path := fspath.Native(w.text)
	if !w.known || dir == "" && !filepath.IsAbs(path) {
		return at, false
	}
	at = s.locate(dir, path)
	// /proc/self is another process for the command than it is here.
	return at, !strings.HasPrefix(at.written, "/proc/self/") && !strings.HasPrefix(at.written, "/dev/fd/") &&
		!slices.ContainsFunc(s.arrivals, func(dir string) bool { return at.real != dir && within(at.real, dir) })
}

func isStream(w word) bool {
	if !w.known {
		return strings.HasPrefix(w.text, "<(") && strings.HasSuffix(w.text, ")")
	}
	return w.text == "/dev/null" || w.text == "/dev/stdin" || w.text == "/dev/stdout" || w.text == "/dev/stderr"
}

func (s *script) reads(dir string, a access, approved bool) {
	if isStream(a.word) || a.word == xargsInput && a.kind != tree && s.listing != nil && s.readsListing(dir, a.kind, approved) {
		return
	}
	at, known := s.place(dir, a.word)
	if !known {
		why := "the path " + quoted(a.text) + " is not known beforehand"
		if a.kind == contents || a.kind == tree {
			s.doubt(why, s.config.BlockReadsOutside, (*rule).limitsReading)
		}
		if !approved {
			s.raise(unapproved, exactRule(s.call.Command), "The command needs approval: %s.", why)
		}
		return
	}
	folder := isDir(at.real)
	if a.kind == place || a.kind == names && !folder {
		s.visit(at, approved)
		return
	}
	s.read(at, approved)
	if a.kind == tree && folder && s.gravest < forbidden {
		s.readsTree(at, a, approved)
	}
}

// readsTree looks beneath a folder for what a recursive read must not reach.
func (s *script) readsTree(at location, a access, approved bool) {
	unreadable := s.Unreadable()
	if unreadable == nil && !a.follows {
		return
	}
	var skips skipper
	if a.skips != nil {
		skips = a.skips(at.real)
	}
	found, complete := scan(at.real, skips, func(path string, entry fs.DirEntry) bool {
		if entry.Type()&fs.ModeSymlink == 0 {
			return unreadable != nil && unreadable(path)
		}
		real := resolve(path)
		return a.follows && !within(real, at.real) &&
			(isDir(real) || !within(real, s.readable...) || unreadable != nil && unreadable(real))
	})
	switch {
	case found != "":
		file := s.locate("", found)
		if r := first(s.deny, func(r *rule) bool { return r.limitsReading() && s.namesEither(r, file) }); r != nil {
			s.forbid("The command would read %s, which the deny rule %s forbids. Use the Grep tool, which leaves such files out, or name narrower paths.", found, r.text)
		}
		s.read(file, approved)
		if a.follows && !approved {
			s.raise(unapproved, "", "The command follows the link %s out of the folder that it reads.", found)
		}
	case !complete:
		s.doubt(at.written+" holds too many files to check", false, (*rule).limitsReading)
		if !approved {
			s.raise(unapproved, "", "%s holds too many files to check where the command reads.", at.written)
		}
	}
}

func (s *script) writes(dir string, a access, via route) {
	if isStream(a.word) {
		return
	}
	s.mutated = true
	at, known := s.place(dir, a.word)
	if !known {
		why := "the path " + quoted(a.text) + " is not known beforehand"
		s.changes("the command writes to " + quoted(a.text))
		s.doubt(why, s.parent != "" || s.config.BlockWritesOutside, (*rule).limitsWriting)
		if via != byCommand {
			s.raise(unapproved, exactRule(s.call.Command), "The command needs approval: %s.", why)
		}
		return
	}
	s.write(at, via)
	if a.kind == tree && isDir(at.real) && s.gravest < forbidden {
		s.writesTree(at, via)
	}
}

// writesTree judges removing or moving all that is in a folder.
func (s *script) writesTree(at location, via route) {
	switch {
	case within(s.parent, at.real), within(s.via, at.real):
		s.forbid("%s holds the parent's checkout, which this agent must leave alone.", at.real)
	case within(resolve(s.config.Home), at.real):
		s.raise(contested, "", "The command would change all of %s, which holds the home folder.", at.real)
	case via == byShell && slices.ContainsFunc(s.working, func(dir string) bool { return within(dir, at.real) }):
		s.raise(unapproved, "", "The command would change all of the working directory %s.", at.real)
	}
	rules := slices.DeleteFunc(slices.Concat(s.deny, s.ask), func(r rule) bool { return !r.limitsWriting() })
	if len(rules) == 0 && via != byShell {
		return
	}
	_, complete := scan(at.real, nil, func(path string, entry fs.DirEntry) bool {
		if first(rules, func(r *rule) bool { return s.names(r, path) }) != nil || via == byShell && entry.Name() == "HEAD" {
			s.write(location{path, path}, via)
		}
		return s.gravest == forbidden
	})
	if !complete {
		s.doubt(at.written+" holds too many files to check", false, (*rule).limitsWriting)
	}
}

// mentions asks about a command of unknown habits that is given a file which may not be read.
func (s *script) mentions(dir string, w word) {
	if _, value, ok := strings.Cut(w.text, "="); ok {
		w.text = value
	}
	w.text = strings.TrimPrefix(w.text, "@")
	if first(s.deny, (*rule).limitsReading) == nil || len(w.text) > 4096 {
		return
	}
	if at, known := s.place(dir, w); known && exists(at.real) {
		s.doubt("it is given "+at.written, false, func(r *rule) bool { return r.limitsReading() && !r.whole() && s.namesEither(r, at) })
	}
}
