// Package demo is a scratch repository with a bug in it, and a scripted model that has it fixed.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed till
var project embed.FS

// Prompt is the message that the script answers.
const Prompt = "A customer was overcharged at the till. Find out why, have it fixed in isolation, and merge the fix once you have reviewed it."

// Rules allow what the script does, for a run that can ask nobody.
func Rules() []string { return []string{"Edit", "Bash(sh test.sh)", "integrate_worktree"} }

// A Scratch is a temporary folder with a repository and an empty home.
type Scratch struct {
	Dir, Repository string
	// Env has that home, and none of the person's keys or settings.
	Env []string
}

// NewScratch takes from env only what programs need in order to start.
func NewScratch(ctx context.Context, env []string) (*Scratch, error) {
	dir, err := os.MkdirTemp("", "brood-demo-")
	if err != nil {
		return nil, err
	}
	s := &Scratch{Dir: dir}
	if err := s.fill(ctx, env); err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

func (s *Scratch) fill(ctx context.Context, env []string) error {
	dir, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return err
	}
	s.Repository = filepath.Join(dir, "till")
	s.Env = []string{"HOME=" + dir, "USERPROFILE=" + dir, "BROOD_HOME=" + filepath.Join(dir, "brood"), "GIT_CONFIG_NOSYSTEM=1"}
	for _, variable := range env {
		switch name, _, _ := strings.Cut(variable, "="); strings.ToUpper(name) {
		case "PATH", "PATHEXT", "SYSTEMROOT", "PROGRAMFILES", "TMPDIR", "TEMP", "TMP", "TERM", "NO_COLOR":
			s.Env = append(s.Env, variable)
		}
	}
	files, _ := fs.Sub(project, "till")
	if err := os.CopyFS(s.Repository, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"}, {"config", "user.name", "Brood demo"}, {"config", "user.email", "demo@brood.invalid"},
		{"add", "."}, {"commit", "--quiet", "--message=Add the till"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		git.Dir, git.Env = s.Repository, s.Env
		if out, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("the demo needs git, to make its repository: %w %s", err, out)
		}
	}
	return nil
}

// Remove deletes the folder.
func (s *Scratch) Remove() error { return os.RemoveAll(s.Dir) }
