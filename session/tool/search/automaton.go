package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An automaton tells whether a pattern matches, at one table look-up a byte. It
// is a DFA whose states are made as the text reaches them; package regexp, which
// follows every thread at every byte, is some thirty times slower over a tree.
type automaton struct {
	program   *syntax.Prog
	multiline bool

	// table[state+b] is the state after byte b. States are multiples of 256.
	table  []int32
	wide   map[[2]int32]int32 // transitions on characters outside ASCII
	states []state
	known  map[string]int32
	stack  []uint32
	seen   []bool
}

// A state is the instructions waiting for the next character, and the kind of the last.
type state struct {
	waiting  []uint32
	previous rune // -1 at the start of a line, else 'a' or ' '
}

const (
	unknown   = 0
	matched   = -1
	lineStart = 256
	// Past these sizes, about 4 MB in all, the automaton starts afresh.
	maxStates, maxWide = 2000, 100_000
)

func (a *automaton) reset() {
	a.table, a.states = append(a.table[:0], make([]int32, 256)...), append(a.states[:0], state{})
	a.wide, a.known, a.seen = map[[2]int32]int32{}, map[string]int32{}, make([]bool, len(a.program.Inst))
	a.intern(state{previous: -1})
}

func (a *automaton) intern(s state) int32 {
	key := []byte{byte(s.previous)}
	for _, pc := range s.waiting {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	id, ok := a.known[string(key)]
	if !ok {
		id = int32(len(a.table))
		a.table, a.states, a.known[string(key)] = append(a.table, make([]int32, 256)...), append(a.states, s), id
	}
	return id
}

// find returns the offset at which the earliest match in text ends, or -1. The
// text begins a line, and unless multiline, no match crosses a newline.
func (a *automaton) find(text []byte) int {
	if a.table == nil {
		a.reset()
	}
	current := int32(lineStart)
	for i := 0; ; {
		var next int32
		for table := a.table; i < len(text); i++ {
			if next = table[int(current)+int(text[i])]; next <= unknown {
				break
			}
			current = next
		}
		if i == len(text) {
			// Text that ends with a newline has no further, empty line.
			if (a.multiline || i > 0 && text[i-1] != '\n') && a.step(current, '\n') == matched {
				return i
			}
			return -1
		}
		r, width := utf8.DecodeRune(text[i:])
		if current = a.step(current, r); current == matched {
			return i
		}
		i += width
	}
}

// step returns the state after r, working it out if this is the first time.
func (a *automaton) step(from int32, r rune) int32 {
	if r < utf8.RuneSelf && a.table[from+r] != unknown {
		return a.table[from+r]
	}
	if to, ok := a.wide[[2]int32{from, r}]; ok {
		return to
	}
	s := a.states[from/256]
	if len(a.states) > maxStates || len(a.wide) > maxWide {
		a.reset()
		from = a.intern(s)
	}
	to := int32(matched)
	if next, ok := a.advance(s, r); ok {
		to = a.intern(next)
	}
	if r < utf8.RuneSelf {
		a.table[from+r] = to
	} else {
		a.wide[[2]int32{from, r}] = to
	}
	return to
}

// advance moves every thread, and a new one, over r. It fails if a match ends before r.
func (a *automaton) advance(s state, r rune) (next state, ok bool) {
	next.previous = ' '
	if r == '\n' {
		next.previous = -1
	} else if syntax.IsWordChar(r) {
		next.previous = 'a'
	}
	context := syntax.EmptyOpContext(s.previous, next.previous)
	clear(a.seen)
	a.stack = append(append(a.stack[:0], s.waiting...), uint32(a.program.Start))
	for len(a.stack) > 0 {
		pc := a.stack[len(a.stack)-1]
		if a.stack = a.stack[:len(a.stack)-1]; a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return next, false
		case syntax.InstAlt, syntax.InstAltMatch:
			a.stack = append(a.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			a.stack = append(a.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				a.stack = append(a.stack, inst.Out)
			}
		case syntax.InstFail:
		default:
			if (r != '\n' || a.multiline) && inst.MatchRune(r) {
				next.waiting = append(next.waiting, inst.Out)
			}
		}
	}
	slices.Sort(next.waiting)
	next.waiting = slices.Compact(next.waiting)
	return next, true
}
