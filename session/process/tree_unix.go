//go:build unix

package process

import (
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// members identifies a tree's processes: the leader heads a session of its own,
// and where the platform allows, they carry a mark that survives leaving it.
type members struct {
	identity
	exited atomic.Bool // the leader's id is free for reuse once its session is empty
	empty  atomic.Bool // no process is left, so none can appear
	asked  sync.Map    // the process ids that have had their TERM
}

func (t *Tree) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return t.startMarked(cmd)
}

func (t *Tree) release() { t.empty.Store(true) }

// signal asks or forces the trees' processes to end, and reports whether there were any.
func signal(trees []*Tree, force bool) bool {
	found := map[*Tree][]int{}
	visit := func(t *Tree, pid int) {
		if syscall.Kill(pid, 0) != syscall.EPERM { // one that now belongs to another user is out of reach
			found[t] = append(found[t], pid)
		}
	}
	// A scan can miss a process that forks and exits meanwhile, so "none" is checked twice.
	if scan(trees, visit); len(found) == 0 {
		scan(trees, visit)
	}
	for t, pids := range found {
		// While a process is answering its TERM, it and the helpers that it starts are
		// left alone: many programs take a second TERM as an order to skip their clean-up.
		cleaningUp := slices.ContainsFunc(pids, t.wasAsked)
		for _, pid := range pids {
			if force {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !cleaningUp {
				t.asked.Store(pid, true)
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
	}
	return len(found) > 0
}

func (t *Tree) wasAsked(pid int) bool {
	_, asked := t.asked.Load(pid)
	return asked
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// finish returns once what is in the pipe now has been delivered.
func (o *output) finish() {
	_ = o.readEnd.SetReadDeadline(time.Unix(1, 0)) // fails only if the pump has met the end
	<-o.delivered
}

// drain delivers what the pipe holds without waiting for more. A descendant may
// keep refilling it, so it stops at the most that a pipe can hold.
func (o *output) drain(buffer []byte) {
	_ = o.readEnd.SetReadDeadline(time.Time{})
	raw, err := o.readEnd.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < 1<<20; {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			o.write(buffer[:n])
			total += n
		}
	})
}
