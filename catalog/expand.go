package catalog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// maxExpansion bounds the arguments that one use of a skill fills in, repeats included.
const maxExpansion = 4 << 20

// An Invocation is one use of a skill.
type Invocation struct {
	Arguments         string
	SessionID, Effort string
	// ProjectDir replaces the project's root, for a child in a worktree.
	ProjectDir string
	// Run runs one of the skill's shell commands, if permission rules let it, and returns its output.
	// With none, the commands are left out.
	Run func(command string) (string, error)
}

var (
	commandPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?ms)^[ \t]*```![ \t]*\n(.*?)\n[ \t]*```[ \t]*$|(?:^|[ \t(])!`([^`\n]+)`")
	})
	placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\?\$(?:ARGUMENTS\[\d+\]|\{CLAUDE_\w+\}|\d+|[A-Za-z_]\w*)`)
	})
)

func hasCommands(body string) bool {
	return (strings.Contains(body, "!`") || strings.Contains(body, "```!")) && commandPattern().MatchString(body)
}

// Expand returns the text that the model reads: placeholders filled in, commands replaced by their output.
// It makes one pass, so neither arguments nor output can add a command or a placeholder.
func (s *Skill) Expand(in Invocation) (string, error) {
	e := expansion{Skill: s, in: in, words: splitWords(in.Arguments)}
	var b strings.Builder
	if s.Dir != "" {
		b.WriteString("This skill's files are in " + s.Dir + "\n\n")
	}
	done := 0
	for _, m := range commandPattern().FindAllStringSubmatchIndex(s.Body, -1) {
		start, command := m[0], s.Body[max(m[2], m[4]):max(m[3], m[5])]
		if m[4] >= 0 {
			start = m[4] - len("!`")
		}
		output, err := e.run(command)
		if err != nil {
			return "", fmt.Errorf("/%s could not run `%s`: %w", s.Name, clip(command, 200), err)
		}
		b.WriteString(e.prose(s.Body[done:start]) + output)
		done = m[1]
	}
	b.WriteString(e.prose(s.Body[done:]))
	if e.filled > maxExpansion {
		return "", e.tooLarge()
	}
	if !e.usedArguments && strings.TrimSpace(in.Arguments) != "" {
		b.WriteString("\n\nARGUMENTS: " + in.Arguments)
	}
	return b.String(), nil
}

type expansion struct {
	*Skill
	in            Invocation
	words         []string
	usedArguments bool
	filled        int
}

func (e *expansion) tooLarge() error {
	return fmt.Errorf("the arguments make /%s larger than %d MiB; put them in a file, and name it", e.Name, maxExpansion>>20)
}

// fill replaces each placeholder that has a value with what put makes of it.
func (e *expansion) fill(text string, put func(name, value string) string) string {
	return placeholderPattern().ReplaceAllStringFunc(text, func(match string) string {
		placeholder, escaped := strings.CutPrefix(match, `\`)
		value, isArgument, ok := e.value(placeholder[1:])
		switch {
		case escaped && isArgument:
			return placeholder
		case escaped || !ok:
			return match
		}
		if e.filled += len(value); e.filled > maxExpansion {
			return match
		}
		e.usedArguments = e.usedArguments || isArgument
		return put(placeholder[1:], value)
	})
}

func (e *expansion) prose(text string) string {
	return e.fill(text, func(_, value string) string { return value })
}

func (e *expansion) value(name string) (value string, isArgument, ok bool) {
	switch name {
	case "ARGUMENTS":
		return e.in.Arguments, true, true
	case "{CLAUDE_SESSION_ID}":
		return e.in.SessionID, false, true
	case "{CLAUDE_EFFORT}":
		return e.in.Effort, false, true
	case "{CLAUDE_SKILL_DIR}":
		return filepath.Dir(e.Origin.Path), false, true
	case "{CLAUDE_PROJECT_DIR}":
		return cmp.Or(e.in.ProjectDir, e.root), false, true
	case "{CLAUDE_PLUGIN_ROOT}", "{CLAUDE_PLUGIN_DATA}":
		return e.plugin.expand("$" + name), false, e.plugin != nil
	}
	index := slices.Index(e.Arguments, name)
	declared := index >= 0
	if !declared {
		var err error
		if index, err = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]")); err != nil {
			return "", false, false
		}
	}
	if index < len(e.words) {
		return e.words[index], true, true
	}
	return "", true, declared
}

func (e *expansion) run(command string) (string, error) {
	if e.noShell != "" || e.in.Run == nil {
		return "[`" + command + "` was not run: " + cmp.Or(e.noShell, "commands do not run here") + "]", nil
	}
	command, err := e.shell(command)
	if err != nil {
		return "", err
	}
	output, err := e.in.Run(command)
	return strings.TrimRight(output, "\n"), err
}

// shell fills in a command so that each value stays text. A value that the shell could misread is first
// replaced by a marker; parsing the command then shows which quotes the marker stands in.
func (e *expansion) shell(command string) (string, error) {
	type hole struct{ marker, bare, quoted string }
	var holes []hole
	command = e.fill(command, func(name, value string) string {
		if isShellSafe(value) {
			return value
		}
		h := hole{fmt.Sprintf("BROOD%dHOLE", len(holes)), shellQuote(value), shellQuote(value)}
		if name == "ARGUMENTS" {
			words := slices.Clone(e.words)
			for i, word := range words {
				words[i] = shellQuote(word)
			}
			h.bare = strings.Join(words, " ")
		}
		holes = append(holes, h)
		return h.marker
	})
	if e.filled > maxExpansion {
		return "", e.tooLarge()
	}
	if len(holes) == 0 {
		return command, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return "", err
	}
	var pairs []string
	for _, h := range holes {
		switch quote, ok := quoteAround(file, h.marker); {
		case !ok:
			return "", fmt.Errorf("%s cannot be quoted where the command uses it; pass a plain word", h.quoted)
		case quote == "":
			pairs = append(pairs, h.marker, h.bare)
		default:
			pairs = append(pairs, h.marker, quote+h.quoted+quote)
		}
	}
	return strings.NewReplacer(pairs...).Replace(command), nil
}

// quoteAround returns the quote that marker stands in, or "" in a bare word. It is not ok where quotes do
// not protect text: here-documents, backquotes, arithmetic, parameter expansions and comments.
func quoteAround(file *syntax.File, marker string) (quote string, ok bool) {
	holds := func(parts []syntax.WordPart) bool {
		return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
			literal, isLiteral := part.(*syntax.Lit)
			return isLiteral && strings.Contains(literal.Value, marker) && !strings.Contains(literal.Value, `\`+marker)
		})
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Redirect:
			return n.Hdoc == nil
		case *syntax.CmdSubst:
			return !n.Backquotes
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause, *syntax.ParamExp:
			return false
		case *syntax.Word:
			ok = ok || holds(n.Parts)
		case *syntax.DblQuoted:
			if holds(n.Parts) {
				quote, ok = `"`, true
			}
		case *syntax.SglQuoted:
			if !n.Dollar && strings.Contains(n.Value, marker) {
				quote, ok = `'`, true
			}
		}
		return true
	})
	return quote, ok
}

func isShellSafe(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:,@%+", r)
	})
}

func shellQuote(s string) string {
	if s != "" && isShellSafe(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// splitWords splits arguments at spaces. A quote that opens a word and is closed groups it; any other, as in
// "don't", is a letter.
func splitWords(text string) []string {
	var words []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if text[0] == '"' || text[0] == '\'' {
			if word, rest, closed := strings.Cut(text[1:], text[:1]); closed {
				words, text = append(words, word), rest
				continue
			}
		}
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}
