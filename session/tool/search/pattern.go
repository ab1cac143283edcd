package search

import (
	"bytes"
	"errors"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
)

const maxInstructions = 20_000

// A Pattern is a regular expression, compiled for finding lines.
type Pattern struct {
	// Regexp finds where in a matching line the matches are.
	Regexp    *regexp.Regexp
	Multiline bool

	program  *syntax.Prog
	literals []literal
}

// Compile parses RE2 syntax. In a multiline pattern, "." also matches a newline.
func Compile(expr string, ignoreCase, multiline bool) (*Pattern, error) {
	flags, prefix := syntax.Perl&^syntax.OneLine, "(?m)"
	if ignoreCase {
		flags, prefix = flags|syntax.FoldCase, prefix+"(?i)"
	}
	if multiline {
		flags, prefix = flags|syntax.DotNL, prefix+"(?s)"
	}
	tree, err := syntax.Parse(expr, flags)
	if err != nil {
		return nil, err
	}
	if !multiline && hasNewline(tree) {
		return nil, errors.New(`it can match a newline only with "multiline": true`)
	}
	tree = tree.Simplify()
	p := &Pattern{Multiline: multiline, literals: required(tree)}
	if p.program, err = syntax.Compile(tree); err != nil || len(p.program.Inst) > maxInstructions {
		return nil, errors.New("it is too complex; use smaller repeat counts")
	}
	if cost(p.literals) > 0.04 { // nearly every line would get through
		p.literals = nil
	}
	p.Regexp, err = regexp.Compile(prefix + expr)
	return p, err
}

// hasNewline reports whether re has a newline that it cannot do without.
func hasNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, hasNewline)
	}
	return false
}

// A Matcher applies a pattern. It is for one goroutine, and gets faster with use.
type Matcher struct {
	*Pattern
	automaton automaton
}

// Matcher returns a new matcher.
func (p *Pattern) Matcher() *Matcher {
	return &Matcher{p, automaton{program: p.program, multiline: p.Multiline}}
}

// Matches reports whether text has a match, without working out where.
func (m *Matcher) Matches(text []byte) bool {
	if m.Multiline {
		present := func(l literal) bool { return l.index(text) < len(text) }
		return (m.literals == nil || slices.ContainsFunc(m.literals, present)) && m.automaton.find(text) >= 0
	}
	for range m.Lines(text) {
		return true
	}
	return false
}

// Lines yields the start and end of each line of text that matches, with its
// newline. For a multiline pattern it yields each stretch of lines that matches
// touch, and text must be a whole file.
func (m *Matcher) Lines(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		switch {
		case m.Multiline:
			m.stretches(text, yield)
		case m.literals != nil:
			m.candidates(text, yield)
		default:
			for from := 0; from < len(text); {
				at := m.automaton.find(text[from:])
				if at < 0 {
					return
				}
				start, end := lineAround(text, from+at)
				if from = end; !yield(start, end) {
					return
				}
			}
		}
	}
}

// candidates runs the automaton only on lines that hold one of the literals.
func (m *Matcher) candidates(text []byte, yield func(start, end int) bool) {
	var next [maxLiterals]int // one past where each literal is next found
	for from := 0; from < len(text); {
		nearest := len(text)
		for i := range m.literals {
			if next[i] <= from {
				next[i] = from + m.literals[i].index(text[from:]) + 1
			}
			nearest = min(nearest, next[i]-1)
		}
		if nearest == len(text) {
			return
		}
		start, end := lineAround(text, nearest)
		if from = end; m.automaton.find(text[start:end]) >= 0 && !yield(start, end) {
			return
		}
	}
}

// maxStretches bounds the memory for one file's multiline matches.
const maxStretches = 1 << 20

func (m *Matcher) stretches(text []byte, yield func(start, end int) bool) {
	if !m.Matches(text) {
		return
	}
	start, end := 0, 0
	for _, match := range m.Regexp.FindAllIndex(text, maxStretches) {
		if match[0] >= end {
			if end > start && !yield(start, end) {
				return
			}
			start, end = lineAround(text, match[0])
		}
		if match[1] > end {
			_, end = lineAround(text, match[1]-1)
		}
	}
	if end > start {
		yield(start, end)
	}
}

func lineAround(text []byte, at int) (start, end int) {
	start, end = bytes.LastIndexByte(text[:at], '\n')+1, len(text)
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		end = at + i + 1
	}
	return start, end
}
