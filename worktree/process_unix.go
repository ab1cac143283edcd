//go:build unix

package worktree

import (
	"os"
	"syscall"
)

func shell(script string) (string, []string) { return "/bin/sh", []string{"-c", script} }

// terminate signals the process and whatever it started.
func terminate(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGTERM) }
