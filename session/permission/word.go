package permission

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument after expansion. One that is not known stands for any
// number of arguments, and its text is its source.
type word struct {
	text  string
	known bool
}

func literal(text string) word { return word{text, true} }

func allKnown(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return !w.known })
}

var errUnknown = errors.New("the value is not known")

// words expands arguments as bash would in dir, without running anything.
func (s *script) words(written []*syntax.Word, dir string) []word {
	var words []word
	for _, w := range written {
		fields, err := s.fields(w, dir)
		if err != nil {
			words = append(words, word{text: s.text(w)})
			continue
		}
		for _, field := range fields {
			words = append(words, literal(field))
		}
	}
	return words
}

func (s *script) fields(w *syntax.Word, dir string) (fields []string, err error) {
	if text := w.Lit(); text != "" && !strings.ContainsAny(text, `\*?[{~`) {
		return []string{text}, nil
	}
	if !s.predictable(w.Parts, dir) {
		return nil, errUnknown
	}
	blind := false
	config := s.expansion(dir)
	config.ReadDir2 = func(path string) ([]fs.DirEntry, error) {
		entries, err := os.ReadDir(path)
		if dir == "" || !s.spend(1+len(entries)/16) {
			blind = true
			return nil, errUnknown
		}
		return entries, err
	}
	for field, err := range expand.FieldsSeq(config, w) {
		if err != nil || !s.spend(1+len(field)/256) {
			return nil, errUnknown
		}
		fields = append(fields, field)
	}
	if blind {
		return nil, errUnknown
	}
	return fields, nil
}

func (s *script) expansion(dir string) *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			value, _ := s.variable(name, dir)
			return value
		}),
		CmdSubst: func(w io.Writer, sub *syntax.CmdSubst) error {
			_, err := io.WriteString(w, s.output(sub, dir))
			return err
		},
	}
}

func (s *script) variable(name, dir string) (value string, known bool) {
	switch {
	case name == "HOME" && s.assignments[name] == 0:
		return filepath.ToSlash(s.config.Home), s.config.Home != ""
	case name == "PWD" && s.assignments[name] == 0:
		return filepath.ToSlash(dir), dir != ""
	}
	value, known = s.values[name]
	return value, known
}

// output returns what a substitution prints, for the few where that is certain.
func (s *script) output(sub *syntax.CmdSubst, dir string) string {
	if len(sub.Stmts) != 1 || dir == "" {
		return ""
	}
	switch s.text(sub.Stmts[0]) {
	case "pwd":
		return filepath.ToSlash(dir)
	case "git rev-parse --show-toplevel":
		top, _ := findRepository(resolve(dir))
		return filepath.ToSlash(top)
	}
	return ""
}

