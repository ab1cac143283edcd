package permission

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Past these limits a command is not judged part by part, and counts as unreadable.
const (
	maxCommandBytes = 256 << 10
	maxNesting      = 64
	maxSteps        = 100_000 // statements, words after expansion, and folder entries globbed
	maxFolders      = 8       // that the shell may be in at one point
)

// A script walks one parsed command line in the order in which bash would run it.
type script struct {
	*judgement
	*progress
	source string
	// approved is set when a rule allows the whole line, or the command that runs it.
	approved bool
	// assignments counts the places that set each variable; values holds those known at this point.
	assignments map[string]int
	values      map[string]string
	// listing is set while an xargs is judged whose input is known.
	listing *listing
}

// progress is shared by a script and those that it hands to other shells.
type progress struct {
	steps, depth int
	// mutated is set once something may have changed the file system.
	mutated bool
	// arrivals are folders that earlier parts put in place, with whatever links they hold.
	arrivals []string
	// audits holds the objection, if any, to running git in each folder.
	audits map[string]string
}

// folders are the places that the shell may be in. "" is a place that is not known.
type folders []string

func (f folders) or(other folders) folders {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(f, other))))
	if len(all) > maxFolders {
		return folders{""}
	}
	return all
}

func (j *judgement) shell() {
	line := strings.TrimSpace(j.call.Command)
	// A rule that holds operators can only mean the line as a whole.
	j.restrict(quoted(line), func(r *rule) bool {
		return r.covers(j.call.Tool) && strings.ContainsAny(r.specifier, "|&;<>") && matchCommand(r.specifier, line)
	})
	exact := first(j.allow, func(r *rule) bool { return r.covers(j.call.Tool) && r.specifier == line })
	j.granted = j.granted || exact != nil
	s := script{judgement: j, progress: &progress{audits: map[string]string{}}, source: j.call.Command, approved: j.granted}
	s.run(folders{cmp.Or(j.call.Dir, j.config.Cwd)})
}

func (s *script) run(at folders) folders {
	if len(s.source) > maxCommandBytes {
		s.unreadable("it is longer than 256 KiB")
		return at
	}
	// The parser takes a carriage return for a space, and bash does not.
	if strings.ContainsAny(s.source, "\r\x00") {
		s.unreadable("it holds a control character")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(s.source), "")
	if err != nil {
		s.unreadable("it does not parse (" + clip(err.Error()) + ")")
		return at
	}
	s.assignments, s.values = countAssignments(file), map[string]string{}
	for _, stmt := range file.Stmts {
		ok, failed := s.stmt(stmt, at)
		s.remember(stmt, at)
		at = ok.or(failed)
	}
	return at
}

// nested judges text that a command hands to a shell. Only rules that restrict apply
// to it, since the command that runs it needs approval of its own.
func (s *script) nested(source word, at folders) folders {
	if !source.known {
		s.unreadable("it runs text that is computed")
		return at
	}
	inner := script{judgement: s.judgement, progress: s.progress, source: source.text, approved: true}
	return inner.run(at)
}

// opaque objects to a construct that is not proved harmless and that no rule for one command can allow.
func (s *script) opaque(why string) {
	s.mutated = true
	s.changes("the command is not proved to read: " + why)
	if !s.approved {
		s.raise(unapproved, exactRule(s.call.Command), "The command needs approval: %s.", why)
	}
}

// unreadable objects to a construct that hides which commands run.
func (s *script) unreadable(why string) {
	s.opaque(why)
	s.doubt(why, s.parent != "", func(r *rule) bool { return r.covers(s.call.Tool) || r.limitsReading() || r.limitsWriting() })
}

// doubt asks, in every mode, where a deny rule or the worktree's fence may apply but cannot be checked.
func (s *script) doubt(why string, fence bool, relevant func(*rule) bool) {
	const advice = "Write the command out plainly to avoid this."
	if r := first(s.deny, relevant); r != nil {
		s.raise(contested, "", "The command cannot be checked against the deny rule %s: %s. %s", r.text, why, advice)
	} else if fence {
		s.raise(contested, "", "The command may lead out of the worktree: %s. %s", why, advice)
	}
}

func (s *script) text(n syntax.Node) string {
	from, to := int(n.Pos().Offset()), min(int(n.End().Offset()), len(s.source))
	return s.source[min(from, to):to]
}

// spend counts work, and reports whether there is room for it.
func (s *script) spend(steps int) bool {
	s.steps += steps
	if s.steps > maxSteps || s.depth > maxNesting {
		s.unreadable("it is too large or too deeply nested to judge")
		return false
	}
	return true
}

// list returns where the shell may be after the statements.
func (s *script) list(stmts []*syntax.Stmt, at folders) folders {
	for _, stmt := range stmts {
		ok, failed := s.stmt(stmt, at)
		at = ok.or(failed)
	}
	return at
}

