//go:build unix

package worktree

import (
	"os"
	"syscall"
)

// terminate signals the process and whatever it started.
func terminate(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGTERM) }
