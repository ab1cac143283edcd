package search

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A literal is text to look for before running a pattern. Finding it is
// several times faster than the automaton, and need only never miss.
type literal struct {
	text []byte // ASCII in lower case, if fold
	fold bool
	// rarest and second are the offsets of the two bytes least likely to occur.
	rarest, second int
}

const (
	maxLiterals = 6
	// commonBytes are those of source code and prose, commonest first.
	commonBytes = " et\tarnsio\n0lcud,p.f/m)(g1=h_xb\"v2y:-SAT{}E3R4C68IwkPNDOM*LF5[]V"
	// rareFrom is the rank past which a byte is best sought alone, by bytes.IndexByte.
	rareFrom = 30
)

func rank(c byte) int {
	if i := strings.IndexByte(commonBytes, c); i >= 0 {
		return i
	}
	return len(commonBytes)
}

// required returns literals of which every match of re contains one, or nil.
func required(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		return newLiteral(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			if set := required(sub); set != nil && (best == nil || cost(set) < cost(best)) {
				best = set
			}
		}
		return best
	case syntax.OpAlternate:
		var union []literal
		for _, sub := range re.Sub {
			set := required(sub)
			if union = append(union, set...); set == nil || len(union) > maxLiterals {
				return nil
			}
		}
		return union
	}
	return nil
}

// cost estimates, in no unit, the passes over the text and the lines that they let through.
func cost(set []literal) float64 {
	total := 0.0
	for _, l := range set {
		share := 1.0
		for _, c := range l.text {
			share *= 1 / float64(4+rank(c))
		}
		total += 0.001 + share
	}
	return total
}

func newLiteral(runes []rune, fold bool) []literal {
	// Keep the longest stretch that can match only these bytes, give or take ASCII case.
	text := longestRun(string(runes), func(r rune) bool { return r == utf8.RuneError || fold && r >= utf8.RuneSelf })
	if fold {
		text = strings.ToLower(text)
	}
	// The two bytes sought must be a fixed distance apart, and "k" and "s" also
	// match the Kelvin sign and the long s, which are wider.
	run := longestRun(text, func(r rune) bool { return fold && (r == 'k' || r == 's') })
	if run == "" {
		return nil
	}
	offsets, first := make([]int, len(run)), strings.Index(text, run)
	for i := range offsets {
		offsets[i] = first + i
	}
	slices.SortStableFunc(offsets, func(a, b int) int { return rank(text[b]) - rank(text[a]) })
	return []literal{{text: []byte(text), fold: fold, rarest: offsets[0], second: offsets[min(1, len(offsets)-1)]}}
}

func longestRun(text string, breaks func(rune) bool) (longest string) {
	for run := range strings.FieldsFuncSeq(text, breaks) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// index returns an offset inside the first possible occurrence of l, or len(text).
func (l *literal) index(text []byte) int {
	last := len(text) - len(l.text) // the last possible start
	start := 0
	if c := l.text[l.rarest]; !l.fold && rank(c) >= rareFrom {
		for ; start <= last; start++ {
			i := bytes.IndexByte(text[start+l.rarest:last+l.rarest+1], c)
			if i < 0 {
				break
			}
			if start += i; text[start+l.second] == l.text[l.second] && l.at(text[start:]) {
				return start + l.rarest
			}
		}
		return len(text)
	}
	for ; start <= last; start++ {
		start += indexPair(text[start+l.rarest:last+l.rarest+1], text[start+l.second:], l.text[l.rarest], l.text[l.second])
		if start <= last && l.at(text[start:]) {
			return start + l.rarest
		}
	}
	return len(text)
}

func (l *literal) at(text []byte) bool {
	text = text[:len(l.text)]
	if !l.fold {
		return bytes.Equal(text, l.text)
	}
	if text[l.rarest]|0x20 != l.text[l.rarest]|0x20 {
		return false
	}
	same := true
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return true // perhaps a long s or a Kelvin sign, which shifts the rest
		}
		same = same && c|0x20 == l.text[i]|0x20
	}
	return same
}

// indexPair returns the first i at which, case aside, a[i] may be x and b[i] may
// be y, testing sixteen at a time. Near the end it gives up and returns where it is.
func indexPair(a, b []byte, x, y byte) int {
	const ones, highs, caseBits = 0x0101010101010101, 0x8080808080808080, 0x2020202020202020
	xs, ys, total := ones*uint64(x|0x20), ones*uint64(y|0x20), len(a)
	for len(a) > 16 && len(b) > 16 {
		low := (binary.LittleEndian.Uint64(a) | caseBits ^ xs) | (binary.LittleEndian.Uint64(b) | caseBits ^ ys)
		high := (binary.LittleEndian.Uint64(a[8:]) | caseBits ^ xs) | (binary.LittleEndian.Uint64(b[8:]) | caseBits ^ ys)
		// A byte that was zero now has its high bit set, and no byte before the first such has.
		low, high = (low-ones)&^low, (high-ones)&^high
		if (low|high)&highs != 0 {
			if low&highs != 0 {
				return total - len(a) + bits.TrailingZeros64(low&highs)/8
			}
			return total - len(a) + 8 + bits.TrailingZeros64(high&highs)/8
		}
		a, b = a[16:], b[16:]
	}
	return total - len(a)
}
