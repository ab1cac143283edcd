//go:build slow && unix

package worktree

import "testing"

func TestLimitOfAGitHooksTime(t *testing.T) {
	r := newRepo(t)
	write(r.dir, ".git/hooks/pre-merge-commit", "#!/bin/sh\nsleep 310\n")
	r.work("child", "new", "content\n")
	r.review("child")
	_, err := r.integrate("child")
	refused(t, err, CommitRefused)
	contains(t, err.Error(), "pre-merge-commit", "five minutes")
}
