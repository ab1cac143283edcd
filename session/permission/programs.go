package permission

import (
	"path/filepath"
	"slices"
	"strings"
)

// effects is what a program is known to do with its arguments.
type effects struct {
	// unproved says why it may do more than is listed here. If it is empty the program only
	// reads, unless edits is set: then it is a simple file command, which acceptEdits approves.
	unproved string
	edits    bool

	reads, writes []access
	// mentions are arguments that may or may not be paths.
	mentions []word
	// runs are commands that it starts, and scripts are texts that it hands to a shell.
	runs    [][]word
	scripts []word
	// arrivals are the folders and links that it puts in place.
	arrivals []string
}

// An access is the use of one path.
type access struct {
	word
	kind accessKind
	// For a tree, skips says what is left out, and follows that links are followed.
	skips   sieve
	follows bool
}

type accessKind int

const (
	contents accessKind = iota // of one file
	tree                       // the contents of all beneath a folder
	names                      // a folder's listing, or a file's size and dates
	place                      // nothing but being there
)

func (e *effects) fail(why string) {
	if e.unproved == "" {
		e.unproved = why
	}
}

func (e *effects) failOption(name string) {
	e.fail("with " + clip(name) + " it can write, run a program or read other files")
}

func (e *effects) read(kind accessKind, paths ...word) {
	for _, path := range paths {
		e.reads = append(e.reads, access{word: path, kind: kind})
	}
}

func (e *effects) write(kind accessKind, paths ...word) {
	for _, path := range paths {
		e.writes = append(e.writes, access{word: path, kind: kind})
	}
}

// unwrap returns the command inside a wrapper that changes nothing of what it does, or nil.
func unwrap(words []word) []word {
	if len(words) < 2 || !words[0].known {
		return nil
	}
	var g grammar
	switch words[0].text {
	case "timeout":
		g = "s= k= signal= kill-after= foreground. preserve-status."
	case "nice":
		g = "n= adjustment="
	case "stdbuf":
		g = "i= o= e="
	case "time":
		g = "p."
	case "xargs":
		g = "0. r. n= P= null. no-run-if-empty."
	case "nohup", "command", "builtin", "noglob":
	default:
		return nil
	}
	inner, known := g.skipOptions(words[1:])
	if words[0].text == "timeout" && len(inner) > 0 {
		inner, known = inner[1:], known && inner[0].known
	}
	if !known || len(inner) == 0 {
		return nil
	}
	if words[0].text == "xargs" {
		return append(slices.Clone(inner), xargsInput)
	}
	return inner
}

// effects works out what a command does. A program named by its path may be anything,
// but is still held to the rules for the program of that name.
func (s *script) effects(c *command) (e effects) {
	name, args := program(c.words[0].text), c.words[1:]
	if written := c.words[0].text; written != name && written != "/bin/"+name && written != "/usr/bin/"+name {
		e.fail("it is not known to be harmless")
	}
	if name == "git" {
		s.git(c.dir, args, &e)
		return e
	}
	if printsOnly(name, args) || s.readsFiles(name, args, &e) || s.changesFiles(name, c.dir, args, &e) {
		return e
	}
	e.fail("it is not known to be harmless")
	if !s.runsOthers(name, c.dir, args, &e) {
		e.mentions = args
	}
	return e
}

// printsOnly reports whether a command opens no file.
func printsOnly(name string, args []word) bool {
	line := joined(args)
	all := func(ok func(string) bool) bool {
		return line.known && !slices.ContainsFunc(args, func(w word) bool { return !ok(w.text) })
	}
	switch name {
	case "echo", "true", "false", ":", "pwd", "cd", "exit", "sleep", "seq", "tr", "basename", "dirname",
		"uname", "whoami", "id", "uptime", "free", "nproc", "which", "type":
		return true
	case "command":
		return len(args) > 0 && (args[0] == literal("-v") || args[0] == literal("-V"))
	case "printf": // -v and %n assign to variables
		return len(args) > 0 && args[0].known && (!strings.HasPrefix(args[0].text, "-") || strings.HasPrefix(args[0].text, "---")) &&
			!slices.ContainsFunc(strings.Split(args[0].text, "%")[1:], func(verb string) bool {
				return strings.HasPrefix(strings.TrimLeft(verb, "0123456789.*#'+- hjlLtz"), "n")
			})
	case "test", "[": // -v evaluates subscripts
		return isPlainTest(name, args) || all(func(text string) bool { return text != "-v" && text != "-R" })
	case "set":
		return len(args) > 0 && all(func(text string) bool {
			return text == "pipefail" || len(text) > 1 && text[0] == '-' && strings.Trim(text[1:], "euxo") == ""
		})
	case "date":
		return all(func(text string) bool {
			return text == "-u" || text == "-R" || strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-I")
		})
	case "hostname":
		return len(args) == 0
	case "node", "python", "python3":
		return line == literal("--version") || name == "node" && line == literal("-v") || name != "node" && line == literal("-V")
	}
	return false
}

