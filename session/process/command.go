package process

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brood/brood/catalog/environ"
)

const onWindows = runtime.GOOS == "windows"

// Command returns a command that runs a program in dir with exactly env, whose
// PATH, not Brood's, is searched for it.
func Command(env []string, dir, name string, args ...string) (*exec.Cmd, error) {
	path := name
	if filepath.Base(name) == name {
		if path = environ.LookPath(env, name); path == "" {
			return nil, fmt.Errorf("%s is not on the PATH; install it or give its full path", name)
		}
	}
	return &exec.Cmd{Path: path, Args: append([]string{name}, args...), Env: env, Dir: dir}, nil
}

// Script returns a command that runs shell code in dir with exactly env. The
// shell is bash (on Windows, Git's), or sh on a system that has none.
func Script(env []string, dir, script string) (*exec.Cmd, error) {
	env = append(slices.Clip(env), "PWD="+dir)
	if bash := findBash(env); bash != "" {
		// Without --norc, bash reads ~/.bashrc when it takes its parent for sshd.
		return &exec.Cmd{Path: bash, Args: []string{"bash", "--norc", "-c", scriptPrologue + script}, Env: env, Dir: dir}, nil
	}
	if onWindows {
		return nil, errors.New("no bash found: install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH to its bash.exe")
	}
	return Command(env, dir, "/bin/sh", "-c", script)
}

func findBash(env []string) string {
	if !onWindows {
		return environ.FirstProgram(environ.LookPath(env, "bash"), "/bin/bash")
	}
	// The bash on the PATH is often WSL's, which sees another file system.
	candidates := []string{environ.Get(env, "CLAUDE_CODE_GIT_BASH_PATH")}
	if git := environ.LookPath(env, "git"); git != "" { // in Git\cmd, Git\bin or Git\mingw64\bin
		candidates = append(candidates, filepath.Join(git, `..\..\bin\bash.exe`), filepath.Join(git, `..\..\..\bin\bash.exe`))
	}
	return environ.FirstProgram(append(candidates,
		filepath.Join(environ.Get(env, "ProgramFiles"), `Git\bin\bash.exe`),
		filepath.Join(environ.Get(env, "LocalAppData"), `Programs\Git\bin\bash.exe`))...)
}
