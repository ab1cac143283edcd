package worktree

import (
	"os"
	"syscall"
)

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{HideWindow: true} }

func terminate(p *os.Process) error { return p.Kill() }
