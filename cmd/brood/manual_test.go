package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
)

var (
	markdownCode    = regexp.MustCompile("(?s)```(?:sh|console)\n.*?```|```.*?```|`[^`\n]+`")
	markdownLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchors    = regexp.MustCompile(`[^\w -]`)
	projectPath     = regexp.MustCompile("(?:^|[\\s`])(?:\\./)?((?:cmd|internal|rpc|session|catalog|cache|worktree|extension|docs|\\.ci)/[\\w./-]*\\w)")
	makeCommand     = regexp.MustCompile("(?m)(?:^|`)make (\\w+)")
	broodCommand    = regexp.MustCompile("(?m)(?:^|`|[$|] )brood ([^`|#\n]+)")
	quotedArgument  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

// brokenReferences returns the links, paths, make targets, commands and flags that the manual names and the project lacks.
func brokenReferences(project fs.FS) (broken []string) {
	text := func(name string) string {
		data, _ := fs.ReadFile(project, name)
		return string(data)
	}
	exists := func(name string) bool {
		_, err := fs.Stat(project, name)
		return err == nil
	}
	// Protocol methods such as session/load look like paths.
	methods := text("docs/protocol.schema.json") + text("rpc/dispatch.go") + text("rpc/follower.go") + text("rpc/asks.go")
	pages, _ := fs.Glob(project, "docs/*.md")
	for _, page := range append(pages, "README.md") {
		check := func(ok bool, what string) {
			if !ok {
				broken = append(broken, page+": "+strings.TrimSpace(what))
			}
		}
		for _, m := range markdownLink.FindAllStringSubmatch(markdownCode.ReplaceAllString(text(page), "code"), -1) {
			target := page
			if m[1] != "" {
				target = path.Join(path.Dir(page), m[1])
			}
			check(exists(target) && (m[2] == "" || slices.Contains(anchors(text(target)), m[2])), m[0])
		}
		for _, code := range markdownCode.FindAllString(text(page), -1) {
			for _, m := range projectPath.FindAllStringSubmatch(code, -1) {
				check(exists(m[1]) || strings.Contains(methods, `"`+m[1]+`"`), m[1])
			}
			for _, m := range makeCommand.FindAllStringSubmatch(code, -1) {
				check(strings.Contains(text("Makefile"), "\n"+m[1]+":"), m[0])
			}
			for _, m := range broodCommand.FindAllStringSubmatch(code, -1) {
				check(isCommandLine(strings.Fields(quotedArgument.ReplaceAllString(m[1], "text"))), "brood "+m[1])
			}
		}
	}
	return broken
}

func anchors(page string) (all []string) {
	for _, m := range markdownHeading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func isCommandLine(args []string) bool {
	root := new(app).root()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	command, rest, err := root.Find(args)
	if err != nil || namesNoSubcommand(command, rest) {
		return false
	}
	command.InitDefaultHelpFlag()
	return !slices.ContainsFunc(rest, func(arg string) bool {
		name, isFlag := strings.CutPrefix(arg, "--")
		name, _, _ = strings.Cut(name, "=")
		return isFlag && command.Flag(name) == nil
	})
}

// namesNoSubcommand lets placeholders such as SHELL pass.
func namesNoSubcommand(command *cobra.Command, rest []string) bool {
	return command.HasSubCommands() && len(rest) > 0 && rest[0][0] >= 'a' && rest[0][0] <= 'z'
}

func TestWhatTheManualNamesExists(t *testing.T) {
	for _, reference := range brokenReferences(os.DirFS("../..")) {
		t.Error(reference)
	}
}

func TestTheManualsCheckFindsEachKindOfMistake(t *testing.T) {
	got := brokenReferences(fstest.MapFS{
		"Makefile":     {Data: []byte("\ntest:\n")},
		"docs/page.md": {Data: []byte("## A `big` one\n[x](#a-big-one) [x](../README.md) `make test` `docs/page.md` `brood worktree list --json`")},
		"README.md":    {Data: []byte("[x](docs/page.md#none) [x](none.md) `rpc/none.go` `make none` `brood none` `brood worktree none`\n```sh\nbrood run --none\n```")},
	})
	if len(got) != 7 || strings.Count(strings.Join(got, ""), "none") != 7 {
		t.Errorf("got %q", got)
	}
}