// stmt returns where the shell may be if the statement succeeds, and if it fails.
func (s *script) stmt(stmt *syntax.Stmt, at folders) (ok, failed folders) {
	if _, chain := stmt.Cmd.(*syntax.BinaryCmd); !chain {
		s.depth++
		defer func() { s.depth-- }()
	}
	if !s.spend(1) {
		return at, at
	}
	for _, redirect := range stmt.Redirs {
		s.redirect(redirect, at)
	}
	ok, failed = s.compound(stmt.Cmd, at)
	switch {
	case stmt.Background:
		return at, at
	case stmt.Negated:
		return failed.or(at), ok
	case len(stmt.Redirs) > 0: // if one fails, the command does not run
		return ok, failed.or(at)
	}
	return ok, failed
}

func (s *script) compound(cmd syntax.Command, at folders) (ok, failed folders) {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return s.callExpr(cmd, at)
	case *syntax.BinaryCmd:
		return s.chain(cmd, at)
	case *syntax.Subshell:
		s.list(cmd.Stmts, at)
	case *syntax.Block:
		at = s.list(cmd.Stmts, at)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return s.stmt(cmd.Stmt, at)
		}
	case *syntax.IfClause:
		var after folders
		for clause := cmd; clause != nil; clause = clause.Else {
			at = s.list(clause.Cond, at)
			after = after.or(s.list(clause.Then, at))
		}
		at = at.or(after)
	case *syntax.WhileClause:
		at = s.repeat(slices.Concat(cmd.Cond, cmd.Do), at)
	case *syntax.ForClause:
		at = s.forLoop(cmd, at)
	case *syntax.CaseClause:
		s.expansions(cmd.Word, at)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				s.expansions(pattern, at)
			}
			at = at.or(s.list(item.Stmts, at))
		}
	case *syntax.TestClause:
		s.expansions(cmd, at)
	case *syntax.DeclClause:
		s.declaration(cmd, at)
	case *syntax.FuncDecl:
		s.opaque("it defines a function")
		if cmd.Body != nil {
			at = s.repeat([]*syntax.Stmt{cmd.Body}, at)
		}
	default:
		s.opaque(quoted(s.text(cmd)) + " is not a plain command")
		s.expansions(cmd, at)
	}
	return at, at
}

func (s *script) chain(cmd *syntax.BinaryCmd, at folders) (ok, failed folders) {
	ok, failed = s.stmt(cmd.X, at)
	// A branch that cannot be reached is judged all the same.
	switch cmd.Op {
	case syntax.AndStmt:
		ok2, failed2 := s.stmt(cmd.Y, orElse(ok, at))
		return ok2, failed.or(failed2)
	case syntax.OrStmt:
		ok2, failed2 := s.stmt(cmd.Y, orElse(failed, at))
		if len(failed) == 0 {
			return ok, nil
		}
		return ok.or(ok2), failed2
	}
	s.listing = s.listingOf(cmd, at)
	s.stmt(cmd.Y, at)
	s.listing = nil
	return at, at
}

func orElse(f, fallback folders) folders {
	if len(f) == 0 {
		return fallback
	}
	return f
}

// repeat judges statements that run any number of times.
func (s *script) repeat(body []*syntax.Stmt, at folders) folders {
	if after := at.or(s.list(body, at)); !slices.Equal(after, at) {
		return after.or(s.list(body, after.or(folders{""}))).or(folders{""})
	}
	return at
}

// forLoop judges the body once for each item, where the items are known.
func (s *script) forLoop(cmd *syntax.ForClause, at folders) folders {
	s.expansions(cmd.Loop, at)
	loop, plain := cmd.Loop.(*syntax.WordIter)
	if !plain || cmd.Select || !isScratchVariable(loop.Name.Value) {
		s.opaque("its loop sets variables that can change what commands do")
		return s.repeat(cmd.Do, at)
	}
	name, items := loop.Name.Value, s.words(loop.Items, at[0])
	if len(at) > 1 || len(items) == 0 || !allKnown(items) || s.assignments[name] > 1 || name == "_" {
		return s.repeat(cmd.Do, at)
	}
	defer delete(s.values, name)
	for _, item := range items {
		s.values[name] = item.text
		at = at.or(s.list(cmd.Do, at))
	}
	return at
}

func (s *script) redirect(r *syntax.Redirect, at folders) {
	s.expansions(r, at)
	if r.N != nil && !isNumber(r.N.Value) {
		s.opaque("a redirection sets a variable")
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc || quiets(r) {
		return
	}
	for _, dir := range at {
		for _, target := range s.words([]*syntax.Word{r.Word}, dir) {
			if r.Op == syntax.RdrIn || r.Op == syntax.DplIn {
				s.reads(dir, access{word: target}, s.approved)
			} else {
				s.writes(dir, access{word: target}, s.redirectionRoute())
			}
		}
	}
}

// redirectionRoute makes a redirection an edit, unless the whole line is approved.
func (s *script) redirectionRoute() route {
	if s.approved {
		return byCommand
	}
	return byShell
}

// quiets reports whether a redirection just discards or merges output.
func quiets(r *syntax.Redirect) bool {
	target := r.Word.Lit()
	return target == "/dev/null" || (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && (target == "-" || isNumber(target))
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func quoted(command string) string { return "`" + clip(command) + "`" }
