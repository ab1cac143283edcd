package worktree

import "syscall"

// processAttributes keeps git from going on with a merge after Brood is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
