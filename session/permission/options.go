package permission

import (
	"slices"
	"strings"
)

// A grammar lists the options of a program that matter here, parted by spaces. A name
// of one letter is a short option. Its last character says what the option does:
//
//	=  takes a value      <  takes a file, and reads it
//	!  is not harmless    >  takes a file, and writes it
//	.  none of these, though a longer name starts the same way
//
// Any other option is taken for a harmless switch.
type grammar string

func (g grammar) kind(name string) byte {
	for entry := range strings.FieldsSeq(string(g)) {
		if entry[:len(entry)-1] == name {
			return entry[len(entry)-1]
		}
	}
	return 0
}

// longKind also refuses an abbreviation of a listed option, which GNU programs accept.
func (g grammar) longKind(name string) byte {
	kind := g.kind(name)
	if kind == 0 && strings.Contains(" "+string(g), " "+name) {
		return '!'
	}
	return kind
}

type option struct {
	name  string
	value word
}

// arguments are a command's words, sorted as getopt would.
type arguments struct {
	options  []option
	operands []word
}

func (a *arguments) has(names ...string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return slices.Contains(names, o.name) })
}

func (a *arguments) values(names ...string) (values []word) {
	for _, o := range a.options {
		if slices.Contains(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// parse sorts words into options and operands, and notes in e what the options do.
func (g grammar) parse(words []word, e *effects) (args arguments) {
	for _, w := range words {
		name, _, _ := strings.Cut(w.text, "=")
		// Looked for everywhere, in case an option that is not listed shifts the values.
		if long, ok := strings.CutPrefix(name, "--"); ok && len(long) > 1 && g.kind(long) == '!' {
			e.failOption(name)
		}
		if !w.known && !isStream(w) && strings.ContainsAny(string(g), "!>") {
			e.fail(quoted(w.text) + " is computed, and could be any option")
		}
	}
	for len(words) > 0 {
		w := words[0]
		words = words[1:]
		switch {
		case !w.known || len(w.text) < 2 || w.text[0] != '-':
			args.operands = append(args.operands, w)
		case w.text == "--":
			args.operands = append(args.operands, words...)
			return args
		case w.text[1] == '-':
			name, value, attached := strings.Cut(w.text[2:], "=")
			words = args.add(g.longKind(name), name, value, attached, words, e)
		default:
			for i := 1; i < len(w.text); i++ {
				kind := g.kind(w.text[i : i+1])
				words = args.add(kind, w.text[i:i+1], w.text[i+1:], i+1 < len(w.text), words, e)
				if takesValue(kind) {
					break
				}
			}
		}
	}
	return args
}

func takesValue(kind byte) bool { return kind == '=' || kind == '<' || kind == '>' }

// add records an option, and returns the words that are left once it has its value.
func (a *arguments) add(kind byte, name, text string, attached bool, rest []word, e *effects) []word {
	value := literal(text)
	if takesValue(kind) && !attached && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
		if !value.known {
			e.read(contents, value) // it may split into further operands
		}
	}
	a.options = append(a.options, option{name, value})
	switch kind {
	case '<':
		e.read(contents, value)
	case '>':
		e.write(contents, value)
		fallthrough
	case '!':
		e.failOption(strings.Repeat("-", min(len(name), 2)) + name)
	}
	return rest
}

// skipOptions returns what follows the leading options of a program that runs another.
// known is false if there is an option that the grammar does not list.
func (g grammar) skipOptions(words []word) (rest []word, known bool) {
	known = true
	for len(words) > 0 && words[0].known && strings.HasPrefix(words[0].text, "-") {
		text := words[0].text
		words = words[1:]
		if text == "--" {
			break
		}
		name, _, attached := strings.Cut(strings.TrimLeft(text, "-"), "=")
		if !strings.HasPrefix(text, "--") && len(name) > 1 {
			name, attached = name[:1], true
		}
		kind := g.kind(name)
		known = known && (kind == '=' || kind == '.' && !attached)
		if kind == '=' && !attached && len(words) > 0 {
			known, words = known && words[0].known, words[1:]
		}
	}
	return words, known
}
