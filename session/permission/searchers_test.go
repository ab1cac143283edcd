package permission

import (
	"strings"
	"testing"
)

func TestP2_ASearchIsRefusedOnlyIfItMayReachADeniedFile(t *testing.T) {
	f := newFixture(t)
	f.write(".gitignore", ".env\nsecrets/\n/src/gen/\n")
	f.setUp("git init -q && git add README.md src .gitignore")
	for _, name := range []string{".env", "secrets/key", "src/gen/key", "src/secrets/key"} {
		f.write(name, "KEY="+secret)
	}
	c := f.config(Bypass)
	c.Deny = Rules("", "Read(.env)", "Read(key)")
	check := func(want Verdict, lines ...string) {
		t.Helper()
		for _, line := range lines {
			if expect(t, New(c), bash(line), want).Verdict != Allow {
				continue
			}
			// The real programs, where they are installed, are the judge.
			if out, _ := f.bash(line); strings.Contains(out, secret) {
				t.Errorf("%q showed a secret:\n%s", line, out)
			}
		}
	}
	check(Allow, "rg KEY .", "rg --hidden KEY .", "rg -t sh KEY .", "rg KEY -g '!*.md' .", "rg KEY -g 'src/**/*.go' .", "rg -uu -g '*.{go,md}' KEY .",
		"git grep KEY", "git grep KEY src", "git grep KEY -- '*.go'")
	check(Deny, "rg -u KEY .", "rg --no-ignore-vcs KEY .", "rg KEY secrets", "rg -g '*' KEY .", "rg -g '.{env,x}' KEY .", "rg -g 'secrets/**' KEY .",
		"rg -g '{a,b/c,.env}' KEY .", "rg --iglob .ENV KEY .", "rm .gitignore; rg KEY .", "grep -r KEY .",
		"git grep --untracked --no-exclude-standard KEY", "git grep KEY HEAD~3", "git add -f .env; git grep KEY")

	f.write(".ignore", "!secrets/\n")
	f.setUp("git add -f .env")
	check(Deny, "rg KEY .", "git grep KEY")
}

func TestP2_WhatAPlainFindGivesXargsIsKnown(t *testing.T) {
	f := newFixture(t)
	f.setUp("mkdir -p lib/vendor odd && touch lib/a.go lib/vendor/key.go 'odd/x .env' && echo " + secret + " >lib/.env && ln -s ../../outside/note lib/note.txt")
	c := f.config(Default)
	c.Deny = Rules("", "Read(.env)", "Read(key.go)")
	for want, lines := range map[Verdict][]string{
		Allow: {
			"find lib -name 'a*.go' | xargs grep -l main", "find lib -type f 2>/dev/null | xargs wc -l | sort -n | tail",
			"find lib -name '*.go' -not -path '*/vendor/*' -print0 | xargs -0 cat",
		},
		Deny: {
			"find lib | xargs cat", "find lib -name '*.go' | xargs cat", "find lib ! -name a.go | xargs cat",
			"find lib -name a.go -o -type f | xargs cat", "find lib -print -name a.go | xargs cat",
		},
		Ask: {
			"find odd | xargs cat", "find lib -name '*.txt' | xargs cat", "find ../outside | xargs wc", "find lib -name a.go -printf .env | xargs cat",
			"find lib -name a.go | xargs cat <README.md", "find lib -name a.go | xargs rm", "find lib -name vendor | xargs grep -r KEY",
			"find lib -name a.go | xargs sort", "find lib -name a.go | xargs grep \"$(xargs cat <README.md)\"",
		},
	} {
		for _, line := range lines {
			expect(t, New(c), bash(line), want)
		}
	}
}
