package worktree

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// A config is git's settings for one checkout, as git itself resolves them.
type config struct {
	values map[string]string
	// own are the values that the repository sets, not the person.
	own map[string]string
}

func (g git) config(ctx context.Context) (config, error) {
	c := config{map[string]string{}, map[string]string{}}
	// Without the options, which would hide the repository's own values.
	g.options = nil
	list, err := g.list(ctx, "config", "--list", "--show-scope", "-z")
	for ; len(list) >= 2; list = list[2:] {
		key, value, ok := strings.Cut(list[1], "\n")
		if !ok {
			value = "true"
		}
		c.values[key] = value
		if list[0] == "local" || list[0] == "worktree" {
			c.own[key] = value
		}
	}
	return c, err
}

// on reads a key as a boolean. Values such as "input" and "group" count as set.
func (c config) on(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(c.values[key]))
}

func (c config) has(prefix, suffix string) bool {
	for key := range c.values {
		if strings.HasPrefix(key, prefix) && strings.HasSuffix(key, suffix) {
			return true
		}
	}
	return false
}

func (c config) partialClone() bool {
	return c.has("remote.", ".promisor") || c.on("extensions.partialclone")
}

// gitMustRegister is true where a worktree is more than a few plain files, or
// where git did not accept the repository and should say why.
func (c config) gitMustRegister() bool {
	return len(c.own) == 0 || c.on("core.sparsecheckout") || c.on("core.sharedrepository") ||
		c.on("extensions.worktreeconfig") || c.has("extensions.", "objectformat") || c.on("extensions.refstorage")
}

// gitMustFill is true where files are converted, left out or fetched, or links are not links.
func (c config) gitMustFill() bool {
	autocrlf := c.on("core.autocrlf") && !strings.EqualFold(c.values["core.autocrlf"], "input")
	noLinks := c.values["core.symlinks"] != "" && !c.on("core.symlinks") && runtime.GOOS != "windows"
	return autocrlf || noLinks || c.on("core.sparsecheckout") || c.partialClone() || c.has("extensions.", "objectformat")
}

// converts says whether an attribute, as check-attr prints it, may make a file differ from its blob.
func (c config) converts(attribute, value string) bool {
	if value == "unset" {
		return false
	}
	switch attribute {
	case "filter", "ident", "working-tree-encoding":
		return true
	case "eol":
		return value != "lf"
	case "text", "crlf":
		eol := strings.ToLower(c.values["core.eol"])
		return eol == "crlf" || eol != "lf" && runtime.GOOS == "windows"
	}
	return false
}

// checkTrust refuses an untrusted repository whose own settings would have git
// run a program (P3). Going on without a filter is no answer: it would commit
// in the clear what the filter encrypts.
func (c config) checkTrust(trusted bool) error {
	if trusted {
		return nil
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(c.own)), func(key string) bool { return !c.runsProgram(key) })
	if len(keys) == 0 {
		return nil
	}
	return refuse(Untrusted, "This folder is not trusted, and its git settings name programs that git would run",
		"Trust the folder (--trust on the command line), or move those settings to your global git configuration.", keys...)
}

func (c config) runsProgram(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	switch section + "." + key[strings.LastIndex(key, ".")+1:] {
	case "filter.clean", "filter.smudge", "filter.process":
		// What `git lfs install --local` writes runs the person's own git-lfs.
		lfs := []string{"", "git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}
		return !slices.Contains(lfs, c.own[key])
	case "merge.driver":
		return c.own[key] != "true"
	case "gpg.program", "gpg.defaultkeycommand", "hook.command", "lfs.path", "lfs.clean", "lfs.smudge":
		return true
	case "core.sshcommand", "core.gitproxy", "core.askpass", "core.alternaterefscommand",
		"credential.helper", "remote.uploadpack", "protocol.allow":
		// These matter only to a checkout that fetches.
		return c.partialClone() || c.has("lfs.", "")
	}
	return false
}
