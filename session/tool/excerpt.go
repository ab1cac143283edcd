package tool

import (
	"bytes"
	"fmt"

	"github.com/brood/brood/catalog/cut"
)

// maxLineBytes is how much of a line Grep shows.
const maxLineBytes = 500

// An excerpt lays out one file's matches and their context as grep does. It is
// given all of the file's lines, in order, through pass and match.
type excerpt struct {
	grep *grep
	page *page
	name string

	line     int      // how many lines have been given
	lastLine int      // the last that was shown
	owed     int      // lines still to show after a match
	recent   []string // unshown lines just before the next
}

// pass takes lines that do not match.
func (e *excerpt) pass(text []byte) {
	for ; e.owed > 0 && len(text) > 0; e.owed-- {
		var line []byte
		line, text, _ = bytes.Cut(text, newline)
		e.line++
		e.show(e.line, '-', func() string { return around(line, 0) })
	}
	e.line += bytes.Count(text, newline)
	start := len(text)
	for range e.grep.Before {
		if start == 0 {
			break
		}
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	for line := range bytes.Lines(text[start:]) {
		e.recent = append(e.recent, around(line, 0))
	}
	e.recent = e.recent[max(0, len(e.recent)-e.grep.Before):]
}

// match takes a line that matches, or the lines of a multiline match.
func (e *excerpt) match(text []byte) {
	if e.grep.OnlyMatches {
		e.showMatches(text)
		return
	}
	for i, line := range e.recent {
		e.show(e.line+1+i-len(e.recent), '-', func() string { return line })
	}
	for line := range bytes.Lines(text) {
		e.line++
		e.show(e.line, ':', func() string {
			if len(line) > maxLineBytes {
				if match := e.grep.pattern.Regexp.FindIndex(line); match != nil {
					return around(line, match[0])
				}
			}
			return around(line, 0)
		})
	}
	e.recent, e.owed = nil, e.grep.After
}

func (e *excerpt) showMatches(text []byte) {
	number, counted := e.line+1, 0
	if e.line += bytes.Count(text, newline); !e.grep.Multiline {
		text = bytes.TrimSuffix(text, newline)
	}
	for _, match := range e.grep.pattern.Regexp.FindAllIndex(text, 1<<20) {
		for line := range bytes.Lines(text[match[0]:match[1]]) {
			number, counted = number+bytes.Count(text[counted:match[0]], newline), match[0]
			e.show(number, ':', func() string { return around(line, 0) })
			match[0] += len(line)
		}
	}
}

func (e *excerpt) show(number int, separator byte, text func() string) {
	hasContext := e.grep.Before+e.grep.After > 0 && !e.grep.OnlyMatches
	if hasContext && e.page.passed+e.page.shown > 0 && (e.lastLine == 0 || number > e.lastLine+1) {
		e.page.add(func() string { return "--" })
	}
	e.lastLine = number
	e.page.add(func() string {
		if e.grep.Numbers {
			return fmt.Sprintf("%s%c%d%c%s", e.name, separator, number, separator, text())
		}
		return fmt.Sprintf("%s%c%s", e.name, separator, text())
	})
}

// around returns a line, or if it is long, the part around an offset.
func around(line []byte, at int) string {
	if line = bytes.TrimSuffix(line, newline); len(line) <= maxLineBytes {
		return string(line)
	}
	start := cut.Boundary(line, max(0, min(at-maxLineBytes/4, len(line)-maxLineBytes)))
	end := cut.Boundary(line, start+maxLineBytes)
	return fmt.Sprintf("%s [bytes %d-%d of a line of %d; Read shows more]", line[start:end], start+1, end, len(line))
}