// predictable reports whether the parts expand to the same text here as in bash.
func (s *script) predictable(parts []syntax.WordPart, dir string) bool {
	for _, part := range parts {
		known := false
		switch part := part.(type) {
		case *syntax.Lit:
			_, home := s.variable("HOME", dir)
			plainHome := home && (part.Value == "~" || strings.HasPrefix(part.Value, "~/"))
			known = (plainHome || !strings.HasPrefix(part.Value, "~")) && !strings.Contains(part.Value, "{~") && !strings.Contains(part.Value, ",~")
		case *syntax.SglQuoted:
			known = !part.Dollar || !strings.Contains(strings.NewReplacer(`\n`, "", `\t`, "", `\r`, "").Replace(part.Value), `\`)
		case *syntax.DblQuoted:
			known = !part.Dollar && s.predictable(slices.DeleteFunc(slices.Clone(part.Parts), isLit), dir)
		case *syntax.ParamExp:
			if isPlainParameter(part) && part.Exp == nil && part.Repl == nil && !part.Length {
				_, known = s.variable(part.Param.Value, dir)
			}
		case *syntax.CmdSubst:
			known = s.output(part, dir) != ""
		}
		if !known {
			return false
		}
	}
	return true
}

func isLit(part syntax.WordPart) bool {
	_, ok := part.(*syntax.Lit)
	return ok
}

// isPlainParameter excludes the forms that assign, or that evaluate a value as code: ${!a}, ${a[i]}, ${a:i}, ${a@P}.
func isPlainParameter(p *syntax.ParamExp) bool {
	if p.Param == nil || p.Excl || p.Index != nil || p.Slice != nil {
		return false
	}
	return p.Exp == nil || p.Exp.Op != syntax.AssignUnset && p.Exp.Op != syntax.AssignUnsetOrNull && p.Exp.Op != syntax.OtherParamOps
}

// expansions judges whatever runs while bash expands the words beneath a node.
func (s *script) expansions(node syntax.Node, at folders) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.stmt(n, at)
			return false
		case *syntax.CmdSubst:
			if n.TempFile || n.ReplyVar || n.Backquotes && strings.Contains(s.text(n), `\`) {
				s.unreadable("a substitution has a form that shells read differently")
			}
			s.list(n.Stmts, at)
			return false
		case *syntax.ProcSubst:
			s.list(n.Stmts, at)
			return false
		case *syntax.ExtGlob:
			s.unreadable("it has an extended glob")
		case *syntax.ParamExp:
			s.parameter(n)
		case *syntax.ArithmExp:
			// Arithmetic evaluates a variable's value, and a subscript in that can run commands.
			if strings.Trim(s.text(n)[1:], "0123456789+-*/%() ") != "" {
				s.opaque(quoted(s.text(n)) + " evaluates variables")
			}
		case *syntax.UnaryTest:
			if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
				s.opaque(quoted(s.text(n)) + " evaluates variables")
			}
		case *syntax.BinaryTest:
			if strings.HasPrefix(n.Op.String(), "-") && (!isNumber(s.text(n.X)) || !isNumber(s.text(n.Y))) {
				s.opaque(quoted(s.text(n)) + " evaluates variables")
			}
		}
		return true
	})
}

func (s *script) parameter(p *syntax.ParamExp) {
	switch {
	case !isPlainParameter(p):
		s.opaque(quoted(s.text(p)) + " can assign or evaluate")
	// Within double quotes, bash expands what the parser takes for single-quoted text here.
	case (p.Exp != nil || p.Repl != nil) && strings.Contains(s.text(p), "'") && strings.ContainsAny(s.text(p)[1:], "$`"):
		s.unreadable(quoted(s.text(p)) + " has quotes that shells read differently")
	case mayBeSecret(p.Param.Value) && s.assignments[p.Param.Value] == 0 && !s.approved:
		s.raise(unapproved, exactRule(s.call.Command), "The command uses $%s, which may be a secret.", p.Param.Value)
	}
}

func mayBeSecret(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE", "_URL", "DSN"},
		func(mark string) bool { return strings.Contains(name, mark) })
}

func countAssignments(file *syntax.File) map[string]int {
	counts := map[string]int{}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if n.Name != nil {
				counts[n.Name.Value]++
			}
		case *syntax.WordIter:
			counts[n.Name.Value]++
		}
		return true
	})
	return counts
}

// remember keeps the value of a variable that a top-level statement sets, if nothing else sets it.
func (s *script) remember(stmt *syntax.Stmt, at folders) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) > 0 || len(stmt.Redirs) > 0 || stmt.Background || len(at) != 1 {
		return
	}
	for _, a := range call.Assigns {
		if value := s.assigned(a, at[0]); value.known && value.text != "" && a.Name.Value != "_" && s.assignments[a.Name.Value] == 1 {
			s.values[a.Name.Value] = value.text
		}
	}
}

// assigned returns the value that an assignment gives.
func (s *script) assigned(a *syntax.Assign, dir string) word {
	if a.Value == nil || a.Append || a.Index != nil || !s.predictable(a.Value.Parts, dir) {
		return word{text: s.text(a)}
	}
	value, err := expand.Literal(s.expansion(dir), a.Value)
	return word{value, err == nil && s.spend(len(value)/16)}
}

// isScratchVariable reports whether setting a variable in the shell leaves other
// commands as they are. Those that matter to programs have names in capitals.
func isScratchVariable(name string) bool {
	return name == strings.ToLower(name) && !strings.HasSuffix(name, "_proxy") && !strings.HasPrefix(name, "npm_") ||
		slices.Contains([]string{"DIR", "FILE", "ROOT", "SRC", "BASE", "F", "D"}, name)
}

// isHarmlessSetting reports whether a command is still the same command with this in its environment.
func isHarmlessSetting(name string, value word) bool {
	switch name {
	case "PAGER", "GIT_PAGER":
		return value == literal("cat")
	case "LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "TZ", "TERM", "COLUMNS", "NO_COLOR", "FORCE_COLOR", "CI",
		"NODE_ENV", "GOOS", "GOARCH", "CGO_ENABLED", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE":
		return value.known && !strings.Contains(value.text, "..") && !strings.HasPrefix(value.text, "/")
	}
	return false
}