// isPlainTest knows tests such as [ -z "$(git status -s)" ], whose form no operand's value can change.
func isPlainTest(name string, args []word) bool {
	if name == "[" && len(args) > 0 {
		args = args[:len(args)-1]
	}
	single := !slices.ContainsFunc(args, func(w word) bool {
		inner, opens := strings.CutPrefix(w.text, `"`)
		inner, closes := strings.CutSuffix(inner, `"`)
		return !w.known && (!opens || !closes || strings.ContainsAny(inner, `"@`))
	})
	is := func(w word, operators string) bool {
		return w.known && slices.Contains(strings.Fields(operators), w.text)
	}
	return single && (len(args) == 2 && is(args[0], "-n -z") || len(args) == 3 && is(args[1], "= == != -eq -ne -lt -le -gt -ge"))
}

// changesFiles knows the simple file commands.
func (s *script) changesFiles(name, dir string, words []word, e *effects) bool {
	switch name {
	case "mkdir":
		e.write(contents, grammar("m= mode=").parse(words, e).operands...)
	case "touch":
		e.write(contents, grammar("d= t= r< date= reference<").parse(words, e).operands...)
	case "rmdir":
		e.write(contents, grammar("p! parents!").parse(words, e).operands...)
	case "rm", "unlink":
		e.write(tree, grammar("").parse(words, e).operands...)
	case "cp", "mv", "ln":
		s.transfer(name, dir, words, e)
	case "tee", "truncate", "chmod", "chown", "shred":
		e.fail("it changes files")
		e.write(contents, grammar("").parse(words, e).operands...)
	case "dd":
		e.fail("it changes files")
		for _, w := range words {
			if path, ok := strings.CutPrefix(w.text, "if="); ok {
				e.read(contents, word{path, w.known})
			} else if path, ok := strings.CutPrefix(w.text, "of="); ok {
				e.write(contents, word{path, w.known})
			}
		}
	default:
		return false
	}
	e.edits = true
	return true
}

// transfer knows cp, mv and ln.
func (s *script) transfer(name, dir string, words []word, e *effects) {
	args := grammar("t> target-directory> S> suffix> T! no-target-directory! parents! b! backup! s! symbolic-link! l! link! L! dereference!").parse(words, e)
	sources, targets := args.operands, args.values("t", "target-directory")
	if len(targets) == 0 && len(sources) > 1 {
		sources, targets = sources[:len(sources)-1], sources[len(sources)-1:]
	}
	// A link is a way to write its target later, in this same line perhaps.
	if links := name == "ln" || args.has("s", "symbolic-link", "l", "link"); links {
		e.fail("it makes a link")
		e.write(contents, sources...)
	} else if name == "mv" {
		e.write(tree, sources...)
	} else {
		e.read(tree, sources...)
	}
	for _, target := range targets {
		into, known := s.place(dir, target)
		for _, source := range sources {
			to := target
			if known && isDir(into.real) {
				to = word{target.text + "/" + filepath.Base(source.text), source.known}
			}
			e.write(contents, to)
			from, _ := s.place(dir, source)
			if at, known := s.place(dir, to); known && isDir(from.real) {
				e.arrivals = append(e.arrivals, at.real)
				if exists(at.real) {
					e.fail("it merges one folder into another")
				}
			}
		}
	}
}

// runsOthers finds the commands inside another, so that deny rules see them.
func (s *script) runsOthers(name, dir string, args []word, e *effects) bool {
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh":
		flag := slices.IndexFunc(args, func(w word) bool {
			return strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c")
		})
		rest, _ := grammar("o= O=").skipOptions(args[flag+1:])
		if len(rest) == 0 {
			s.unreadable(name + " runs commands from its input")
		} else if flag >= 0 {
			e.scripts = rest[:1]
			return true
		}
		return false
	case "trap":
		e.scripts = args[:min(1, len(args))]
		return true
	case "watch":
		rest, _ := grammar("n= interval=").skipOptions(args)
		e.scripts = []word{joined(rest)}
		return true
	case "make", "env", "tar":
		parsed := grammar("C= directory= chdir=").parse(args, &effects{})
		for _, target := range parsed.values("C", "directory", "chdir") {
			s.enters(dir, target)
		}
	}
	g, ok := launcher(name)
	if !ok {
		return false
	}
	inner, _ := g.skipOptions(args)
	for len(inner) > 0 && strings.Contains(inner[0].text, "=") {
		variable, value, _ := strings.Cut(inner[0].text, "=")
		s.setting(variable, word{value, inner[0].known}, dir)
		inner = inner[1:]
	}
	if (name == "timeout" || name == "flock" || name == "taskset") && len(inner) > 0 {
		inner = inner[1:]
	}
	if name == "xargs" && len(inner) > 0 {
		inner = append(slices.Clone(inner), xargsInput)
	}
	if len(inner) > 0 && strings.Contains(inner[0].text, " ") { // env -S
		e.scripts = []word{joined(inner)}
	}
	e.runs = [][]word{inner}
	return true
}

// launcher returns the options of a program whose first operand is a command.
func launcher(name string) (grammar, bool) {
	switch name {
	case "sudo", "doas":
		return "u= g= h= p= C= D= R= T= U= user= group=", true
	case "env":
		return "u= C= unset= chdir=", true
	case "xargs":
		return "I= L= n= P= s= d= a= E= max-args= max-procs= delimiter= arg-file=", true
	case "timeout":
		return "s= k= signal= kill-after=", true
	case "time":
		return "f= o= format= output=", true
	case "exec", "nice", "ionice", "nohup", "setsid", "stdbuf", "command", "builtin", "busybox", "flock", "taskset":
		return "a= n= c= i= o= e= w=", true
	}
	return "", false
}
