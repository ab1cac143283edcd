package worktree

import (
	"os"
	"syscall"
)

func shell(script string) (string, []string) {
	return "powershell.exe", []string{"-NoProfile", "-NonInteractive", "-Command", script}
}

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{HideWindow: true} }

func terminate(p *os.Process) error { return p.Kill() }
