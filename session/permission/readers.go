package permission

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// plainReader returns the options of a program whose operands are all paths that it reads.
func plainReader(name string) (g grammar, kind accessKind, ok bool) {
	switch name {
	case "cat", "tac", "nl", "rev", "comm", "cmp", "od", "hexdump", "strings", "expand", "fold":
		return "", contents, true
	case "head", "tail":
		return "n= c= lines= bytes=", contents, true
	case "cut":
		return "d= f= c= b= delimiter= fields=", contents, true
	case "paste", "column":
		return "", contents, true
	case "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum":
		return "c! check!", contents, true
	case "base64":
		return "i< o> w= input< output>", contents, true
	case "sort":
		return "k= t= S= o> T> key= field-separator= buffer-size= parallel= batch-size= sort= output> " +
			"temporary-directory> compress-program! files0-from! random-source<", contents, true
	case "file":
		return "C! compile! f! files-from! m! magic-file! z! Z! uncompress! uncompress-noreport!", contents, true
	case "wc":
		return "files0-from<", names, true
	case "ls", "df", "realpath", "readlink":
		return "", names, true
	case "stat":
		return "c= format= printf=", names, true
	case "du":
		return "d= X< max-depth= exclude= exclude-from< files0-from<", place, true
	case "tree": // its short options take their values from the next word, even within a cluster
		return "o! R! l! H! fromfile! fromtabfile! gitfile! infofile! hintro! houtro! info.", names, true
	}
	return "", 0, false
}

// readsFiles knows the programs that read and print.
func (s *script) readsFiles(name string, words []word, e *effects) bool {
	if g, kind, ok := plainReader(name); ok {
		e.read(kind, orHere(g.parse(words, e).operands, kind != contents && name != "wc")...)
		return true
	}
	switch name {
	case "uniq", "xxd": // a second operand is the output
		g := grammar("f= s= w= l= c.")
		if name == "xxd" {
			g = "s= l= c= g="
		}
		operands := g.parse(words, e).operands
		e.read(contents, operands[:min(1, len(operands))]...)
		if len(operands) > 1 || !allKnown(words) || len(operands) == 1 && words[len(words)-1] != operands[0] {
			e.fail("a second operand is written to")
			e.write(contents, operands[min(1, len(operands)):]...)
		}
	case "diff":
		args := grammar("I= x= X< exclude= exclude-from< from-file! to-file! l! paginate!").parse(words, e)
		for _, operand := range args.operands {
			e.reads = append(e.reads, access{word: operand, kind: tree, follows: true})
		}
	case "grep", "egrep", "fgrep":
		grep(words, e)
	case "rg":
		s.ripgrep(words, e)
	case "find":
		findFiles(words, e)
	case "sed":
		sed(words, e)
	case "awk":
		awk(words, e)
	case "jq":
		args := grammar("arg= argjson= indent= f! L! from-file! library-path! rawfile! slurpfile! argfile! run-tests!").parse(words, e)
		if unsafeJq().MatchString(joined(words).text) {
			e.fail("its filter reads the environment or other files")
		}
		e.read(contents, args.operands[min(1, len(args.operands)):]...)
	default:
		return false
	}
	return true
}

var unsafeJq = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^.\w])(env|ENV|import|include|modulemeta)\b`) })

// orHere supplies the current folder to a program that looks there when it is given no path.
func orHere(operands []word, looks bool) []word {
	if len(operands) == 0 && looks {
		return []word{literal(".")}
	}
	return operands
}

// splitFind parts the folders that find starts from and its expression.
func splitFind(words []word) (roots, tests []word) {
	end := slices.IndexFunc(words, func(w word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" })
	if end < 0 {
		end = len(words)
	}
	return orHere(words[:end], true), words[end:]
}

func findFiles(words []word, e *effects) {
	for len(words) > 0 && slices.Contains([]string{"-H", "-P", "-E", "--"}, words[0].text) {
		words = words[1:]
	}
	roots, tests := splitFind(words)
	e.read(names, roots...)
	if !allKnown(words) {
		e.fail("one of its arguments is computed, and could be any action")
	}
	for i := 0; i < len(tests); i++ {
		action, rest := tests[i].text, tests[i+1:]
		switch action {
		case "-delete":
			e.write(contents, roots...)
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			e.write(contents, rest[:min(1, len(rest))]...)
		case "-exec", "-execdir", "-ok", "-okdir":
			var inner []word
			for ; len(rest) > 0 && rest[0].text != ";" && rest[0].text != "+"; rest, i = rest[1:], i+1 {
				inner = append(inner, word{rest[0].text, rest[0].known && !strings.Contains(rest[0].text, "{}")})
			}
			e.runs = append(e.runs, inner)
		case "-L", "-follow", "-files0-from", "-f", "-D", "-O0", "-O1", "-O2", "-O3":
		default:
			continue
		}
		e.failOption(action)
	}
}

// printingSed matches scripts that select, substitute and print: no e, r or w, as command or flag.
// The delimiter may not stand within brackets, where versions of sed disagree about it.
var printingSed = sync.OnceValue(func() *regexp.Regexp {
	pattern := func(d string) string {
		member := `\[:[a-z]+:\]|[^]\[\n` + d + `]`
		return `(\\.|\[(\^(` + member + `)|\[:[a-z]+:\]|[^]\[\n^` + d + `])(` + member + `)*\]|[^\\\[\n` + d + `])*`
	}
	address := `(\$|[+~]?\d+(~\d+)?|/` + pattern("/") + `/I?)`
	command := `[pdq=nNPDGHhgx{}]`
	for _, d := range []string{"/", `\|`, "#", ",", "@"} {
		command += `|s` + d + pattern(d) + d + `(\\.|[^\\\n` + d + `])*` + d + `[gpiI\d]*`
	}
	return regexp.MustCompile(`^(\s*(` + address + `(, *` + address + `)?)? *!? *(` + command + `)[\s;]*)+$`)
})

func sed(words []word, e *effects) {
	// The suffix of -i is attached in GNU sed, and a word of its own in BSD sed.
	words, inPlace := slices.Clone(words), false
	for i, w := range words {
		if w.text == "-i" || w.text == "--in-place" || w.text == "-i.bak" {
			words[i], inPlace = literal("-n"), true
			if i+1 < len(words) && words[i+1] == literal("") {
				words[i+1] = literal("-n")
			}
		}
	}
	args := grammar("e= expression= f! file! i! I! in-place! l! line-length= follow-symlinks!").parse(words, e)
	scripts, files := args.values("e", "expression"), args.operands
	if len(scripts) == 0 && len(files) > 0 && !args.has("f", "file") {
		scripts, files = files[:1], files[1:]
	}
	for _, script := range scripts {
		if !printingSed().MatchString(script.text) {
			e.fail("its script may write files or run commands")
		}
	}
	e.read(contents, files...)
	if inPlace || args.has("i", "I", "in-place") {
		e.edits = true
		e.write(contents, files...)
	}
}

// unsafeAwk finds the ways in which a program can reach beyond its input and output.
var unsafeAwk = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)system|getline|extension|ENVIRON|ARG[VC]|SYMTAB|[@|]|\\\n|print.*>`)
})

func awk(words []word, e *effects) {
	operands, known := grammar("F= v=").skipOptions(words)
	if !known || !allKnown(words) || len(operands) == 0 || unsafeAwk().MatchString(strings.ReplaceAll(operands[0].text, "||", " ")) {
		e.fail("its program may write files or run commands")
	}
	e.read(contents, operands[min(1, len(operands)):]...)
}
