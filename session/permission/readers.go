package permission

import (
	"io/fs"
	"path"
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
		return "d= X< max-depth= exclude= exclude-from< files0-from<", names, true
	case "tree": // its short options take their values from the next word, even within a cluster
		return "o! R! l! H! fromfile! fromtabfile! gitfile! infofile! hintro! houtro! info.", names, true
	}
	return "", 0, false
}

// readsFiles knows the programs that read and print.
func readsFiles(name string, words []word, e *effects) bool {
	if g, kind, ok := plainReader(name); ok {
		e.read(kind, orHere(g.parse(words, e).operands, kind == names && name != "wc")...)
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
		ripgrep(words, e)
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

// searched returns the operands after the pattern, which may itself turn out to be several words.
func searched(args arguments, patternless bool) []word {
	if patternless || args.has("e", "f", "regexp", "file") || len(args.operands) == 0 || !args.operands[0].known {
		return args.operands
	}
	return args.operands[1:]
}

func grep(words []word, e *effects) {
	args := grammar("e= f< m= A= B= C= d= D= regexp= file< max-count= after-context= before-context= context= directories= devices= "+
		"include= exclude= exclude-dir= exclude-from< label= binary-files= binary. group-separator= recursive. dereference-recursive.").parse(words, e)
	follows := args.has("R", "S", "dereference-recursive")
	if !follows && !args.has("r", "recursive", "d", "directories") {
		e.read(contents, searched(args, false)...)
		return
	}
	include, exclude, excludeDir := args.values("include"), args.values("exclude"), args.values("exclude-dir")
	skips := func(entry fs.DirEntry) bool {
		switch {
		case entry.IsDir():
			return matchesName(excludeDir, entry)
		case len(include) == 0:
			return matchesName(exclude, entry)
		}
		return len(exclude) == 0 && simpleGlobs(include) && !matchesName(include, entry) && entry.Type().IsRegular()
	}
	for _, root := range orHere(searched(args, false), true) {
		e.reads = append(e.reads, access{root, tree, skips, follows})
	}
}

func ripgrep(words []word, e *effects) {
	args := grammar("e= f< g= t= T= m= A= B= C= E= M= j= r= d= z! regexp= file< glob= iglob= type= type-not= type-add= type-clear= "+
		"max-count= max-depth= max-filesize= max-columns= after-context= before-context= context= context-separator= replace= "+
		"color= colors= sort= sortr= threads= encoding= engine= ignore-file< ignore. pre! pre-glob! hostname-bin! search-zip!").parse(words, e)
	if args.has("files", "type-list") {
		e.read(names, orHere(searched(args, true), true)...)
		return
	}
	globs := args.values("g", "glob")
	// Any glob or type can select a hidden file, but the name ".env" is no "*.go".
	hidden := args.has("hidden", ".", "u", "unrestricted", "g", "glob", "iglob", "type-add")
	narrowed := len(globs) > 0 && simpleGlobs(globs) && !args.has("iglob", "glob-case-insensitive", "t", "type")
	skips := func(entry fs.DirEntry) bool {
		if narrowed && entry.Type().IsRegular() {
			return !matchesName(globs, entry)
		}
		return !hidden && strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || !mayBeOfType(args.values("t", "type")))
	}
	for _, root := range orHere(searched(args, false), true) {
		e.reads = append(e.reads, access{root, tree, skips, args.has("L", "follow")})
	}
}

// mayBeOfType reports whether ripgrep's types could select a hidden settings file, as "sh" selects .env.
func mayBeOfType(types []word) bool {
	return slices.ContainsFunc(types, func(t word) bool {
		return !slices.Contains([]string{"go", "rust", "py", "ts", "js", "java", "c", "cpp", "md"}, t.text)
	})
}

func simpleGlobs(globs []word) bool {
	return allKnown(globs) && !strings.ContainsAny(joined(globs).text, `/!{[\`)
}

func matchesName(globs []word, entry fs.DirEntry) bool {
	return slices.ContainsFunc(globs, func(glob word) bool {
		ok, _ := path.Match(glob.text, entry.Name())
		return ok && simpleGlobs([]word{glob})
	})
}

func findFiles(words []word, e *effects) {
	for len(words) > 0 && slices.Contains([]string{"-H", "-P", "-E", "--"}, words[0].text) {
		words = words[1:]
	}
	end := slices.IndexFunc(words, func(w word) bool { return strings.HasPrefix(w.text, "-") || w.text == "(" || w.text == "!" })
	if end < 0 {
		end = len(words)
	}
	roots := orHere(words[:end], true)
	e.read(names, roots...)
	if !allKnown(words) {
		e.fail("one of its arguments is computed, and could be any action")
	}
	for i := end; i < len(words); i++ {
		action, rest := words[i].text, words[i+1:]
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
		e.fail("of its action " + action)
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
